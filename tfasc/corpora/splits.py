"""Stratified, grouped splits."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np


class Split(NamedTuple):
    name: str
    train: np.ndarray  # Indices of recordings, ascending.
    test: np.ndarray


def connect(*keys: Sequence[Hashable | None]) -> np.ndarray:
    """Number the recordings so that two that share any key, directly or through others, share a number."""
    parent = list(range(len(keys[0])))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    for column in keys:
        first: dict[Hashable, int] = {}
        for index, key in enumerate(column):
            if key is not None:
                low, high = sorted((root(index), root(first.setdefault(key, index))))
                parent[high] = low
    return np.unique([root(index) for index in range(len(parent))], return_inverse=True)[1]


def deal(labels: np.ndarray, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each recording's fold: the largest groups go first, each to the fold with the least of its classes.

    Unlike scikit-learn's StratifiedGroupKFold, this is quick on 200,000 groups, takes classes smaller than
    `count`, and gives the same folds in every release.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    members = np.split(labels[np.argsort(groups, kind="stable")], np.cumsum(sizes)[:-1])
    held, totals = np.zeros((count, labels.max() + 1)), np.zeros(count)
    share = 1 / np.maximum(np.bincount(labels), 1)
    folds = np.zeros(len(sizes), int)
    for group in np.lexsort((np.random.RandomState(seed).random_sample(len(sizes)), -sizes)):
        own = members[group]
        folds[group] = fold = np.lexsort((totals, held[:, own] @ share[own]))[0]
        np.add.at(held[fold], own, 1)
        totals[fold] += len(own)
    return folds[groups]


def inner_parts(labels: np.ndarray, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The inner split that holds out each training recording, or -1 for one that must always train.

    Those are the groups without which an inner split would have to predict a class that it never saw.
    """
    parts = deal(labels, groups, count, seed)
    for label in np.unique(labels):
        if len(np.unique(parts[labels == label])) == 1:
            parts[np.isin(groups, groups[labels == label])] = -1
    return parts
