"""What a reader returns: the recordings and folds that a layout lists, before any audio is opened."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tfasc.findings import Finding, Severity, messages
from tfasc.recordings import Recording, TaskKind

EXAMPLES = 3
_WORD = re.compile(r"[^\W\d_]{3}")
_SYMBOL = re.compile(r"((?<![^\W\d_])[^\W\d_]{1,2}\d)")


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
    task: TaskKind = TaskKind.SINGLE_LABEL  # Once it is settled.
    findings: list[Finding] = field(default_factory=list)
    subfolders: dict[str, str] = field(default_factory=dict)  # File -> its folder below the class, splits aside.
    places: dict[str, str] = field(default_factory=dict)  # A range's id -> its file and line, as a message starts.
    points: set[str] = field(default_factory=set)  # The ids of ranges that stand for a moment.
    stated_task: TaskKind | None = None  # What its table says, in a column or by its kind.
    has_label_lists: bool = False  # Whether some cell holds several labels.
    has_examples: bool = True  # Among events, whether a labelled whole file is an example, or else one long event.
    between: str | None = None  # What lies between the ranges, once that is settled.
    background: set[str] = field(default_factory=set)  # Among events, the files that are named as background.

    @property
    def problems(self) -> list[str]:
        return messages(self.findings, Severity.ERROR)

    def keep(self, recordings: list[Recording]) -> None:
        """Leave the other recordings out, of the folds too."""
        gone = {each.id for each in self.recordings} - {each.id for each in recordings}
        self.recordings = recordings
        self.folds = [
            ListedFold(name, [each for each in train if each not in gone], [each for each in test if each not in gone])
            for name, train, test in self.folds
        ]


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


def label_spelling(name: str) -> str:
    """As `plain_spelling`, and without a full stop. But case counts in symbols, such as the chords CM7 and Cm7."""
    spaced = " ".join(unicodedata.normalize("NFKC", name).split())
    if not _WORD.search(spaced):
        return spaced
    parts = _SYMBOL.split(spaced.removesuffix("."))
    return "".join(part if index % 2 else part.casefold() for index, part in enumerate(parts))


def examples(names: Sequence[str]) -> str:
    """The first few names, for the end of a sentence."""
    shown = ", ".join(names[:EXAMPLES])
    return shown if len(names) <= EXAMPLES else f"{shown} and {len(names) - EXAMPLES:,} more"
