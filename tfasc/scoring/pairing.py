"""Finding the recordings that two runs both tested."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable

import numpy as np

from tfasc.corpora.record import Entry

Key = Callable[[Entry], Hashable]


def _keys(first: list[Entry], second: list[Entry]) -> list[Key]:
    """What makes two recordings one, from the surest sign down."""
    if not (first[0].digest and second[0].digest):
        return [lambda entry: entry.file, lambda entry: entry.name]
    keys: list[Key] = [lambda entry: (entry.digest, entry.name), lambda entry: entry.digest]
    if bool(first[0].source) != bool(second[0].source):  # A range has another digest where tfasc cut it.
        keys.append(lambda entry: (entry.file, entry.start, entry.end))
    return keys


def pairs(first: list[Entry], second: list[Entry]) -> np.ndarray:
    """[pairs, 2]: an index in each list, in the order of the second. No recording is in two pairs."""
    partners: dict[int, int] = {}  # By the index in `second`.
    for key in _keys(first, second):
        taken = set(partners.values())
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for index, entry in enumerate(first):
            if entry.folds and index not in taken:
                waiting[key(entry)].append(index)
        for index, entry in enumerate(second):
            if entry.folds and index not in partners and waiting[key(entry)]:
                partners[index] = waiting[key(entry)].popleft()
    return np.array([(partners[index], index) for index in sorted(partners)], int).reshape(-1, 2)
