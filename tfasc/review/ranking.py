"""The two rankings, on arrays: which labels are likeliest wrong, and which segments are most worth labelling."""

import heapq
from collections.abc import Sequence
from functools import cache

import numpy as np

DIMS = 256  # Of a position. An embedding has thousands, too many to keep for every segment of a pool.
MAX_CANDIDATES = 4000
REACH = 0.25  # Of the usual squared distance. On ESC-10, all from 0.25 to 1 do equally well.
SAME_PLACE = 1e-4  # A squared distance within rounding, for positions of a length of about 1.
TINY = 1e-9


def suspicion(posteriors: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """[..., classes] -> [...]: the widest gap between a class's probability and whether it is labelled.

    With one label, that is the probability of all the other classes. Where mistakes fall at random, the chance that
    a label is wrong rises with it.
    """
    return np.abs(posteriors.astype(np.float64) - labelled).max(axis=-1)


def uncertainty(probabilities: np.ndarray, thresholds: Sequence[float] | None = None) -> np.ndarray:
    """1 where two classes tie for first. With several labels, 1 where a class is at its threshold."""
    if thresholds is None:
        second, first = np.sort(probabilities, axis=1)[:, -2:].T
        return 1 - (first - second)
    edges = np.clip(thresholds, TINY, 1 - TINY)
    return np.minimum(probabilities / edges, (1 - probabilities) / (1 - edges)).max(axis=1)


def worth(uncertainties: np.ndarray, is_unknown: np.ndarray) -> np.ndarray:
    """An unknown sound is worth as much as a tie."""
    return np.where(is_unknown, 1, uncertainties)


@cache
def _projection(dims: int) -> np.ndarray:
    return np.random.RandomState(0).standard_normal((dims, DIMS)).astype(np.float32) / DIMS**0.5


def positions(embeddings: np.ndarray) -> np.ndarray:
    """[segments, DIMS]: a fixed random projection, which keeps distances to within about a tenth."""
    return embeddings @ _projection(embeddings.shape[1])


def _candidates(worths: np.ndarray) -> np.ndarray:
    """Half are the worthiest. The rest are drawn by worth, so that one common sound cannot fill the list."""
    if len(worths) <= MAX_CANDIDATES:
        return np.arange(len(worths))
    lots = np.log(worths + TINY) + np.random.RandomState(0).gumbel(size=len(worths))
    lots[np.argsort(-worths, kind="stable")[: MAX_CANDIDATES // 2]] = np.inf
    return np.sort(np.argsort(-lots, kind="stable")[:MAX_CANDIDATES])


def _squared_distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = (some**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * some @ others.T
    return np.maximum(squares, 0)


def propose(worths: np.ndarray, places: np.ndarray, count: int, is_settled: np.ndarray) -> list[int]:
    """The indices of up to `count` segments, best first.

    A labelled segment speaks for those that lie near it. Each pick is the one that newly speaks for the most worth,
    so a crowd of alike segments is proposed once, and early. Settled segments count as picked already.
    """
    candidates = _candidates(worths)
    if not len(candidates):
        return []
    points = places[candidates].astype(np.float32)
    distances = _squared_distances(points, points)
    apart = distances[distances > SAME_PLACE]  # Most of a pool may be digital silence.
    reach = REACH * float(np.median(apart)) if len(apart) else 1.0
    likeness = np.exp(-distances / reach)
    weights = worths[candidates].astype(np.float32)

    covered = np.zeros(len(candidates), np.float32)
    settled = np.flatnonzero(is_settled)
    for start in range(0, len(settled), MAX_CANDIDATES):
        settled_points = places[settled[start : start + MAX_CANDIDATES]].astype(np.float32)
        nearest = _squared_distances(points, settled_points).min(axis=1)
        covered = np.maximum(covered, np.exp(-nearest / reach))

    def gain(candidate: int) -> float:
        return float(np.maximum(likeness[candidate] - covered, 0) @ weights)

    # Gains only fall. So one that still leads when it is worked out again leads them all.
    queue = [(-gain(candidate), candidate) for candidate in np.flatnonzero(~is_settled[candidates]).tolist()]
    heapq.heapify(queue)
    picks: list[int] = []
    while queue and len(picks) < count:
        _, candidate = heapq.heappop(queue)
        entry = (-gain(candidate), candidate)
        if queue and entry > queue[0]:
            heapq.heappush(queue, entry)
        else:
            picks.append(int(candidates[candidate]))
            covered = np.maximum(covered, likeness[candidate])
    return picks
