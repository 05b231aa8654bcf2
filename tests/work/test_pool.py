import os

import pytest

from tfasc.work import pool
from tfasc.work.scheduling import network_seats
from tfasc.work.worker import Seat


def test_a_worker_is_replaced_when_it_keeps_growing_and_not_for_one_large_task(tmp_path, monkeypatch):
    def keep(megabytes):
        vars(os).setdefault("kept", []).append(b"x" * (megabytes << 20))
        return os.getpid()

    monkeypatch.setattr(pool, "MAX_GROWTH", 50 << 20)
    with pool.Pool([Seat()], tmp_path / "log") as workers:
        first, *same, last = [workers.submit(keep, megabytes).result() for megabytes in (0, 100, 0, 30, 30, 0)]
    assert same == [first] * 4
    assert last != first


@pytest.mark.parametrize(
    ("cores", "gpus", "planned", "seats"),
    [(4, 0, 8, [Seat()] * 4), (8, 0, 2, [Seat(4)] * 2), (8, 2, 10, [Seat(4, 0), Seat(4, 1)])],
)
def test_one_worker_for_each_core_or_gpu_and_spare_cores_as_threads(cores, gpus, planned, seats):
    assert network_seats(cores, gpus, planned) == seats
