"""What a reader returns: the recordings and folds that a layout lists, before any audio is opened."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Recording(NamedTuple):
    file: str  # Relative to the corpus, with forward slashes.
    label: str
    group: str | None = None
    device: str | None = None
    city: str | None = None
    start: float = 0.0  # In seconds.
    end: float | None = None  # None for the end of the file.

    @property
    def id(self) -> str:
        """What names it in folds, shards and results: its file, followed by its range if it has one."""
        if self.start == 0 and self.end is None:
            return self.file
        end = "" if self.end is None else f"{self.end:.10g}"
        return f"{self.file}#t={self.start:.10g},{end}"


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


def folds_by_column(files: list[str], folds: Iterable[str]) -> list[ListedFold]:
    """Each distinct value is one fold's test set, and the rest train it."""
    pairs = list(zip(files, folds))
    return [
        ListedFold(name, [file for file, fold in pairs if fold != name], [file for file, fold in pairs if fold == name])
        for name in sorted({fold for _, fold in pairs}, key=lambda name: (len(name), name))
    ]
