"""Local worker processes behind the concurrent.futures interface. One that dies is replaced."""

import multiprocessing.context
import os
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import loky
from loky.backend.context import LokyContext

from tfasc.errors import UserError
from tfasc.work import worker
from tfasc.work.worker import Seat

ATTEMPTS = 3
LARGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}  # And so fewer faults.
MAX_GROWTH = 6e8  # In bytes. Compiled code is never all freed, so a worker that has grown this much is replaced.
NO_LEAK_CHECK = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # loky's own would replace a worker after one large fit.

# loky and joblib's copy of it register one start method, and the last import wins. Started by ours, scikit-learn's
# workers report shared arrays to the wrong tracker, which prints tracebacks. So joblib gets the name back, and our
# pools are given their context.
if _of_joblib := sys.modules.get("joblib.externals.loky.backend.context"):
    multiprocessing.context._concrete_contexts["loky"] = _of_joblib.ctx_loky  # type: ignore[attr-defined]


@dataclass
class _Process:
    executor: loky.ProcessPoolExecutor
    first_size: int = 0
    size: int = 0
    largest_step: int = 0

    def note_size(self, size: int) -> None:
        """After each task."""
        self.first_size = self.first_size or size
        self.largest_step = max(self.largest_step, size - (self.size or size))
        self.size = size

    @property
    def leaks(self) -> bool:
        """The largest step is room for a fit's data, which TensorFlow keeps and reuses."""
        return self.size - self.first_size - self.largest_step > MAX_GROWTH


class Pool(Executor):
    """One process for each seat, started when first needed."""

    def __init__(self, seats: list[Seat], log: Path) -> None:
        self.seats = seats
        self.log = log
        self.closed = False
        self.processes: dict[int, _Process] = {}
        self.threads = ThreadPoolExecutor(len(seats))
        self.lock = threading.Lock()
        self.idle: queue.LifoQueue[int] = queue.LifoQueue()
        for number in range(len(seats)):
            self.idle.put(number)

    def _send(self, number: int, function: Callable[..., Any], arguments: tuple) -> Future:
        with self.lock:
            if self.closed:
                raise RuntimeError("The pool is closed.")
            if number not in self.processes:
                threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(self.seats[number].threads))
                executor = loky.ProcessPoolExecutor(
                    1,
                    context=LokyContext(),
                    initializer=worker.start,
                    initargs=(self.seats[number], self.log, os.getpid()),
                    env=LARGE_PAGES | NO_LEAK_CHECK | threads,
                )
                self.processes[number] = _Process(executor)
            return self.processes[number].executor.submit(worker.with_size, function, *arguments)

    def _retire(self, number: int) -> None:
        with self.lock:
            process = self.processes.pop(number)
        process.executor.shutdown(kill_workers=True)

    def _run(self, function: Callable[..., Any], arguments: tuple) -> Any:
        number = self.idle.get()
        try:
            for _ in range(ATTEMPTS):
                try:
                    result, size = self._send(number, function, arguments).result()
                    self.processes[number].note_size(size)
                    if self.processes[number].leaks:
                        self._retire(number)
                    return result
                except loky.BrokenProcessPool:
                    self._retire(number)
            raise UserError(
                f"A worker died {ATTEMPTS} times on one task, perhaps for lack of memory; see {self.log}. "
                "Lower --workers or memory_mb, and run the command again."
            )
        finally:
            self.idle.put(number)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future:
        return self.threads.submit(self._run, function, arguments)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Stop at once. Tasks write their results atomically, so nothing is lost but the work under way."""
        with self.lock:
            self.closed = True
            processes = list(self.processes.values())
        self.threads.shutdown(wait=False, cancel_futures=True)
        for process in processes:
            process.executor.shutdown(kill_workers=True)
