"""What is listened to, and what is decided about it."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from tfasc.files import fingerprint

SUSPECT, PROPOSAL = "suspect", "proposal"
OPINION_CLASSES = 5
TOUCH_SECONDS = 1e-3  # Ranges that share less than this only touch.

Labels = tuple[str, ...]
Opinion = tuple[tuple[str, float], ...]


class Item(NamedTuple):
    kind: str  # SUSPECT or PROPOSAL
    file: str  # As `full_path` gives it.
    start: float
    end: float | None  # None for the end of the file.
    seconds: float
    labels: Labels  # The corpus's. A proposal has none.
    predicted: Labels
    opinion: Opinion  # The likeliest classes, with their probabilities.
    score: float  # A suspect's suspicion, or a proposal's uncertainty.
    known: bool = True

    @property
    def id(self) -> str:
        return fingerprint(self.kind, self.file, self.start, self.end, self.labels)


class Decision(NamedTuple):
    item: Item
    labels: Labels | None  # None drops it.

    @property
    def changes_the_corpus(self) -> bool:
        if self.item.kind == PROPOSAL:
            return self.labels is not None
        return self.labels != self.item.labels


class Ranged(Protocol):
    @property
    def file(self) -> str: ...
    @property
    def start(self) -> float: ...
    @property
    def end(self) -> float | None: ...


R = TypeVar("R", bound=Ranged)


def end_of(ranged: Ranged) -> float:
    return math.inf if ranged.end is None else ranged.end


class ByTime(Generic[R]):
    """Ranges of files, to be found by what they overlap."""

    def __init__(self, ranges: Iterable[R]) -> None:
        self._of_file: dict[str, list[R]] = defaultdict(list)
        for ranged in ranges:
            self._of_file[ranged.file].append(ranged)
        self._edges: dict[str, np.ndarray] = {}

    def of_file(self, file: str) -> list[R]:
        return self._of_file.get(file, [])

    def overlapping(self, ranged: Ranged) -> list[R]:
        candidates = self.of_file(ranged.file)
        if not candidates:
            return []
        if ranged.file not in self._edges:
            self._edges[ranged.file] = np.array([(each.start, end_of(each)) for each in candidates]).T
        starts, ends = self._edges[ranged.file]
        shared = np.minimum(ends, end_of(ranged)) - np.maximum(starts, ranged.start)
        return [candidates[index] for index in np.flatnonzero(shared >= TOUCH_SECONDS)]


_real_folder = cache(os.path.realpath)


def full_path(file: str | Path) -> str:
    """One name for a file, through whatever links its folder is reached. The file keeps its own name."""
    folder, name = os.path.split(Path(file).absolute())
    return os.path.join(_real_folder(folder), name)


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    """The indices of the classes that an opinion names, along the last axis."""
    return np.argsort(-probabilities, axis=-1, kind="stable")[..., :OPINION_CLASSES]


def opinion(classes: Sequence[str], indices: np.ndarray, probabilities: np.ndarray) -> Opinion:
    return tuple((classes[index], round(value, 4)) for index, value in zip(indices.tolist(), probabilities.tolist()))
