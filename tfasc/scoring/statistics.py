"""Intervals, tests and calibration, whatever is being counted."""

import math
from typing import Any, NamedTuple

import numpy as np

CALIBRATION_BINS = 10
RESAMPLES = 1000
TAIL = 0.025  # What a 95% interval leaves out on each side.
Bins = list[dict[str, float]]


class Interval(NamedTuple):
    low: float
    high: float
    groups: int
    widened: bool  # Whether the count of groups set an end, where resampling would have claimed more.

    def as_entries(self) -> dict[str, Any]:
        return {"interval": [self.low, self.high], "interval_groups": self.groups, "interval_widened": self.widened}


def interval(numerators: np.ndarray, denominators: np.ndarray, groups: np.ndarray) -> Interval:
    """95% of a ratio of two sums over recordings, from a bootstrap that resamples whole groups."""
    group_of = np.unique(groups, return_inverse=True)[1]
    sums = np.stack([np.bincount(group_of, numerators), np.bincount(group_of, denominators)], axis=1)
    count = len(sums)
    # Groups with the same sums are interchangeable, which keeps 200,000 of them quick.
    kinds, sizes = np.unique(sums, axis=0, return_counts=True)
    draws = np.random.RandomState(0).multinomial(count, sizes / count, RESAMPLES)
    numerator, denominator = (draws @ kinds).T
    low, high = np.percentile(numerator / np.maximum(denominator, 1e-12), [100 * TAIL, 100 * (1 - TAIL)]).tolist()
    # Resampling cannot doubt a perfect score. This is the exact binomial bound for one.
    perfect = TAIL ** (1 / count)
    widened = low > perfect or high < 1 - perfect
    return Interval(low=min(low, perfect), high=max(high, 1 - perfect), groups=count, widened=widened)


def reliability(confidence: np.ndarray, correct: np.ndarray) -> Bins:
    """The count, mean confidence and accuracy in each occupied tenth of confidence."""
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


def calibration_error(bins: Bins) -> float:
    gaps = sum(each["count"] * abs(each["accuracy"] - each["confidence"]) for each in bins)
    return gaps / sum(each["count"] for each in bins)


def z_test(accuracy: float, other: float, count: int) -> float:
    """The one-tailed p-value that `accuracy` exceeds `other`, as two proportions of `count` recordings each."""
    pooled = (accuracy + other) / 2
    error = math.sqrt(2 * pooled * (1 - pooled) / count)
    if not error:
        return 0.5
    return 0.5 * math.erfc((accuracy - other) / error / math.sqrt(2))
