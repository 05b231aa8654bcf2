"""Groups from the sound: recordings of a class whose long-term spectra are far more alike than the class's others."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from tfasc.audio import Info
from tfasc.audio.spectrum import BANDS
from tfasc.corpora.groups import linking

USUAL_QUANTILE = 0.6  # Of a recording's distances to its class. Over half, for a class of two sources.
MAX_RELATIVE_DISTANCE = 0.63  # The best agreement with the true sources of TUT 2017, ESC-10 and Kitchen20.
MAX_BATCH = 1000


def colours(infos: Sequence[Info]) -> np.ndarray:
    """[recordings, bands], with zeros for silence."""
    joined = b"".join(info.colour or bytes(BANDS) for info in infos)
    return np.frombuffer(joined, np.int8).reshape(len(infos), BANDS)


def _batches(points: np.ndarray, indices: np.ndarray, axis: int) -> Iterator[np.ndarray]:
    """Batches of near points, so that comparing all pairs within each takes linear time in all.

    The points are halved again and again along a principal axis, of which 0 is the longest.
    """
    if len(indices) <= MAX_BATCH:
        yield indices
        return
    centred = points[indices].astype(np.float32)
    centred -= centred.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    positions = centred @ axes[:, -1 - axis]
    order = np.argsort(positions, kind="stable")
    # The widest gap near the middle is the least likely to lie within a source.
    third = len(order) // 3
    cut = third + 1 + np.argmax(np.diff(positions[order[third:-third]]))
    yield from _batches(points, indices[order[:cut]], axis)
    yield from _batches(points, indices[order[cut:]], axis)


def _clusters(colours: np.ndarray) -> np.ndarray:
    """A number for each row. Average linkage, since links between nearest neighbours chain across a whole class."""
    distances = squareform(pdist(colours, "cityblock"))
    usual = np.maximum(np.quantile(distances, USUAL_QUANTILE, axis=1), 1)
    relative = distances / np.sqrt(np.outer(usual, usual))
    tree = linkage(squareform(relative, checks=False), "average")
    return fcluster(tree, MAX_RELATIVE_DISTANCE, "distance")


def _clusters_in_batches(colours: np.ndarray, points: np.ndarray, axis: int) -> np.ndarray:
    """For each row, the index of one row that stands for its cluster. `points` decide the batches."""
    leaders = np.arange(len(colours))
    for batch in _batches(points, np.arange(len(colours)), axis):
        clusters = _clusters(colours[batch])
        leaders[batch] = batch[linking.first_with_same(clusters.tolist())]
    return leaders


def _sources(colours: np.ndarray) -> np.ndarray:
    """As `_clusters_in_batches`, for one class."""
    leaders = _clusters_in_batches(colours, colours, axis=0)
    if len(colours) > MAX_BATCH:
        # Some sources were cut in two. Other batches, made of whole clusters, bring their halves together.
        leaders = _clusters_in_batches(colours, colours[leaders], axis=1)
    return leaders


def find(colours: np.ndarray, labels: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """A number for each recording, shared by those of one class that sound like one source."""
    numbers = np.arange(len(labels))
    for of_class in linking.members(labels):
        _, first_of_copies = np.unique(copies[of_class], return_index=True)
        originals = of_class[first_of_copies]
        sounding = originals[colours[originals].any(axis=1)]
        if len(sounding) > 2:
            numbers[sounding] = sounding[_sources(colours[sounding])]
    return numbers


def nearer_share(colours: np.ndarray, recordings: np.ndarray, mates: np.ndarray, strangers: np.ndarray) -> float:
    """How often a recording is nearer to its mate than to its stranger. Chance gives a half."""
    own = colours[recordings].astype(int)
    to_mate = np.abs(own - colours[mates]).sum(axis=1)
    to_stranger = np.abs(own - colours[strangers]).sum(axis=1)
    return float(np.mean(to_mate < to_stranger))
