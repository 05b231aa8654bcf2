"""Statistics of predictions."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tfasc.corpora.corpus import Corpus
from tfasc.scoring.targets import Targets

CALIBRATION_BINS = 10
RESAMPLES = 1000
TAIL = 0.025  # What a 95% interval leaves out on each side.
ATTRIBUTES = ("device", "city")  # Of recordings. Accuracy is also given by these.


def targets_of(corpus: Corpus) -> Targets:
    return Targets(corpus.labels, len(corpus.classes))


class Predictions(NamedTuple):
    """One row for each test recording of each fold."""

    posteriors: np.ndarray
    targets: Targets
    recordings: np.ndarray  # Indices in the corpus.
    folds: np.ndarray
    known: np.ndarray | None = None  # False where the answer is `unknown`; None for a system that never says so.

    def mean_over_folds(self, values: np.ndarray) -> float:
        return float(np.mean(np.bincount(self.folds, values) / np.bincount(self.folds)))

    @property
    def decisions(self) -> np.ndarray:
        return self.targets.decide(self.posteriors)

    @property
    def confidence(self) -> np.ndarray:
        return self.targets.confidence(self.posteriors)

    @property
    def correct(self) -> np.ndarray:
        return self.targets.correct(self.posteriors)

    @property
    def log_losses(self) -> np.ndarray:
        return self.targets.log_loss(self.posteriors)


class Interval(NamedTuple):
    low: float
    high: float
    groups: int
    widened: bool  # Whether the count of groups set an end, where resampling would have claimed more.


def reliability(predictions: Predictions) -> list[dict[str, float]]:
    """The count, mean confidence and accuracy in each occupied tenth of confidence."""
    confidence = predictions.confidence
    correct = predictions.correct
    bin_of = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    bins = []
    for number in np.unique(bin_of):
        rows = bin_of == number
        bins.append(
            {
                "count": int(rows.sum()),
                "confidence": float(confidence[rows].mean()),
                "accuracy": float(correct[rows].mean()),
            }
        )
    return bins


def interval(predictions: Predictions, groups: np.ndarray) -> Interval:
    """95% of the mean accuracy over folds, from a bootstrap that resamples whole groups."""
    group_of = np.unique(groups[predictions.recordings], return_inverse=True)[1]
    weights = 1 / np.bincount(predictions.folds)[predictions.folds]
    group_hits = np.bincount(group_of, weights * predictions.correct)
    group_weights = np.bincount(group_of, weights)
    count = len(group_weights)
    # Groups with the same hits and weight are interchangeable, which keeps 200,000 of them quick.
    kinds, sizes = np.unique(np.stack([group_hits, group_weights], axis=1), axis=0, return_counts=True)
    draws = np.random.RandomState(0).multinomial(count, sizes / count, RESAMPLES)
    hits, weight = (draws @ kinds).T
    low, high = np.percentile(hits / weight, [100 * TAIL, 100 * (1 - TAIL)]).tolist()
    # Resampling cannot doubt a perfect score. This is the exact binomial bound for one.
    perfect = TAIL ** (1 / count)
    widened = low > perfect or high < 1 - perfect
    return Interval(low=min(low, perfect), high=max(high, 1 - perfect), groups=count, widened=widened)


def z_test(accuracy: float, other: float, count: int) -> float:
    """The one-tailed p-value that `accuracy` exceeds `other`, as two proportions of `count` recordings each."""
    pooled = (accuracy + other) / 2
    error = math.sqrt(2 * pooled * (1 - pooled) / count)
    if not error:
        return 0.5
    return 0.5 * math.erfc((accuracy - other) / error / math.sqrt(2))


def by_attribute(predictions: Predictions, values: Sequence[str | None]) -> dict[str, dict[str, float]]:
    """`values` has a device or a city for each recording of the corpus."""
    value_of = np.array([values[index] or "" for index in predictions.recordings.tolist()])
    correct = predictions.correct
    losses = predictions.log_losses
    scores = {}
    for value in filter(None, np.unique(value_of).tolist()):
        rows = value_of == value
        scores[value] = {
            "count": int(rows.sum()),
            "accuracy": float(correct[rows].mean()),
            "log_loss": float(losses[rows].mean()),
        }
    return scores


def summarise(predictions: Predictions, classes: list[str], groups: np.ndarray) -> dict[str, Any]:
    by_fold = np.bincount(predictions.folds, predictions.correct) / np.bincount(predictions.folds)
    confusion = predictions.targets.confusion(predictions.posteriors)
    totals = confusion.sum(axis=1)
    by_class = {classes[label]: float(confusion[label, label] / totals[label]) for label in np.flatnonzero(totals)}
    bins = reliability(predictions)
    gaps = sum(each["count"] * abs(each["accuracy"] - each["confidence"]) for each in bins)
    ends = interval(predictions, groups)
    unknown = {}
    if predictions.known is not None:
        unknown["unknown_share"] = predictions.mean_over_folds(~predictions.known)
        unknown["accuracy_with_unknown"] = predictions.mean_over_folds(predictions.known & predictions.correct)
    return {
        "accuracy": float(by_fold.mean()),
        "folds": by_fold.tolist(),
        "interval": [ends.low, ends.high],
        "interval_groups": ends.groups,
        "interval_widened": ends.widened,
        "balanced_accuracy": float(np.mean(list(by_class.values()))),
        "log_loss": float(predictions.log_losses.mean()),
        "calibration_error": gaps / len(predictions.targets),
        "reliability": bins,
        "class_accuracy": by_class,
        "confusion": (confusion / len(by_fold)).round(4).tolist(),
        **unknown,
    }


def brief(corpus: Corpus, predictions: Predictions) -> dict[str, Any]:
    """What is kept of the summary under a condition."""
    summary = summarise(predictions, corpus.classes, corpus.groups)
    return {key: value for key, value in summary.items() if key not in ("reliability", "confusion")}


def score(corpus: Corpus, predictions: Predictions) -> dict[str, Any]:
    """`summarise`, and the accuracy by device and by city where the corpus names them."""
    summary = summarise(predictions, corpus.classes, corpus.groups)
    for attribute in ATTRIBUTES:
        values = [getattr(recording, attribute) for recording in corpus.recordings]
        if any(values):
            summary[f"by_{attribute}"] = by_attribute(predictions, values)
    return summary
