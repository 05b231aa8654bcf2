"""Numbering recordings so that linked ones share a number."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Keys = Sequence[Hashable | None]  # One for each recording. Equal keys link their recordings, and None links nothing.


def components(count: int, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Pairs of indices link recordings. The numbers count up in the order of each component's first recording."""
    graph = coo_array((np.ones(len(firsts), bool), (firsts, seconds)), shape=(count, count))
    _, numbers = connected_components(graph, directed=False)
    _, first_members = np.unique(numbers, return_index=True)
    return np.unique(first_members[numbers], return_inverse=True)[1]


def first_with_same(keys: Keys) -> np.ndarray:
    """For each recording, the index of the first that has its key."""
    first: dict[Hashable, int] = {}
    return np.array([index if key is None else first.setdefault(key, index) for index, key in enumerate(keys)], int)


def connect(*columns: Keys) -> np.ndarray:
    """Number the recordings so that two that share any key, directly or through others, share a number."""
    count = len(columns[0])
    everyone = np.tile(np.arange(count), len(columns))
    return components(count, everyone, np.concatenate([first_with_same(keys) for keys in columns]))


def members(numbers: np.ndarray) -> list[np.ndarray]:
    """For each distinct number, ascending, the indices that have it."""
    order = np.argsort(numbers, kind="stable")
    boundaries = np.flatnonzero(np.diff(numbers[order])) + 1
    return np.split(order, boundaries)
