"""A member's training data: segments, with their labels, their weights and the scale of their features."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfasc.data.records import Reader

# In deviations. A dimension that barely moved in training must not decide a prediction alone.
CLIP = 10.0


class Scale(NamedTuple):
    mean: np.ndarray
    factor: np.ndarray

    def __call__(self, features: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value((features - self.mean) * self.factor, -CLIP, CLIP)


def segment_weights(labels: np.ndarray, positions: np.ndarray, balance: bool) -> np.ndarray:
    """With a mean of 1. Balanced, all classes weigh the same, and so do all the recordings of a class."""
    if not balance:
        return np.ones(len(positions))
    weights = 1 / (np.bincount(labels)[labels[positions]] * np.bincount(positions)[positions])
    return weights / weights.mean()


class Training:
    """`labels` and `parts` are by recording; `positions` and `weights` are by segment."""

    def __init__(self, reader: Reader, labels: np.ndarray, parts: np.ndarray, classes: int, balance: bool) -> None:
        self.reader, self.labels, self.parts, self.classes = reader, labels, parts, classes
        self.positions = np.concatenate([positions for _, positions in reader])
        self.weights = segment_weights(labels, self.positions, balance)
        self.recording_weights = np.zeros(len(labels), np.float32)  # Of each one of a recording's segments.
        self.recording_weights[self.positions] = self.weights
        self.scale = self._scale()

    def _scale(self) -> Scale:
        origin, moments = None, np.zeros((2, self.reader.dims))
        for values, positions in self.reader:
            origin = values[0, 0].astype(np.float64) if origin is None else origin
            shifted = (values - origin).reshape(-1, self.reader.dims)
            weights = np.repeat(self.recording_weights[positions], self.reader.steps).astype(np.float64)
            moments += [weights @ shifted, weights @ np.square(shifted, out=shifted)]
        offset, square = moments / (len(self.positions) * self.reader.steps)
        mean, deviation = offset + origin, np.sqrt(np.maximum(square - offset**2, 0))
        # A dimension that is constant to float32's precision is left out.
        varies = deviation > 1e-6 * np.abs(mean) + 1e-20
        return Scale(mean.astype(np.float32), (varies / np.where(varies, deviation, 1)).astype(np.float32))
