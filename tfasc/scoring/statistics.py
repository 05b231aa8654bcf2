"""Intervals, tests and calibration, whatever is being counted."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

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


class Ratio(NamedTuple):
    """Of two sums over recordings."""

    numerators: np.ndarray
    denominators: np.ndarray

    @property
    def value(self) -> float:
        return float(self.numerators.sum() / (self.denominators.sum() or 1))

    def pulls(self, group_of: np.ndarray) -> np.ndarray:
        """How far each group moves the ratio, to first order."""
        residuals = self.numerators - self.value * self.denominators
        return np.bincount(group_of, residuals) / (self.denominators.sum() or 1)


class Difference(NamedTuple):
    value: float
    low: float
    high: float


def paired_difference(first: Ratio, second: Ratio, groups: np.ndarray) -> Difference:
    """`second` less `first` on the same recordings, with Student's 95% interval over whole groups."""
    group_of = np.unique(groups, return_inverse=True)[1]
    count = group_of.max() + 1
    value = second.value - first.value
    if count == 1:
        return Difference(value, low=-1.0, high=1.0)
    pulls = second.pulls(group_of) - first.pulls(group_of)
    error = math.sqrt(count / (count - 1) * (pulls @ pulls))
    reach = float(stdtrit(count - 1, 1 - TAIL)) * error
    changes = np.array([np.bincount(group_of, new - old) for old, new in zip(first, second)])
    changed_groups = np.count_nonzero((np.abs(changes) > 1e-9).any(axis=0))
    if 0.5**changed_groups > TAIL:  # Chance could have moved them all one way.
        reach = max(reach, abs(value))
    return Difference(value, low=max(value - reach, -1.0), high=min(value + reach, 1.0))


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
