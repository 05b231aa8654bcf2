"""Where a segment lies among a member's features, and how far that is from all that the member trained on."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import tensorflow as tf

from tfasc.data.training import Scale, Training, evenly
from tfasc.features import lite

FILE = "space.npz"
DEFAULT_LANDMARKS = 1000
FLOOR = 1e-3
AT_ONCE = 4096


def _novelty(distances: tf.Tensor) -> tf.Tensor:
    return tf.math.log(tf.maximum(tf.reduce_min(distances, axis=1), 0) + FLOOR)


class Space(NamedTuple):
    mean: np.ndarray
    factor: np.ndarray
    landmarks: np.ndarray | None = None  # [landmarks, dims]: the embeddings of some training segments.

    def embedding(self, features: tf.Tensor) -> tf.Tensor:
        """[batch, steps, dims] -> [batch, dims]: the mean standardised step, scaled to a length of about 1."""
        standardised = Scale(self.mean, self.factor)(features)
        return tf.reduce_mean(standardised, axis=1) / len(self.mean) ** 0.5

    def distances(self, embeddings: tf.Tensor) -> tf.Tensor:
        """[batch, landmarks], squared."""
        norms = tf.reduce_sum(tf.square(embeddings), axis=1, keepdims=True)
        landmark_norms = tf.reduce_sum(tf.square(self.landmarks), axis=1)
        return norms + landmark_norms - 2 * lite.narrow_product(embeddings, self.landmarks, bits=4)

    def novelty(self, features: tf.Tensor) -> tf.Tensor:
        """[batch]: the log of the squared distance to the nearest landmark."""
        return _novelty(self.distances(self.embedding(features)))

    def save(self, folder: Path) -> None:
        arrays = {name: array for name, array in self._asdict().items() if array is not None}
        np.savez(folder / FILE, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / FILE) as stored:
            return cls(**stored)


def fit(data: Training, most_landmarks: int | None) -> tuple[Space, np.ndarray]:
    """The space with its landmarks, and the novelty of each held-out segment among those of other inner splits."""
    space = Space(*data.scale)
    is_landmark = evenly(data.weights, most_landmarks or DEFAULT_LANDMARKS)
    parts = data.parts[data.positions]
    ends = np.cumsum([len(chunk.positions) for chunk in data.reader])
    landmarks = [
        space.embedding(chunk.values[chosen]) for chunk, chosen in zip(data.reader, np.split(is_landmark, ends))
    ]
    space = space._replace(landmarks=np.concatenate(landmarks))
    held_out = []
    for chunk, chunk_parts in zip(data.reader, np.split(parts, ends)):
        for start in range(0, len(chunk_parts), AT_ONCE):
            rows = slice(start, start + AT_ONCE)
            distances = space.distances(space.embedding(chunk.values[rows]))
            same_part = chunk_parts[rows, None] == parts[is_landmark]
            held_out.append(_novelty(tf.where(same_part, np.inf, distances)))
    return space, np.concatenate(held_out)[data.held_out]
