"""From probabilities to labels, when there may be several: smoothing over time, and a threshold for each class."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

JOINER = ";"  # Between several labels in one cell.
THRESHOLDS = np.round(np.arange(0.05, 0.951, 0.025), 3)
USUAL_THRESHOLD = 0.4
REACHES = (1, 1.5, 2, 3, 4, 6)  # In hops.
# In F1, for each unit of threshold and each hop. It settles near ties, which a rare class has many of.
THRESHOLD_COST, REACH_COST = 0.05, 0.002


class Decisions(NamedTuple):
    thresholds: list[float]
    # For a model of events. The time between its steps, and how far to each side a class is smoothed.
    hop_seconds: float | None = None
    reach_seconds: list[float] | None = None
    steps: int = 1  # That each segment gives.
    by_peak: bool = False  # Whether an event's confidence is its highest probability, and not its mean.

    def segment_hop(self, rate: int) -> int | None:
        """In samples, for a model of events."""
        return round(self.steps * self.hop_seconds * rate) if self.hop_seconds else None


def smoothing_weights(reach_seconds: Sequence[float], hop_seconds: float) -> np.ndarray:
    """[offsets, classes]: triangles that sum to 1. One that reaches no further than a hop changes nothing."""
    furthest = max(math.ceil(max(reach_seconds) / hop_seconds) - 1, 0)
    distances = hop_seconds * np.abs(np.arange(-furthest, furthest + 1))
    weights = np.maximum(1 - distances[:, None] / np.array(reach_seconds), 0)
    return weights / weights.sum(axis=0)


def smoothed(values: np.ndarray, weights: np.ndarray, stretches: np.ndarray | None = None) -> np.ndarray:
    """[steps, classes]. Steps mix only within a run of equal `stretches`, whose ends are repeated."""
    steps = np.arange(len(values))
    is_start = steps == 0 if stretches is None else np.diff(stretches, prepend=np.nan) != 0
    starts = np.flatnonzero(is_start)
    run_of = np.cumsum(is_start) - 1
    first, last = starts[run_of], np.append(starts[1:], len(values))[run_of] - 1
    total = np.zeros(values.shape)
    for offset, row in enumerate(weights, -(len(weights) // 2)):
        total += row * values[np.clip(steps + offset, first, last)]
    return total


def _f1_by_threshold(probabilities: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[thresholds, classes]"""
    present = weights @ truth
    scores = []
    for threshold in THRESHOLDS:
        answered = probabilities >= threshold
        scores.append(2 * (weights @ (answered & truth)) / np.maximum(weights @ answered + present, 1e-9))
    return np.array(scores) - THRESHOLD_COST * np.abs(THRESHOLDS - USUAL_THRESHOLD)[:, None]


def choose(held_out: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> Decisions:
    """For each class, the threshold that gives the best F1 on held-out recordings."""
    return Decisions(THRESHOLDS[_f1_by_threshold(held_out, truth, weights).argmax(axis=0)].tolist())


def choose_for_steps(
    held_out: np.ndarray, truth: np.ndarray, weights: np.ndarray, stretches: np.ndarray, hop_seconds: float
) -> Decisions:
    """For each class, the threshold and the reach that give the best F1 on held-out steps."""
    merits = []
    for reach in REACHES:
        values = smoothed(held_out, smoothing_weights([reach], 1), stretches)
        merits.append(_f1_by_threshold(values, truth, weights) - REACH_COST * reach)
    best = np.concatenate(merits).argmax(axis=0)
    reaches, thresholds = np.divmod(best, len(THRESHOLDS))
    return Decisions(THRESHOLDS[thresholds].tolist(), hop_seconds, (hop_seconds * np.array(REACHES)[reaches]).tolist())
