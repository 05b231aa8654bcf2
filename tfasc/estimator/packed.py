"""A run's model, held in memory, so that a fitted estimator needs no files and can be pickled."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tfasc.inference.model import Model
from tfasc.inference.opening import open_model


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tfasc-") as folder:
        yield Path(folder)


class PackedRun:
    def __init__(self, run: Path, kept: Iterable[Path]) -> None:
        """`kept` are files and folders in the run."""
        paths = [path for top in kept for path in (top, *top.rglob("*"))]
        self._folders = [path.relative_to(run).as_posix() for path in paths if path.is_dir()]
        self._files = {path.relative_to(run).as_posix(): path.read_bytes() for path in paths if path.is_file()}
        self._model: Model | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_model": None}

    @contextmanager
    def unpacked(self) -> Iterator[Path]:
        """The run as a folder, which lasts for the block."""
        with scratch() as run:
            for name in self._folders:
                (run / name).mkdir(parents=True, exist_ok=True)
            for name, content in self._files.items():
                (run / name).write_bytes(content)
            yield run

    @property
    def model(self) -> Model:
        if self._model is None:
            with self.unpacked() as run:
                self._model = open_model(run)
        return self._model
