import os

from tfasc.work import pool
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
