"""From a few answers, how many of one class's detections are real, at each threshold.

The chance that a peak is real is taken to rise with its confidence, along a logistic curve from a floor to a
ceiling. Each curve of a grid is weighted by how well it explains the answers. Drawing a curve, and then an answer for
each open peak, gives one possible truth. Many of those give each figure its interval.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

THRESHOLDS = (*np.round(np.arange(0.05, 0.96, 0.05), 2).tolist(), 0.97, 0.98, 0.99)
WANTED = (50, 80, 90, 95)  # The precisions, in %, for which a threshold is offered.
USUALLY_WANTED = 90
MIN_ANSWERS = 5
DRAWS = 2000
TAIL = 0.025  # On each side of an interval.
MIDDLES = np.linspace(-6, 6, 41)  # The log-odds of the confidence at which a curve is halfway up.
SLOPES = (0.3, 0.6, 1, 1.5, 2.5, 4, 8)
FLOORS = (0, 0.003, 0.02)
CEILINGS = (0.6, 0.85, 0.95, 0.99, 1)
CURVES = np.array(list(itertools.product(MIDDLES, SLOPES, FLOORS, CEILINGS)))
MARGIN = 1e-3  # Keeps the log-odds of a confidence, and the logarithm of a chance, finite.


class EstimatedCount(NamedTuple):
    """The median of the possible truths, and the interval that holds 95% of them."""

    likeliest: int
    low: int
    high: int


class AtThreshold(NamedTuple):
    threshold: float
    detections: int
    real: EstimatedCount


class Estimate(NamedTuple):
    at_own: AtThreshold  # At the threshold that the detections were written with.
    events: EstimatedCount  # The real peaks, however faint.
    for_wanted: dict[int, AtThreshold | None]  # At the lowest threshold that reaches each precision, if any does.


def _chances(log_odds: np.ndarray) -> np.ndarray:
    """[curves, confidences]"""
    middle, slope, floor, ceiling = CURVES.T[:, :, None]
    chances = floor + (ceiling - floor) * special.expit(slope * (log_odds - middle))
    return np.clip(chances, MARGIN**2, 1 - MARGIN**2)


def _count(draws: np.ndarray) -> EstimatedCount:
    return EstimatedCount(*np.quantile(draws, [0.5, TAIL, 1 - TAIL], method="nearest").tolist())


def thresholds_with(own: float) -> np.ndarray:
    """Those at which rows are counted, in order. `own` is the one that the detections were written with."""
    return np.unique([*THRESHOLDS, own])


def estimate(
    confidences: np.ndarray, rows: np.ndarray, truth: np.ndarray, is_drawn: np.ndarray, own_threshold: float
) -> Estimate:
    """Of peaks. `rows` is [peaks, thresholds], and `truth` is 1 for a real one, 0 for a false one and NaN if open.

    Only the answers that are `is_drawn` shape the curve. The others were asked for by another model's confidence.
    """
    log_odds = special.logit(np.clip(confidences, MARGIN, 1 - MARGIN))
    chances = _chances(log_odds[is_drawn])
    log_likelihoods = np.log(np.where(truth[is_drawn] == 1, chances, 1 - chances)).sum(axis=1)
    rng = np.random.default_rng(0)
    curves = rng.choice(len(CURVES), DRAWS, p=special.softmax(log_likelihoods))

    thresholds = thresholds_with(own_threshold)
    bands = np.searchsorted(thresholds, confidences, side="right")
    is_open = np.isnan(truth)
    real_peaks = np.full(DRAWS, (truth == 1).sum())
    real_rows = np.tile(rows[truth == 1].sum(axis=0, dtype=float), (DRAWS, 1))
    for band in np.unique(bands[is_open]):
        in_band = is_open & (bands == band)
        real = rng.binomial(in_band.sum(), _chances(log_odds[in_band].mean(keepdims=True))[curves, 0])
        real_peaks += real
        real_rows += np.outer(real, rows[in_band].mean(axis=0))
    by_threshold = [
        AtThreshold(threshold, detections, _count(real.round().astype(int)))
        for threshold, detections, real in zip(thresholds.tolist(), rows.sum(axis=0).tolist(), real_rows.T)
    ]
    return Estimate(
        at_own=next(each for each in by_threshold if each.threshold == own_threshold),
        events=_count(real_peaks),
        for_wanted={wanted: _lowest(by_threshold, wanted) for wanted in WANTED},
    )


def _lowest(by_threshold: Sequence[AtThreshold], wanted: int) -> AtThreshold | None:
    with_detections = (each for each in by_threshold if each.detections)
    return next((each for each in with_detections if 100 * each.real.likeliest >= wanted * each.detections), None)
