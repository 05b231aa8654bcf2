"""A recording, from the row that lists it to the record of a run and the manifest of a review."""

import math
import re
from enum import StrEnum
from typing import NamedTuple, Self

# Where a recording's group came from.
GIVEN, FOLDERS, NAMES, SOUND, BLOCKS = "the corpus", "sub-folders", "file names", "the sound", "blocks of time"
OWN_FILE = "its file"  # Nothing links it, beyond the ranges of its file and repeats of its audio.
UNRECORDED = "not recorded"  # It was given none, and its run does not say more.

FORMULA_GUARD = re.compile(r"^'(?=\s*[=+\-@])")  # What `files.csv_text` puts before a name or a label.


class TaskKind(StrEnum):
    """What a model is asked. It is decided once, when a corpus is read, and stored in the run."""

    SINGLE_LABEL = "single-label"
    MULTI_LABEL = "multi-label"
    EVENTS = "events"


class Event(NamedTuple):
    start: float
    end: float
    label: str
    place: str = ""  # The file and line that give it, as a message starts.


class Recording(NamedTuple):
    """A labelled file, or a range of one. In the record of a model of events, each step is one."""

    file: str  # In a listing or a corpus, relative to it, with forward slashes. Elsewhere absolute.
    label: str = ""  # With several `labels`, the one by which it is dealt into folds.
    group: str | None = None  # The name that it is given.
    device: str | None = None
    city: str | None = None
    start: float = 0.0  # In seconds.
    end: float | None = None  # None for the end of the file.
    labels: tuple[str, ...] | None = None  # In a listing or a corpus, None unless that is multi-label.
    events: tuple[Event, ...] | None = None  # Of a file that is labelled by time.
    channel: int | None = None  # Counted from 1. None for all channels, mixed.
    group_origin: str = OWN_FILE  # Once the corpus is grouped.

    # What `Corpus.described` adds, so that it can stand apart from its corpus.
    name: str = ""  # Its `id` there, as in predictions.csv.
    seconds: float = 0.0
    group_number: int = 0  # Given or found. Those that share one are never on both sides of a fold that tfasc makes.
    folds: tuple[str, ...] = ()  # Those that test it: none on the training side of a given split.
    digest: str = ""  # Of its decoded audio. For a block or a window that tfasc cut, of `source` and the range.
    source: str | None = None  # For a block or a window: the digest of the audio that it was cut from.

    @property
    def id(self) -> str:
        """What names it in folds, shards and results: its file, followed by its range if it has one."""
        if self.is_whole_file:
            return self.file
        end = "" if self.end is None else f"{self.end:.10g}"
        return f"{self.file}#t={self.start:.10g},{end}"

    @property
    def is_whole_file(self) -> bool:
        return self.start == 0 and self.end is None

    @property
    def is_example(self) -> bool:
        """In a corpus of events: whether it is an isolated clip of its classes."""
        return self.events is None

    @property
    def until(self) -> float:
        """Its end, as a number that can be compared."""
        return math.inf if self.end is None else self.end

    @property
    def all_labels(self) -> tuple[str, ...]:
        return (self.label,) if self.labels is None else self.labels

    def relabelled(self, labels: tuple[str, ...]) -> Self:
        return self._replace(label=labels[0] if labels else "", labels=labels)
