"""The model that is being served, and its replacement by a newer one."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tfasc.errors import UserError, tell
from tfasc.inference import stored
from tfasc.inference.batches import batch_size
from tfasc.inference.model import Model
from tfasc.inference.opening import open_model
from tfasc.web.batching import Batcher
from tfasc.web.signatures import Signatures

POLL_SECONDS = 1.0


class Version(NamedTuple):
    """A request takes one at its start, and keeps it to its end."""

    number: int
    model: Model
    signatures: Signatures


class _Files(NamedTuple):
    """A model on disk, as far as is needed to see that it has changed."""

    path: Path
    stamps: list[tuple[int, int, int]]


def _newest(path: Path) -> _Files:
    model = path if stored.is_lite(path) else stored.locate(path)
    files = [model] if stored.is_lite(path) else sorted(file for file in model.rglob("*") if file.is_file())
    facts = [file.stat() for file in files]
    return _Files(model, [(fact.st_ino, fact.st_size, fact.st_mtime_ns) for fact in facts])


class Versions:
    """`current` is the newest model at a path that could be opened."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem: str | None = None  # Why a newer one is not being served.
        self._seen = self._tried = _newest(path)
        self.current = self._open(self._tried.path, earlier_number=0)

    def _open(self, path: Path, earlier_number: int) -> Version:
        opened = open_model(path)
        model = Model(Batcher(opened.call, batch_size(opened.segment_samples)), opened.folder)
        is_numbered = path.name.isdecimal() and self.path in (path, path.parent)
        number = int(path.name) if is_numbered else earlier_number + 1
        return Version(number, model, Signatures(model))

    def _fail(self, error: Exception) -> None:
        if str(error) != self.problem:
            tell(f"Still serving version {self.current.number}: {error}")
        self.problem = str(error)

    def refresh(self) -> None:
        """Take up a model that has changed, and has then stayed the same from one call to the next."""
        try:
            newest = _newest(self.path)
        except (UserError, OSError) as error:
            self._tried = _Files(self.path, [])
            return self._fail(error)
        is_settled = newest == self._seen
        self._seen = newest
        if not is_settled or newest == self._tried:
            return
        self._tried = newest
        gc.collect()  # The model before this one holds much memory in few objects.
        try:
            self.current = self._open(newest.path, self.current.number)
        except Exception as error:  # Whatever is wrong with the new model, the old one goes on.
            return self._fail(error)
        self.problem = None
        tell(f"Now serving version {self.current.number}, from {newest.path}.")

    @contextmanager
    def watched(self, poll_seconds: float = POLL_SECONDS) -> Iterator[None]:
        stop = threading.Event()

        def watch() -> None:
            while not stop.wait(poll_seconds):
                self.refresh()

        thread = threading.Thread(target=watch, name="versions")
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
