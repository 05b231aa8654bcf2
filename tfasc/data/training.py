"""A member's training data: segments, with their targets, their weights and the scale of their features."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfasc.data.readers import SegmentReader
from tfasc.scoring.targets import Targets

# In deviations. A dimension that barely moved in training must not decide a prediction alone.
CLIP = 10.0


class Scale(NamedTuple):
    mean: np.ndarray
    factor: np.ndarray

    def __call__(self, features: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value((features - self.mean) * self.factor, -CLIP, CLIP)


def segment_weights(targets: Targets, positions: np.ndarray, balance: bool, copies: int = 0) -> np.ndarray:
    """With a mean of 1. Balanced, all classes weigh the same, and so do all the recordings of a class.

    The recordings are followed by that many `copies` of them all, which together weigh as much as they do.
    """
    weights = np.ones(len(positions))
    if balance:
        weights = targets.balancing_weights[positions] / np.bincount(positions)[positions]
    if copies:
        weights[positions >= len(targets) // (1 + copies)] /= copies
    return weights / weights.mean()


def evenly(weights: np.ndarray, count: int) -> np.ndarray:
    """A mask of `count` rows at even steps of weight, or of all of them if they are few."""
    weight_so_far = np.cumsum(weights)
    chosen = np.full(len(weights), len(weights) <= count)
    chosen[np.searchsorted(weight_so_far, (np.arange(count) + 0.5) * weight_so_far[-1] / count)] = True
    return chosen


class Training:
    """`targets` and `parts` are by recording. A part is the inner split that holds a recording out, or -1.

    `most_segments` is the count in the largest of the fits that must all use one algorithm. With `one_scale`, all
    dimensions are divided by the same deviation. `trust` scales each recording's weight.
    """

    def __init__(
        self,
        reader: SegmentReader,
        targets: Targets,
        parts: np.ndarray,
        balance: bool,
        most_segments: int | None = None,
        copies: int = 0,
        one_scale: bool = False,
        trust: np.ndarray | None = None,
    ) -> None:
        self.reader = reader
        self.targets = targets
        self.parts = parts
        self.classes = targets.classes
        # By segment:
        self.positions = np.concatenate([chunk.positions for chunk in reader])
        self.weights = segment_weights(targets, self.positions, balance, copies)
        # With several labels, a probability must keep to how common its class really is.
        self.natural_weights = segment_weights(targets, self.positions, balance=False, copies=copies)
        if trust is not None:
            self.weights *= trust[self.positions] / np.average(trust[self.positions], weights=self.weights)
            self.natural_weights *= trust[self.positions]
        self.recordings = len(targets) // (1 + copies)
        self.held_out = parts[self.positions] >= 0
        self.most_segments = most_segments or len(self.positions)
        # By recording, the weight of each one of its segments:
        self.recording_weights = np.zeros(len(targets), np.float32)
        self.recording_weights[self.positions] = self.weights
        self.scale = self._scale(one_scale)

    @property
    def inner_splits(self) -> list[int]:
        return [part for part in np.unique(self.parts).tolist() if part >= 0]

    def _scale(self, one_scale: bool) -> Scale:
        """Sums are taken about the first row, so that a large mean costs the variance no precision."""
        origin = next(iter(self.reader)).values[0, 0].astype(np.float64)
        total = np.zeros(self.reader.dims)
        total_square = np.zeros(self.reader.dims)
        for values, positions in self.reader:
            shifted = (values - origin).reshape(-1, self.reader.dims)
            weights = np.repeat(self.recording_weights[positions], self.reader.steps).astype(np.float64)
            total += weights @ shifted
            total_square += weights @ np.square(shifted, out=shifted)
        rows = len(self.positions) * self.reader.steps
        offset = total / rows
        mean = origin + offset
        deviation = np.sqrt(np.maximum(total_square / rows - offset**2, 0))
        # A dimension that is constant to float32's precision is left out.
        varies = deviation > 1e-6 * np.abs(mean) + 1e-20
        if one_scale:
            deviation[:] = np.sqrt(np.mean(deviation**2))
        factor = varies / np.where(varies, deviation, 1)
        return Scale(mean.astype(np.float32), factor.astype(np.float32))
