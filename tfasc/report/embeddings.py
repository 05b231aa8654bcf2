"""One vector for each of a sample of recordings, from the feature store. Nothing in it is fitted."""

from typing import NamedTuple

import numpy as np

from tfasc.data.records import ShardReader
from tfasc.data.store import Source

MAX_RECORDINGS = 2000
MAX_DIMS = 2048
MANY_STEPS = 50  # With more in a segment, as frames have, their spread says more than their mean.


class Embeddings(NamedTuple):
    recordings: np.ndarray  # Indices in the corpus, ascending.
    values: np.ndarray  # [recordings, dims]


def sample(count: int, most: int) -> np.ndarray:
    """Up to `most` of range(count), ascending, and the same every time."""
    return np.sort(np.random.RandomState(0).permutation(count)[:most])


def _pooled(source: Source, recordings: np.ndarray, most_dims: int) -> np.ndarray:
    """The mean over each recording's steps and segments."""
    reader = ShardReader(source, recordings, memory_bytes=0)
    has_spread = reader.steps > MANY_STEPS
    dims = sample(reader.dims, most_dims)
    sums = np.zeros((len(recordings), len(dims) * (2 if has_spread else 1)))
    counts = np.zeros(len(recordings))
    for values, positions in reader.chunks():
        kept = values[:, :, dims]
        statistics = [kept.mean(axis=1), kept.std(axis=1)] if has_spread else [kept.mean(axis=1)]
        np.add.at(sums, positions, np.concatenate(statistics, axis=1))
        np.add.at(counts, positions, 1)
    return (sums / counts[:, None]).astype(np.float32)


def read(sources: list[Source], count: int) -> Embeddings:
    """Of a corpus of `count` recordings. Each source has an equal share of the dimensions."""
    recordings = sample(count, MAX_RECORDINGS)
    parts = [_pooled(source, recordings, MAX_DIMS // len(sources)) for source in sources]
    return Embeddings(recordings, np.concatenate(parts, axis=1))
