"""The features of one sound."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from tfasc import audio
from tfasc.config import loading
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


def extract_file(file: Path, sample_rate: int, settings: Mapping[str, Any]) -> Iterator[np.ndarray]:
    """As `extract`, a run of steps at a time. One file never repays XLA's compilation."""
    features = loading.features(settings)
    return _whole().stream(audio.file_blocks(file, sample_rate), sample_rate, features, xla=False)


def feature_names(kind: str = "logmel", **settings: Any) -> list[str]:
    """A name for each dimension of what `extract` gives with these settings.

    >>> tfasc.feature_names(kind="logmel", bands=2)
    ['mel0', 'mel1']
    """
    features = loading.features({"kind": kind, **settings})
    return _whole().names(features, 44_100)
