"""A run's record of its corpus, by which a later training or comparison knows each recording again."""

import json
from pathlib import Path
from typing import NamedTuple, Self

from tfasc.corpora.checked import Corpus
from tfasc.files import read_json

FILE = "recordings.json"


class Entry(NamedTuple):
    """One recording, as training saw it. With events, that is one window."""

    file: str  # Absolute, as it was then.
    name: str  # As in predictions.csv, less the apostrophe that keeps a name from being a formula there.
    start: float  # In seconds.
    end: float | None  # None for the end of the file.
    seconds: float
    labels: tuple[str, ...]  # Exactly one, unless the corpus has several labels.
    group: int  # Given or found. Recordings with one number were never on both sides of a fold that tfasc made.
    folds: tuple[str, ...]  # Those that tested it: none on the training side of a given split.
    digest: str  # Of its decoded audio. For a block or a window that tfasc cut, of `source` and the range.
    source: str | None = None  # For a block or a window: the digest of the audio that it was cut from.
    given_group: str | None = None
    device: str | None = None
    city: str | None = None


def entries(corpus: Corpus) -> list[Entry]:
    tested_by: list[list[str]] = [[] for _ in corpus.recordings]
    for fold in corpus.folds:
        for index in fold.test.tolist():
            tested_by[index].append(fold.name)
    return [
        Entry(
            file=str(corpus.excerpts[index].path),
            name=recording.id,
            start=recording.start,
            end=recording.end,
            seconds=corpus.infos[index].seconds,
            labels=(recording.label,) if recording.labels is None else recording.labels,
            group=int(corpus.groups[index]),
            folds=tuple(tested_by[index]),
            digest=corpus.digests[index],
            source=corpus.origins[index][0] if corpus.cut else None,
            given_group=recording.group,
            device=recording.device,
            city=recording.city,
        )
        for index, recording in enumerate(corpus.recordings)
    ]


class Record(NamedTuple):
    recordings: list[Entry]
    classes: list[str]
    has_several_labels: bool
    window_seconds: float | None  # If the recordings are windows on events.

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        return cls(
            recordings=entries(corpus),
            classes=corpus.classes,
            has_several_labels=corpus.has_several_labels,
            window_seconds=corpus.cut.window_seconds if corpus.cut else None,
        )

    def save(self, folder: Path) -> None:
        """By column, and in ASCII, which keeps a file name that is not valid Unicode."""
        columns = dict(zip(Entry._fields, zip(*self.recordings)))
        (folder / FILE).write_text(json.dumps({**self._asdict(), "recordings": columns}), encoding="ascii")

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_json(folder / FILE)
        columns = stored["recordings"]
        for name in ("labels", "folds"):
            columns[name] = map(tuple, columns[name])
        recordings = [Entry(**dict(zip(columns, row))) for row in zip(*columns.values())]
        return cls(**{**stored, "recordings": recordings})
