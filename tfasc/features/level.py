"""Taking the level out of audio. It serves tensors and arrays alike, since some features are made outside the graph."""

from collections.abc import Callable
from typing import Any

RMS = 0.05
FLOOR = 1e-24  # Of the mean square, so that silence stays silence.


def levelled(waveforms: Any, mean: Callable[..., Any]) -> Any:
    """[batch, samples], each without its offset and at one RMS. `mean` is np.mean or tf.reduce_mean."""
    centred = waveforms - mean(waveforms, axis=1, keepdims=True)
    mean_square = mean(centred * centred, axis=1, keepdims=True)
    return centred * (RMS / (mean_square + FLOOR) ** 0.5)
