"""Statistics of predictions."""

import math
from typing import Any, NamedTuple

import numpy as np

CALIBRATION_BINS = 10
RESAMPLES = 1000


class Predictions(NamedTuple):
    """One row for each test recording of each fold."""

    posteriors: np.ndarray
    labels: np.ndarray
    recordings: np.ndarray
    folds: np.ndarray

    @property
    def correct(self) -> np.ndarray:
        return self.posteriors.argmax(axis=1) == self.labels


def log_loss(posteriors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(posteriors[np.arange(len(labels)), labels], 1e-12))


def reliability(predictions: Predictions) -> list[dict[str, float]]:
    """The count, mean confidence and accuracy in each occupied tenth of confidence."""
    confidence, correct = predictions.posteriors.max(axis=1), predictions.correct
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return [
        {"count": int(own.sum()), "confidence": float(confidence[own].mean()), "accuracy": float(correct[own].mean())}
        for own in (bins == number for number in np.unique(bins))
    ]


def interval(predictions: Predictions, groups: np.ndarray) -> list[float]:
    """95% of the mean accuracy over folds, from a bootstrap that resamples whole groups."""
    own = np.unique(groups[predictions.recordings], return_inverse=True)[1]
    weights = 1 / np.bincount(predictions.folds)[predictions.folds]
    pairs = np.stack([np.bincount(own, weights * predictions.correct), np.bincount(own, weights)], axis=1)
    # Groups with the same hits and weight are interchangeable, which keeps 200,000 of them quick.
    kinds, counts = np.unique(pairs, axis=0, return_counts=True)
    hits, weight = (np.random.RandomState(0).multinomial(len(pairs), counts / len(pairs), RESAMPLES) @ kinds).T
    low, high = np.percentile(hits / weight, [2.5, 97.5]).tolist()
    # Resampling cannot doubt a perfect score. This is the exact binomial bound for one.
    perfect = 0.025 ** (1 / len(pairs))
    return [min(low, perfect), max(high, 1 - perfect)]


def z_test(accuracy: float, other: float, count: int) -> float:
    """The one-tailed p-value that `accuracy` exceeds `other`, as two proportions of `count` recordings each."""
    pooled = (accuracy + other) / 2
    error = math.sqrt(2 * pooled * (1 - pooled) / count)
    return 0.5 * math.erfc((accuracy - other) / error / math.sqrt(2)) if error else 0.5


def by_condition(predictions: Predictions, conditions: list[str | None]) -> dict[str, dict[str, float]]:
    own = np.array([conditions[index] or "" for index in predictions.recordings.tolist()])
    losses, correct = log_loss(predictions.posteriors, predictions.labels), predictions.correct
    return {
        name: {
            "count": int(rows.sum()),
            "accuracy": float(correct[rows].mean()),
            "log_loss": float(losses[rows].mean()),
        }
        for name, rows in ((name, own == name) for name in np.unique(own).tolist() if name)
    }


def summarise(predictions: Predictions, classes: list[str], groups: np.ndarray) -> dict[str, Any]:
    folds = np.bincount(predictions.folds, predictions.correct) / np.bincount(predictions.folds)
    confusion = np.zeros((len(classes), len(classes)))
    np.add.at(confusion, (predictions.labels, predictions.posteriors.argmax(axis=1)), 1)
    by_class = {name: row[index] / row.sum() for index, (name, row) in enumerate(zip(classes, confusion)) if row.sum()}
    bins = reliability(predictions)
    return {
        "accuracy": float(folds.mean()),
        "folds": folds.tolist(),
        "interval": interval(predictions, groups),
        "balanced_accuracy": float(np.mean(list(by_class.values()))),
        "log_loss": float(log_loss(predictions.posteriors, predictions.labels).mean()),
        "calibration_error": sum(b["count"] * abs(b["accuracy"] - b["confidence"]) for b in bins)
        / len(predictions.labels),
        "reliability": bins,
        "class_accuracy": {name: float(value) for name, value in by_class.items()},
        "confusion": (confusion / len(folds)).round(4).tolist(),
    }
