"""Statistics of predictions that may have several labels each."""

from typing import Any, NamedTuple

import numpy as np

from tfasc.scoring import statistics
from tfasc.scoring.targets import SeveralLabels


class Detections(NamedTuple):
    """One row for each test recording of each fold."""

    posteriors: np.ndarray
    present: np.ndarray  # [recordings, classes]: what was answered.
    targets: SeveralLabels
    recordings: np.ndarray  # Indices in the corpus.
    folds: np.ndarray

    @property
    def correct(self) -> np.ndarray:
        """Whether every label is answered, and no other."""
        return (self.present == self.targets.matrix).all(axis=1)


def f1_terms(answered: np.ndarray, truth: np.ndarray) -> statistics.Ratio:
    """From [recordings, classes], the two sides of F1's ratio for each recording."""
    return statistics.Ratio(2.0 * (answered & truth).sum(axis=1), answered.sum(axis=1) + truth.sum(axis=1))


def rates(hits: float, answered: float, true: float) -> dict[str, float]:
    """Each is 0 where it is undefined."""
    return {
        "precision": float(hits / answered) if answered else 0.0,
        "recall": float(hits / true) if true else 0.0,
        "f1": float(2 * hits / (answered + true)) if hits else 0.0,
    }


def summarise(detections: Detections, classes: list[str], groups: np.ndarray) -> dict[str, Any]:
    """F1 is over all classes and recordings together, of all the folds."""
    truth = detections.targets.matrix
    hits = detections.present & truth
    average_precisions = detections.targets.average_precisions(detections.posteriors)
    by_class = {}
    for label in np.flatnonzero(truth.any(axis=0) | detections.present.any(axis=0)):
        count = int(truth[:, label].sum())
        by_class[classes[label]] = {
            "count": count,
            "average_precision": float(average_precisions[label]) if count else None,
            **rates(hits[:, label].sum(), detections.present[:, label].sum(), count),
        }
    numerators, denominators = f1_terms(detections.present, truth)
    by_fold = np.bincount(detections.folds, numerators) / np.maximum(np.bincount(detections.folds, denominators), 1)
    bins = statistics.reliability(detections.posteriors.ravel(), truth.ravel())
    return {
        **rates(hits.sum(), detections.present.sum(), truth.sum()),
        "folds": by_fold.tolist(),
        **statistics.interval(numerators, denominators, groups[detections.recordings]).as_entries(),
        "mean_average_precision": detections.targets.merit(detections.posteriors, balance=False),
        "log_loss": float(detections.targets.log_loss(detections.posteriors).mean()),
        "calibration_error": statistics.calibration_error(bins),
        "reliability": bins,
        "by_class": by_class,
    }
