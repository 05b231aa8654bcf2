import os
import time
from contextlib import suppress

import psutil
import pytest

from tfasc.work import progress, standing, worker
from tfasc.work.scheduling import Task


@pytest.fixture
def job(tmp_path, monkeypatch):
    """It gives the process id of the worker that did it."""
    monkeypatch.setattr(worker, "call", lambda prepare, work: work())  # Without starting TensorFlow.
    monkeypatch.setattr(standing, "_waiting", [])
    pids = []

    def run(fails=False):
        with progress.display(quiet=True) as shown, suppress(KeyboardInterrupt):
            options = {"planned_networks": 0, "log": tmp_path / "log", "prepare": None, "cluster": None}
            with standing.StandingScheduler(cores=1, progress=shown, **options) as scheduler:
                pids.extend(scheduler.run("Asking", [Task(os.getpid, cost=0)]))
                if fails:
                    raise KeyboardInterrupt
        return pids[-1]

    yield run
    for waiting in standing._waiting:
        waiting.dismiss()


def has_ended(pid):
    deadline = time.monotonic() + 60
    while psutil.pid_exists(pid) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not psutil.pid_exists(pid)


def test_a_worker_serves_the_next_job_until_the_environment_changes_a_job_fails_or_it_is_idle(job, monkeypatch):
    first = job()
    assert job() == first != os.getpid()

    monkeypatch.setenv("TFASC_MODELS", "elsewhere")
    second = job()
    assert has_ended(first)

    assert job(fails=True) == second
    assert has_ended(second)

    monkeypatch.setattr(standing, "IDLE_SECONDS", 0)
    third = job()
    assert has_ended(third)
    assert job() != third
