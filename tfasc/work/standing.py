"""Workers that stay for a while after a job, so that the next need not start TensorFlow and trace its graphs again."""

import os
import sys
import threading
from collections.abc import Hashable
from concurrent.futures import Executor
from functools import cached_property, partial
from multiprocessing.util import Finalize
from pathlib import Path

from tfasc.work.pool import Pool
from tfasc.work.scheduling import Scheduler
from tfasc.work.worker import Seat

IDLE_SECONDS = 120
INHERITED_VARIABLES = ("TFASC_", "TF_", "CUDA_")
BEFORE_QUEUES_CLOSE = 100  # A priority at exit. Those of multiprocessing's queues are 10 and lower.


class _Waiting:
    """A pool between jobs. It is shut down unless it is taken in time."""

    def __init__(self, pool: Executor, setup: Hashable) -> None:
        self.pool = pool
        self.setup = setup
        # A child process, such as one of scikit-learn's, runs no atexit hooks, and would wait for its workers for ever.
        self._shut_down = Finalize(None, pool.shutdown, exitpriority=BEFORE_QUEUES_CLOSE)
        self._lock = threading.Lock()
        self._timer = threading.Timer(IDLE_SECONDS, self.dismiss)
        self._timer.daemon = True
        self._timer.start()

    def dismiss(self) -> None:
        with self._lock:
            self._timer.cancel()
            self._shut_down()

    def take(self) -> Executor | None:
        """None if it is shut down already."""
        with self._lock:
            self._timer.cancel()
            is_alive = self._shut_down.still_active()
            self._shut_down.cancel()
        return self.pool if is_alive else None


_waiting: list[_Waiting] = []
_lock = threading.Lock()


def _setup(cores: int) -> Hashable:
    """What a worker keeps from the moment that it starts."""
    variables = sorted(item for item in os.environ.items() if item[0].startswith(INHERITED_VARIABLES))
    return os.getpid(), cores, tuple(sys.path), tuple(variables)


def _borrow(setup: Hashable, cores: int) -> Executor:
    with _lock:
        while _waiting:
            last = _waiting.pop()
            if last.setup != setup:
                last.dismiss()
            elif pool := last.take():
                return pool
    return Pool([Seat()] * cores, log=Path(os.devnull))


def _give_back(pool: Executor, setup: Hashable, error_type: type[BaseException] | None, *_: object) -> None:
    """After an error, tasks may still be under way, so the workers are killed."""
    if error_type:
        pool.shutdown()
        return
    with _lock:
        _waiting.append(_Waiting(pool, setup))


class StandingScheduler(Scheduler):
    @cached_property
    def _core_pool(self) -> Executor:
        setup = _setup(self.cores)
        pool = _borrow(setup, self.cores)
        self.push(partial(_give_back, pool, setup))
        return pool
