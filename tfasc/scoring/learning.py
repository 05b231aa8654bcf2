"""A learning curve: a quick model, fitted anew on growing shares of each fold's training groups."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from tfasc.corpora.folds.splits import Split
from tfasc.corpora.groups import linking
from tfasc.scoring import statistics
from tfasc.scoring.decisions import USUAL_THRESHOLD
from tfasc.scoring.multilabel import f1_terms
from tfasc.scoring.statistics import Ratio
from tfasc.scoring.targets import OneLabel, Targets

HALF = 0.5
SHARES = (0.125, 0.25, HALF, 1.0)
DRAWS = 3  # Of the groups, for each share under 1.
MAX_FOLDS = 10
GAMMA, RIDGE = 0.5, 0.1
MAX_HALF = 0.75  # Every class keeps a group, so with few of them half the groups is more than half.
SMALL_GAIN = 0.02
MIN_GROUPS_FOR_LEVEL = 20  # With fewer, no answer may change by chance alone.


class Embedded(NamedTuple):
    values: np.ndarray  # [recordings, dims]
    targets: Targets
    strata: np.ndarray
    groups: np.ndarray


class _Point(NamedTuple):
    groups: float  # That a fit trains on, on average.
    recordings: float
    score: Ratio  # For each tested recording, as the mean over the draws.


def standardised(train: np.ndarray, values: np.ndarray) -> np.ndarray:
    """By the scale of `train`, and to a length of about 1. A dimension that is constant there is dropped."""
    deviations = train.std(axis=0)
    varies = deviations > 1e-6
    factors = np.where(varies, 1 / np.maximum(deviations, 1e-6), 0) / np.sqrt(max(varies.sum(), 1))
    return ((values - train.mean(axis=0)) * factors).astype(np.float32)


def _kernel(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    distances = np.square(rows).sum(axis=1)[:, None] + np.square(columns).sum(axis=1) - 2 * (rows @ columns.T)
    return np.exp(-GAMMA * np.maximum(distances, 0)).astype(np.float64)


def _answers(examples: Embedded, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """[test, classes], by kernel ridge regression on the labels of `train`."""
    unscaled = examples.values[train]
    known, asked = standardised(unscaled, unscaled), standardised(unscaled, examples.values[test])
    truth = examples.targets[train].matrix
    priors = truth.mean(axis=0)
    weights = cho_solve(cho_factor(_kernel(known, known) + RIDGE * np.eye(len(train))), truth - priors)
    scores = _kernel(asked, known) @ weights + priors
    if isinstance(examples.targets, OneLabel):
        return OneLabel(OneLabel.decide(scores), examples.targets.classes).matrix
    return scores >= USUAL_THRESHOLD


def _subset(examples: Embedded, train: np.ndarray, share: float, draw: int) -> np.ndarray:
    """That share of each class's groups, and at least one. In one draw, each share holds the smaller ones."""
    rng = np.random.RandomState(draw)
    _, firsts, group_of = np.unique(examples.groups[train], return_index=True, return_inverse=True)
    is_taken = np.zeros(len(firsts), bool)
    for of_class in linking.members(examples.strata[train[firsts]]):
        count = max(int(share * len(of_class) + rng.random_sample()), 1)
        is_taken[rng.permutation(of_class)[:count]] = True
    return train[is_taken[group_of]]


def _point(examples: Embedded, folds: Sequence[Split], share: float) -> _Point:
    sizes = []
    by_fold = []
    for fold in folds:
        truth = examples.targets[fold.test].matrix
        terms = []
        for draw in range(DRAWS if share < 1 else 1):
            train = _subset(examples, fold.train, share, draw)
            sizes.append((len(np.unique(examples.groups[train])), len(train)))
            terms.append(f1_terms(_answers(examples, train, fold.test), truth))
        by_fold.append(np.mean(terms, axis=0))
    groups, recordings = np.mean(sizes, axis=0).tolist()
    return _Point(groups, recordings, Ratio(*np.concatenate(by_fold, axis=1)))


def _verdict(gain: statistics.Difference, reached: float, tested_groups: int) -> str:
    if reached == 1:
        return "perfect"
    if gain.high < SMALL_GAIN:
        return "level" if tested_groups >= MIN_GROUPS_FOR_LEVEL else "unclear"
    return "rising" if gain.low > 0 else "unclear"


def curve(examples: Embedded, folds: Sequence[Split]) -> dict[str, Any] | None:
    """The `points`, and the `gain` from half the groups to all. None if there are too few groups to halve."""
    folds = [fold for fold in folds if len(fold.train) and len(fold.test)][:MAX_FOLDS]
    if not folds:
        return None
    points = {share: _point(examples, folds, share) for share in SHARES}
    if points[HALF].groups > MAX_HALF * points[1].groups:
        return None
    tested_groups = examples.groups[np.concatenate([fold.test for fold in folds])]
    gain = statistics.paired_difference(points[HALF].score, points[1].score, tested_groups)
    distinct = {point.groups: point for point in points.values()}
    return {
        "recordings": len(examples.values),
        "points": [
            {
                "groups": point.groups,
                "recordings": point.recordings,
                "score": point.score.value,
                "interval": list(statistics.interval(*point.score, tested_groups)[:2]),
            }
            for point in distinct.values()
        ],
        "gain": gain.value,
        "gain_interval": [gain.low, gain.high],
        "verdict": _verdict(gain, points[1].score.value, len(np.unique(tested_groups))),
    }
