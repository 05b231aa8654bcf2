"""Hearing the files whose steps are not kept yet, on threads or on a cluster.

Decoding, resampling and the model all run outside Python's lock. So threads use every core, share one model, and cost
nothing to start. A model also shares each batch among the cores, which keeps them busy on one long file.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from tfasc.detection import steps
from tfasc.detection.steps import FileFacts
from tfasc.errors import UserError
from tfasc.inference.model import Model
from tfasc.inference.opening import open_model
from tfasc.work import cluster
from tfasc.work.memory import keep_freed_memory

FILES_AHEAD = 1024  # Of the one that is awaited. A long file then holds up no worker, and memory stays flat.
WAIT_SECONDS = 0.5


class FileOutcome(NamedTuple):
    """How it went with one file."""

    facts: FileFacts | None = None
    steps: str = ""
    is_new: bool = False
    error: str = ""


class HearingJob(NamedTuple):
    store: Path
    fingerprint: str  # Of the model.
    channel: int | None


def _hear(model: Model, job: HearingJob, path: Path, on_progress: Callable[[float], None]) -> FileOutcome:
    try:
        place = steps.place(path, job.fingerprint, job.channel)
    except OSError as error:
        return FileOutcome(error=f"{path} cannot be read: {error.strerror}.")
    if facts := steps.facts_if_whole(job.store / place):
        return FileOutcome(facts, place)
    try:
        return FileOutcome(steps.write(model, path, job.channel, job.store / place, on_progress), place, is_new=True)
    except UserError as error:
        return FileOutcome(error=" ".join(error.args))


@lru_cache(maxsize=1)
def _opened(path: Path, fingerprint: str) -> Model:
    keep_freed_memory()
    model = open_model(path)
    if steps.model_fingerprint(model) != fingerprint:
        raise UserError(f"A worker finds another model at {path}. Run the command again.")
    return model.on_cores(1)


def _hear_on_worker(model: Path, job: HearingJob, path: Path) -> FileOutcome:
    return _hear(_opened(model, job.fingerprint), job, path, lambda seconds: None)


class Listeners:
    """`under_way` has the seconds done of each file that is being heard on this machine."""

    def __init__(self, executor: Executor, hear: Callable[[Path], FileOutcome], under_way: dict[Path, float]) -> None:
        self.executor = executor
        self.under_way = under_way
        self._hear = hear

    def in_order(self, paths: Iterable[Path], on_wait: Callable[[], None]) -> Iterator[FileOutcome]:
        pending: deque[Future[FileOutcome]] = deque()

        def first() -> FileOutcome:
            while not wait([pending[0]], WAIT_SECONDS).done:
                on_wait()
            return pending.popleft().result()

        for path in paths:
            pending.append(self.executor.submit(self._hear, path))
            if len(pending) == FILES_AHEAD:
                yield first()
        while pending:
            yield first()


@contextmanager
def on_threads(model: Model, job: HearingJob, workers: int) -> Iterator[Listeners]:
    under_way: dict[Path, float] = {}
    stopped = threading.Event()

    def note(path: Path, seconds: float) -> None:
        if stopped.is_set():
            raise CancelledError
        under_way[path] = seconds

    def hear(path: Path) -> FileOutcome:
        return _hear(model, job, path, partial(note, path))

    threads = ThreadPoolExecutor(workers)
    try:
        yield Listeners(threads, hear, under_way)
    finally:
        stopped.set()
        threads.shutdown(cancel_futures=True)


@contextmanager
def on_cluster(address: str, model: Path, job: HearingJob, audio: Path) -> Iterator[Listeners]:
    with cluster.connect(address, [job.store, model, audio]) as executor:
        yield Listeners(executor, partial(_hear_on_worker, model, job), {})
