"""An estimator's X: files and arrays, and the files that training reads them from."""

import numbers
import os
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from scipy import sparse

from tfasc import audio
from tfasc.errors import UserError, refuse

FileOrArray = Path | np.ndarray
EXPECTED = "Give a list of files or of waveforms, or an array of [recordings, samples]."


def _items(X: Any) -> list[Any]:
    if isinstance(X, str | os.PathLike):
        raise UserError(f"X is one path. {EXPECTED}")
    if isinstance(X, Mapping | Set) or sparse.issparse(X) or not np.iterable(X):
        raise UserError(f"X is of the type {type(X).__name__}. {EXPECTED}")
    if not hasattr(X, "shape"):
        return list(X)
    array = np.asarray(X)
    if array.ndim == 2 and array.dtype.kind in "OU":  # A table, as a ColumnTransformer gives.
        if array.shape[1] != 1:
            raise UserError(f"X has {array.shape[1]} columns. Give only the column of files or of waveforms.")
        return list(array[:, 0])
    return list(array)


def _sound(item: Any, row: int, sample_rate: Any) -> FileOrArray:
    if isinstance(item, str | os.PathLike):
        path = Path(item).expanduser().absolute()
        if path.is_dir():
            raise UserError(f"X[{row}] is the folder {path}. Give each recording's file.")
        return path
    try:
        samples = np.asarray(item)
    except ValueError:
        raise UserError(
            f"X[{row}] has rows of unequal length. A waveform is [samples] or [samples, channels]."
        ) from None
    if samples.ndim == 0:
        raise UserError(f"X[{row}] is {item!s:.40}, which is neither a path nor a waveform. {EXPECTED}")
    if not isinstance(sample_rate, numbers.Real) or sample_rate % 1:
        raise UserError(
            f"X holds arrays, and sample_rate is {sample_rate!r}. Give their rate, as in Classifier(sample_rate=16000)."
        )
    return samples


def read(X: Any, sample_rate: Any) -> list[FileOrArray]:
    """An absolute path or an array for each row."""
    sounds = [_sound(item, row, sample_rate) for row, item in enumerate(_items(X))]
    if not sounds:
        raise UserError(f"X is empty. {EXPECTED}")
    return sounds


def _write(samples: np.ndarray, sample_rate: int, path: Path) -> None:
    """As the mono floats that a file of these samples decodes to, so the two have one digest."""
    blocks = audio.array_blocks(samples, sample_rate, sample_rate)
    first = next(blocks)  # Which checks the array and its rate.
    with soundfile.SoundFile(path, "w", sample_rate, channels=1, subtype="FLOAT") as file:
        file.write(first)
        for block in blocks:
            file.write(block)


def as_files(sounds: list[FileOrArray], sample_rate: int, folder: Path) -> list[str]:
    """Each sound's file. Arrays are written into `folder`, and named relative to it by words that suggest no group."""
    folder.mkdir()
    files = []
    problems = []
    for row, sound in enumerate(sounds):
        if isinstance(sound, np.ndarray):
            files.append(f"recording-{row}.w64")
            try:
                _write(sound, sample_rate, folder / files[-1])
            except UserError as error:
                problems.append(f"X[{row}]: {error}")
        else:
            files.append(sound.as_posix())
    refuse(problems)
    return files
