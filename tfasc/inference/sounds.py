"""What a caller may give a model to hear."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from tfasc import audio
from tfasc.audio.mixing import resample
from tfasc.audio.pipes import READ_BYTES, Pipe
from tfasc.errors import UserError

File = str | os.PathLike[str]
BYTES = bytes | bytearray | memoryview
Audible = File | BYTES | IO[bytes] | audio.OpenFile | np.ndarray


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


class Intake:
    """One sound as mono blocks at `rate`, and what reading it has shown so far.

    With `live`, the sound may also be arrays that come one after another.
    """

    def __init__(self, source: Any, sample_rate: int | None, rate: int, mixer: audio.Mixer, live: bool = False) -> None:
        self.name = file_name(source)
        self.samples = 0  # At `rate`.
        self.source_rate: int | None = None
        self._source = source
        self._array_rate = sample_rate
        self._rate = rate
        self._mixer = mixer
        self._live = live
        self._decoder_warnings: Mapping[str, str] = {}

    def warnings(self) -> dict[str, str]:
        return {**self._decoder_warnings, **self._mixer.warnings}

    def seconds(self) -> float:
        return self.samples / self._rate

    def _blocks(self) -> Iterator[np.ndarray]:
        file = _encoded(self._source)
        if isinstance(file, audio.OpenFile):
            with file.decoded(self._mixer, self._live) as decoded:
                self.source_rate = decoded.sample_rate
                self._decoder_warnings = decoded.decoder_warnings
                yield from resample(decoded.blocks, decoded.sample_rate, self._rate)
        elif file is not None:
            with audio.open_sound(Path(file), self._mixer) as sound:
                self.source_rate = sound.sample_rate
                self._decoder_warnings = sound.decoder_warnings
                yield from resample(sound.blocks(), sound.sample_rate, self._rate)
        else:
            self.source_rate = self._array_rate
            arrives = self._live and not isinstance(self._source, np.ndarray)
            read = audio.stream_blocks if arrives else audio.array_blocks
            yield from read(self._source, self._array_rate, self._rate, self._mixer)

    def __iter__(self) -> Iterator[np.ndarray]:
        for block in self._blocks():
            self.samples += len(block)
            yield block
