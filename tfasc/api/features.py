"""The features of one sound."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

import numpy as np

from tfasc import audio
from tfasc.config import loading
from tfasc.files import atomic
from tfasc.runtime import start_tensorflow


def _whole() -> ModuleType:
    start_tensorflow()
    from tfasc.features import whole

    return whole


def extract(samples: np.ndarray, sample_rate: int, kind: str = "logmel", **settings: Any) -> np.ndarray:
    """The features of an array, at its own rate.

    Args:
        samples: [samples] or [samples, channels], as floats or integers.
        sample_rate: In Hz.
        kind, settings: As in a config's `features`.

    Returns:
        [steps, dims], over all the samples.

    >>> tfasc.extract(np.zeros(44100), 44100, kind="wpte", view="frames").shape
    (49, 255)
    """
    features = loading.features({"kind": kind, **settings})
    blocks = list(audio.array_blocks(samples, sample_rate, sample_rate))
    return _whole().features(blocks, int(sample_rate), features, xla=True)


def feature_names(kind: str = "logmel", **settings: Any) -> list[str]:
    """A name for each dimension of what `extract` gives with these settings.

    >>> tfasc.feature_names(kind="logmel", bands=2)
    ['mel0', 'mel1']
    """
    features = loading.features({"kind": kind, **settings})
    return _whole().names(features, 44_100)


def _npy_header(file: BinaryIO, steps: int, dims: int) -> None:
    """NumPy pads a header so that its first axis can grow in place."""
    file.seek(0)
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (steps, dims)})


def _write(path: Path, runs: Iterable[np.ndarray], names: list[str]) -> int:
    """A .npy file, or else a CSV file under a header of names. Returns the count of steps."""
    is_npy = path.suffix.lower() == ".npy"
    steps = 0
    with atomic(path) as partial, partial.open("wb") as file:
        if is_npy:
            _npy_header(file, steps, len(names))
        else:
            file.write(f"{','.join(names)}\n".encode())
        for values in runs:
            steps += len(values)
            if is_npy:
                file.write(values.astype("<f4", copy=False).tobytes())
            else:
                np.savetxt(file, values, "%.8g", ",")
        if is_npy:
            _npy_header(file, steps, len(names))
    return steps


def extract_to_file(file: Path, sample_rate: int, settings: Mapping[str, Any], out: Path) -> tuple[int, list[str]]:
    """As `extract`, written as it is computed, in bounded memory. Returns the count of steps, and `feature_names`."""
    features = loading.features(settings)
    names = feature_names(**settings)
    # One file never repays XLA's compilation.
    runs = _whole().stream(audio.file_blocks(file, sample_rate), sample_rate, features, xla=False)
    return _write(out, runs, names), names
