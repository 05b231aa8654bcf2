"""Groups from the sound: recordings of a class whose long-term spectra are far more alike than the class's others."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from tfasc.audio import Info
from tfasc.audio.spectrum import BANDS
from tfasc.corpora import linking

USUAL_QUANTILE = 0.6  # Of a recording's distances to its class. Over half, for a class of two sources.
MAX_RELATIVE_DISTANCE = 0.63  # The best agreement with the true sources of TUT 2017, ESC-10 and Kitchen20.
MAX_BATCH = 1000


def colours(infos: Sequence[Info]) -> np.ndarray:
    """[recordings, bands], with zeros for silence."""
    joined = b"".join(info.colour or bytes(BANDS) for info in infos)
    return np.frombuffer(joined, np.int8).reshape(len(infos), BANDS)


def _batches(colours: np.ndarray, indices: np.ndarray) -> Iterator[np.ndarray]:
    """Batches of like recordings, so that comparing all pairs within each takes linear time in all."""
    if len(indices) <= MAX_BATCH:
        yield indices
        return
    centred = colours[indices].astype(np.float32)
    centred -= centred.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    positions = centred @ axes[:, -1]
    order = np.argsort(positions, kind="stable")
    # The widest gap near the middle is the least likely to lie within a source.
    third = len(order) // 3
    cut = third + 1 + np.argmax(np.diff(positions[order[third:-third]]))
    yield from _batches(colours, indices[order[:cut]])
    yield from _batches(colours, indices[order[cut:]])


def _clusters(colours: np.ndarray) -> np.ndarray:
    """A number for each row. Average linkage, since links between nearest neighbours chain across a whole class."""
    distances = squareform(pdist(colours, "cityblock"))
    usual = np.maximum(np.quantile(distances, USUAL_QUANTILE, axis=1), 1)
    relative = distances / np.sqrt(np.outer(usual, usual))
    tree = linkage(squareform(relative, checks=False), "average")
    return fcluster(tree, MAX_RELATIVE_DISTANCE, "distance")


def find(colours: np.ndarray, labels: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """A number for each recording, shared by those of one class that sound like one source."""
    first_of_cluster = np.arange(len(labels))
    for of_class in linking.members(labels):
        _, originals = np.unique(copies[of_class], return_index=True)
        candidates = of_class[originals]
        for batch in _batches(colours, candidates[colours[candidates].any(axis=1)]):
            if len(batch) > 2:
                clusters = _clusters(colours[batch])
                first_of_cluster[batch] = batch[linking.first_with_same(clusters.tolist())]
    return first_of_cluster


def nearer_share(colours: np.ndarray, recordings: np.ndarray, mates: np.ndarray, strangers: np.ndarray) -> float:
    """How often a recording is nearer to its mate than to its stranger. Chance gives a half."""
    own = colours[recordings].astype(int)
    to_mate = np.abs(own - colours[mates]).sum(axis=1)
    to_stranger = np.abs(own - colours[strangers]).sum(axis=1)
    return float(np.mean(to_mate < to_stranger))
