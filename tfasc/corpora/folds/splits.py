"""Stratified, grouped splits."""

from typing import NamedTuple

import numpy as np

from tfasc.corpora.groups import linking

NO_FOLD = -1


class Split(NamedTuple):
    name: str
    train: np.ndarray  # Indices of recordings, ascending.
    test: np.ndarray


class Dealing(NamedTuple):
    """Of folds that test no recording twice, which a later training can keep."""

    folds: int  # The settings of those names, at the time.
    seed: int
    names: list[str]  # Of the folds, with any for which there were too few groups.
    is_given: bool


def _open_folds(groups: np.ndarray, earlier: np.ndarray, count: int) -> np.ndarray:
    """[groups, folds]: where each group may go. One that was in several folds goes to one that held much of it."""
    held = np.zeros((groups.max() + 1, count), np.int32)
    is_known = earlier != NO_FOLD
    np.add.at(held, (groups[is_known], earlier[is_known]), 1)
    return 2 * held >= held.max(axis=1, keepdims=True)


def deal(
    labels: np.ndarray, groups: np.ndarray, count: int, seed: int, earlier: np.ndarray | None = None
) -> np.ndarray:
    """Each recording's fold: the largest groups go first, each to the fold with the least of its classes.

    `earlier` has the fold that each recording is to keep, or NO_FOLD. Groups that have one are placed before the rest.

    Unlike scikit-learn's StratifiedGroupKFold, this is quick on 200,000 groups, takes classes smaller than
    `count`, and gives the same folds in every release.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    members = linking.members(groups)
    is_open = _open_folds(groups, np.full(len(groups), NO_FOLD) if earlier is None else earlier, count)
    tie_breaks = np.random.RandomState(seed).random_sample(len(sizes))
    class_weights = 1 / np.maximum(np.bincount(labels), 1)
    class_counts = np.zeros((count, labels.max() + 1))  # [folds, classes]
    choices = is_open.sum(axis=1)
    folds = is_open.argmax(axis=1)
    is_settled = choices[groups] == 1
    np.add.at(class_counts, (folds[groups[is_settled]], labels[is_settled]), 1)
    fold_sizes = class_counts.sum(axis=1)
    in_order = np.lexsort((tie_breaks, -sizes, choices))
    for group in in_order[choices[in_order] > 1]:
        group_labels = labels[members[group]]
        shares_held = class_counts[:, group_labels] @ class_weights[group_labels]
        fold = np.lexsort((fold_sizes, shares_held, ~is_open[group]))[0]
        folds[group] = fold
        np.add.at(class_counts[fold], group_labels, 1)
        fold_sizes[fold] += len(group_labels)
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
