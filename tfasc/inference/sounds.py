"""What a caller may give a model to hear."""

import io
import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from tfasc import audio
from tfasc.audio.pipes import READ_BYTES, Pipe
from tfasc.errors import UserError

File = str | os.PathLike[str]
BYTES = bytes | bytearray | memoryview
Sound = File | BYTES | IO[bytes] | audio.OpenFile | np.ndarray


def expand(paths: Iterable[File]) -> list[str]:
    """The files as given, with each folder replaced by the audio below it."""
    files = []
    for path in [os.fspath(path) for path in paths]:
        if not os.path.isdir(path):
            files.append(path)
        elif below := audio.find(Path(path)):
            files += map(str, below)
        else:
            raise UserError(f"{path} holds no audio files.")
    return files


def file_name(source: Any) -> str | None:
    """The path of a file, whether or not it is open."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    name = getattr(source, "name", None) if hasattr(source, "read") else None
    return name if isinstance(name, str) else None


def several(source: Any) -> list[Any] | None:
    """The sounds of a folder or a list. None for one sound, which may be a list of samples."""
    if isinstance(source, str | os.PathLike):
        return list(expand([source])) if os.path.isdir(source) else None
    if not isinstance(source, list | tuple):
        return None
    if source and isinstance(source[0], int | float | np.number | list):
        return None
    sounds: list[Any] = []
    for item in source:
        sounds += expand([item]) if isinstance(item, str | os.PathLike) else [item]
    return sounds


def _encoded(source: Any) -> File | audio.OpenFile | None:
    """The file, of any kind, that a source is. None for samples."""
    if isinstance(source, str | os.PathLike | audio.OpenFile):
        return source
    if isinstance(source, BYTES):
        return audio.OpenFile(io.BytesIO(source), "The audio")
    if not hasattr(source, "read"):
        return None
    name = file_name(source) or "The file"
    if getattr(source, "closed", False):
        raise UserError(f"{name} is closed.")
    if not isinstance(source.read(0), bytes):
        raise UserError(f'{name} does not give bytes. Open it with mode "rb".')
    is_full_file = hasattr(source, "seekable") and hasattr(source, "readinto")
    return audio.OpenFile(source if is_full_file else Pipe(partial(source.read, READ_BYTES)), name)


def blocks(source: Any, sample_rate: int | None, rate: int, live: bool = False) -> Iterator[np.ndarray]:
    """One sound as mono blocks at `rate`. With `live` it may also be arrays that come one after another."""
    file = _encoded(source)
    if isinstance(file, audio.OpenFile):
        return file.blocks(rate, live)
    if file is not None:
        return audio.file_blocks(Path(file), rate)
    if live and not isinstance(source, np.ndarray):
        return audio.stream_blocks(source, sample_rate, rate)
    return audio.array_blocks(np.asarray(source), sample_rate, rate)


class Counted:
    """Blocks, and how many samples they have held so far."""

    def __init__(self, blocks: Iterable[np.ndarray]) -> None:
        self._blocks = blocks
        self.samples = 0

    def __iter__(self) -> Iterator[np.ndarray]:
        for block in self._blocks:
            self.samples += len(block)
            yield block
