"""What recordings should be classified as: one class each, or any number of them.

TensorFlow is imported inside the methods that build graphs, so that scoring does without it. So is scikit-learn,
which the install for predicting lacks.
"""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

FLOOR = 1e-12


class Targets(ABC):
    """[recordings, classes]"""

    classes: int

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: Any) -> Self: ...

    @abstractmethod
    def as_list(self) -> list[Any]:
        """For a fingerprint."""

    @property
    @abstractmethod
    def matrix(self) -> np.ndarray:
        """Whether each recording has each class."""

    @property
    @abstractmethod
    def counts(self) -> np.ndarray:
        """[classes]: how many recordings have each."""

    @property
    @abstractmethod
    def balancing_weights(self) -> np.ndarray:
        """[recordings]: weights under which rare classes are not drowned."""

    @property
    @abstractmethod
    def for_loss(self) -> np.ndarray:
        """The rows that `loss` takes."""

    @staticmethod
    @abstractmethod
    def activation(logits: Any) -> Any:
        """Posteriors, as a tensor."""

    @staticmethod
    @abstractmethod
    def loss(logits: Any, weighted_rows: Any) -> Any:
        """The summed cross-entropy, as a tensor. Each row of `for_loss` is scaled by its weight, and may be a blend."""

    @staticmethod
    @abstractmethod
    def hits(logits: Any, weighted_rows: Any) -> Any:
        """The weight of those rows that is answered rightly, as a tensor."""

    @abstractmethod
    def log_loss(self, posteriors: np.ndarray) -> np.ndarray:
        """[recordings]"""

    @abstractmethod
    def merit(self, posteriors: np.ndarray, balance: bool) -> float:
        """What a search raises: accuracy, or mean average precision."""


class OneLabel(Targets):
    """One class in each row, which is kept as that class's number."""

    def __init__(self, labels: np.ndarray, classes: int) -> None:
        self.labels = np.asarray(labels, np.int32)
        self.classes = int(classes)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.labels[rows], self.classes)

    def as_list(self) -> list[int]:
        return self.labels.tolist()

    @property
    def matrix(self) -> np.ndarray:
        return np.eye(self.classes, dtype=bool)[self.labels]

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=self.classes)

    @property
    def balancing_weights(self) -> np.ndarray:
        """Every class has a total of 1."""
        return 1 / self.counts[self.labels]

    @property
    def for_loss(self) -> np.ndarray:
        return self.matrix

    @staticmethod
    def activation(logits: Any) -> Any:
        import tensorflow as tf

        return tf.nn.softmax(logits)

    @staticmethod
    def loss(logits: Any, weighted_rows: Any) -> Any:
        import tensorflow as tf

        return -tf.reduce_sum(weighted_rows * tf.nn.log_softmax(logits))

    @staticmethod
    def hits(logits: Any, weighted_rows: Any) -> Any:
        import tensorflow as tf

        return tf.reduce_sum(weighted_rows * tf.one_hot(tf.argmax(logits, axis=1), weighted_rows.shape[1]))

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
        return -np.log(np.maximum(posteriors[np.arange(len(self)), self.labels], FLOOR))

    def merit(self, posteriors: np.ndarray, balance: bool) -> float:
        return float(np.average(self.correct(posteriors), weights=self.balancing_weights if balance else None))

    def confusion(self, posteriors: np.ndarray) -> np.ndarray:
        """[true class, answered class]: counts."""
        counts = np.zeros((self.classes, self.classes))
        np.add.at(counts, (self.labels, self.decide(posteriors)), 1)
        return counts


class SeveralLabels(Targets):
    """Each class is a question of its own, and a row may have none."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._matrix = np.asarray(matrix, bool)
        self.classes = self._matrix.shape[1]

    def __len__(self) -> int:
        return len(self._matrix)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self._matrix[rows])

    def as_list(self) -> list[list[int]]:
        return np.argwhere(self._matrix).tolist()

    @property
    def matrix(self) -> np.ndarray:
        return self._matrix

    @property
    def counts(self) -> np.ndarray:
        return self._matrix.sum(axis=0)

    @property
    def balancing_weights(self) -> np.ndarray:
        """By the root of how common a row's rarest class is. Rows with no class count as one more class."""
        is_empty = ~self._matrix.any(axis=1)
        rarest = np.where(self._matrix, self.counts, len(self)).min(axis=1)
        return 1 / np.sqrt(np.where(is_empty, is_empty.sum(), rarest))

    @property
    def for_loss(self) -> np.ndarray:
        """[recordings, 2 * classes]: which are present, and then which are absent. So every row has one sum."""
        return np.concatenate([self._matrix, ~self._matrix], axis=1)

    @staticmethod
    def activation(logits: Any) -> Any:
        import tensorflow as tf

        return tf.sigmoid(logits)

    @staticmethod
    def loss(logits: Any, weighted_rows: Any) -> Any:
        import tensorflow as tf

        return tf.reduce_sum(weighted_rows * tf.nn.softplus(tf.concat([-logits, logits], axis=1)))

    @staticmethod
    def hits(logits: Any, weighted_rows: Any) -> Any:
        import tensorflow as tf

        return tf.reduce_sum(weighted_rows * tf.cast(tf.concat([logits > 0, logits <= 0], axis=1), tf.float32))

    def log_loss(self, posteriors: np.ndarray) -> np.ndarray:
        """The mean over classes."""
        of_truth = np.where(self._matrix, posteriors, 1 - posteriors)
        return -np.log(np.maximum(of_truth, FLOOR)).mean(axis=1)

    def average_precisions(self, posteriors: np.ndarray) -> np.ndarray:
        """[classes]: the precision at each distinct score, weighted by the recall that it adds. NaN if absent."""
        from sklearn.metrics import average_precision_score

        precisions = np.full(self.classes, np.nan)
        for label in np.flatnonzero(self.counts):
            precisions[label] = average_precision_score(self._matrix[:, label], posteriors[:, label])
        return precisions

    def merit(self, posteriors: np.ndarray, balance: bool) -> float:
        return float(np.nanmean(self.average_precisions(posteriors))) if self.counts.any() else 0.0
