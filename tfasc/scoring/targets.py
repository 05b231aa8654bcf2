"""What recordings should be classified as. All that assumes one label for each recording is here."""

from typing import Any, Self

import numpy as np

FLOOR = 1e-12


class Targets:
    """[recordings, classes], with one class in each row. It is kept as that class's number."""

    def __init__(self, labels: np.ndarray, classes: int) -> None:
        self.labels = np.asarray(labels, np.int32)
        self.classes = int(classes)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.labels[rows], self.classes)

    def as_list(self) -> list[int]:
        """For a fingerprint."""
        return self.labels.tolist()

    @property
    def matrix(self) -> np.ndarray:
        return np.eye(self.classes, dtype=bool)[self.labels]

    @property
    def counts(self) -> np.ndarray:
        """[classes]: how many rows have each."""
        return np.bincount(self.labels, minlength=self.classes)

    @property
    def balancing_weights(self) -> np.ndarray:
        """[recordings]: the weights under which every class has a total of 1."""
        return 1 / self.counts[self.labels]

    @staticmethod
    def activation(logits: Any) -> Any:
        """Posteriors, as a tensor. TensorFlow is imported here, so that scoring does without it."""
        import tensorflow as tf

        return tf.nn.softmax(logits)

    @staticmethod
    def loss(logits: Any, weighted_rows: Any) -> Any:
        """The summed cross-entropy, as a tensor. Each row of targets is scaled by its weight, and may be a blend."""
        import tensorflow as tf

        return -tf.reduce_sum(weighted_rows * tf.nn.log_softmax(logits))

    @staticmethod
    def decide(posteriors: np.ndarray) -> np.ndarray:
        """[..., classes] -> the class that is answered."""
        return posteriors.argmax(axis=-1)

    @staticmethod
    def confidence(posteriors: np.ndarray) -> np.ndarray:
        """[..., classes] -> the probability of that answer."""
        return posteriors.max(axis=-1)

    def agree(self, decisions: np.ndarray) -> np.ndarray:
        """Whether each of [recordings, ...] decisions is right."""
        return (self.labels == decisions.T).T

    def correct(self, posteriors: np.ndarray) -> np.ndarray:
        return self.agree(self.decide(posteriors))

    def log_loss(self, posteriors: np.ndarray) -> np.ndarray:
        """[recordings]"""
        return -np.log(np.maximum(posteriors[np.arange(len(self)), self.labels], FLOOR))

    def confusion(self, posteriors: np.ndarray) -> np.ndarray:
        """[true class, answered class]: counts."""
        counts = np.zeros((self.classes, self.classes))
        np.add.at(counts, (self.labels, self.decide(posteriors)), 1)
        return counts
