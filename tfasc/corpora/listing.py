"""What a reader returns: the recordings and folds that a layout lists, before any audio is opened."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tfasc.findings import Finding, error, note
from tfasc.recordings import Recording, TaskKind

EXAMPLES = 3


class ListedFold(NamedTuple):
    name: str
    train: list[str]  # The ids of recordings.
    test: list[str]


@dataclass
class Listing:
    root: Path
    layout: str
    recordings: list[Recording]
    folds: list[ListedFold] = field(default_factory=list)
    published: bool = False  # Published folds are kept as they are, even where they overlap.
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    subfolders: dict[str, str] = field(default_factory=dict)  # File -> its folder below the class, splits aside.
    places: dict[str, str] = field(default_factory=dict)  # A range's id -> its file and line, as a message starts.
    points: set[str] = field(default_factory=set)  # The ids of ranges that stand for a moment.
    has_label_lists: bool = False
    between: str | None = None  # What lies between the ranges, once that is settled.

    @property
    def task(self) -> TaskKind:
        if any(recording.events is not None for recording in self.recordings):
            return TaskKind.EVENTS
        has_several = any(recording.labels is not None for recording in self.recordings)
        return TaskKind.MULTI_LABEL if has_several else TaskKind.SINGLE_LABEL

    @property
    def findings(self) -> list[Finding]:
        return [*map(error, self.problems), *map(note, self.notes)]


def folds_by_column(ids: list[str], folds: Iterable[str]) -> list[ListedFold]:
    """Each distinct value is one fold's test set, and the rest train it."""
    fold_of = list(zip(ids, folds))
    names = {fold for _, fold in fold_of}
    listed = []
    for name in sorted(names, key=lambda name: (len(name), name)):
        train = [recording for recording, fold in fold_of if fold != name]
        test = [recording for recording, fold in fold_of if fold == name]
        listed.append(ListedFold(name, train, test))
    return listed


def plain_spelling(name: str) -> str:
    """What is left of a name when case, spacing and the Unicode form of its accents do not count."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def examples(names: Sequence[str]) -> str:
    """The first few names, for the end of a sentence."""
    shown = ", ".join(names[:EXAMPLES])
    return shown if len(names) <= EXAMPLES else f"{shown} and {len(names) - EXAMPLES:,} more"
