"""Statistics of predictions that have one label each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tfasc.corpora.corpus import Corpus
from tfasc.scoring import multilabel, statistics
from tfasc.scoring.multilabel import Detections, rates
from tfasc.scoring.targets import OneLabel, SeveralLabels, Targets

ATTRIBUTES = ("device", "city")  # Of recordings. Accuracy is also given by these.


def targets_of(corpus: Corpus) -> Targets:
    if corpus.has_several_labels:
        return SeveralLabels(corpus.label_matrix)
    return OneLabel(corpus.labels, len(corpus.classes))


class Predictions(NamedTuple):
    """One row for each test recording of each fold."""

    posteriors: np.ndarray
    targets: OneLabel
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


def interval(predictions: Predictions, groups: np.ndarray) -> statistics.Interval:
    """Of the mean accuracy over folds."""
    weights = 1 / np.bincount(predictions.folds)[predictions.folds]
    return statistics.interval(weights * predictions.correct, weights, groups[predictions.recordings])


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
    answered = confusion.sum(axis=0)
    class_rates = {
        classes[label]: {"count": int(totals[label]), **rates(confusion[label, label], answered[label], totals[label])}
        for label in np.flatnonzero(totals + answered)
    }
    bins = statistics.reliability(predictions.confidence, predictions.correct)
    unknown = {}
    if predictions.known is not None:
        unknown["unknown_share"] = predictions.mean_over_folds(~predictions.known)
        unknown["accuracy_with_unknown"] = predictions.mean_over_folds(predictions.known & predictions.correct)
    return {
        "accuracy": float(by_fold.mean()),
        "folds": by_fold.tolist(),
        **interval(predictions, groups).as_entries(),
        "balanced_accuracy": float(np.mean(list(by_class.values()))),
        "log_loss": float(predictions.log_losses.mean()),
        "calibration_error": statistics.calibration_error(bins),
        "reliability": bins,
        "class_accuracy": by_class,
        "by_class": class_rates,
        "confusion": (confusion / len(by_fold)).round(4).tolist(),
        **unknown,
    }


def brief(corpus: Corpus, predictions: Predictions | Detections) -> dict[str, Any]:
    """What is kept of the summary under a condition."""
    summary = score(corpus, predictions)
    return {key: value for key, value in summary.items() if key not in ("reliability", "confusion")}


def score(corpus: Corpus, predictions: Predictions | Detections) -> dict[str, Any]:
    """`summarise`, and the accuracy by device and by city where the corpus names them."""
    if isinstance(predictions, Detections):
        return multilabel.summarise(predictions, corpus.classes, corpus.groups)
    summary = summarise(predictions, corpus.classes, corpus.groups)
    for attribute in ATTRIBUTES:
        values = [getattr(recording, attribute) for recording in corpus.recordings]
        if any(values):
            summary[f"by_{attribute}"] = by_attribute(predictions, values)
    return summary


def main_figure(system: dict[str, Any]) -> float:
    """Of a summary: its accuracy, with several labels its F1, or with events its recall. Its `interval` is of this."""
    if "alarms_per_hour" in system:
        return system["recall"] or 0.0
    return system["accuracy"] if "accuracy" in system else system["f1"]
