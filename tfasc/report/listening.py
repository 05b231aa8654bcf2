"""From the leading system's answers to the audio: its mistakes, and the recordings behind each count."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc.corpora.corpus import Corpus
from tfasc.report.rendering import link
from tfasc.scoring.metrics import Predictions
from tfasc.scoring.multilabel import Detections
from tfasc.scoring.targets import OneLabel

MAX_PER_LIST = 100
MAX_LISTED = 6000  # In all the lists together, which keeps the page quick.


class Clip(NamedTuple):
    """One recording, as the page shows it."""

    recording: int  # Its index in the corpus.
    name: str
    link: str
    label: str
    predicted: str = ""  # Empty if no fold tested it.
    is_wrong: bool = False
    subject: str = ""  # The class that it is listed for.
    probability: float = 0.0  # Of that class.
    folds: int = 1  # That gave the answer which it is listed for.


class ClipList(NamedTuple):
    title: str
    total: int  # Of tests, as the figures count them.
    recordings: int  # Fewer, if several folds test one recording.
    clips: list[Clip]  # The first of them.


Entry = tuple[int, int]  # A row, and the class that it is listed for.


class Answers:
    """One system's. A row is a recording in a fold that tested it."""

    def __init__(self, corpus: Corpus, predictions: Predictions | Detections, run: Path) -> None:
        self.corpus = corpus
        self.predictions = predictions
        self.run = run
        self.truth = predictions.targets.matrix
        self.is_wrong = ~predictions.correct
        if isinstance(predictions, Detections):
            self.answered = predictions.present
        else:
            self.answered = OneLabel(predictions.decisions, len(corpus.classes)).matrix
        self._recordings: list[int] = predictions.recordings.tolist()
        self._row_of = {index: row for row, index in enumerate(self._recordings)}

    @property
    def repeated(self) -> int:
        """How many recordings several folds test, as published folds may."""
        return int((np.bincount(self._recordings) > 1).sum())

    def _names(self, is_present: np.ndarray) -> str:
        return ", ".join(itertools.compress(self.corpus.classes, is_present)) or "nothing"

    def _untested(self, index: int) -> Clip:
        corpus = self.corpus
        label = self._names(corpus.label_matrix[index])
        recording = corpus.recordings[index]
        name = f"{recording.id} (channel {recording.channel})" if recording.channel else recording.id
        return Clip(index, name, link(corpus.excerpts[index], self.run), label)

    def _tested(self, row: int) -> Clip:
        clip = self._untested(self._recordings[row])
        return clip._replace(predicted=self._names(self.answered[row]), is_wrong=bool(self.is_wrong[row]))

    def clip(self, index: int) -> Clip:
        return self._tested(self._row_of[index]) if index in self._row_of else self._untested(index)

    def _ranked(self, is_listed: np.ndarray, highest_first: bool) -> list[Entry]:
        """The places that are true in [rows, classes], by their probability."""
        rows, columns = np.nonzero(is_listed)
        probabilities = self.predictions.posteriors[rows, columns]
        order = np.argsort(-probabilities if highest_first else probabilities, kind="stable")
        return list(zip(rows[order].tolist(), columns[order].tolist()))

    def _list(self, title: str, entries: list[Entry], most: int) -> ClipList:
        """Each recording once, at its first entry."""
        folds = Counter((self._recordings[row], column) for row, column in entries)
        firsts: dict[int, Entry] = {}
        for row, column in entries:
            firsts.setdefault(self._recordings[row], (row, column))
        clips = [
            self._tested(row)._replace(
                subject=self.corpus.classes[column],
                probability=float(self.predictions.posteriors[row, column]),
                folds=folds[recording, column],
            )
            for recording, (row, column) in itertools.islice(firsts.items(), most)
        ]
        return ClipList(title, len(entries), len(firsts), clips)

    def _misses(self) -> list[Entry]:
        return self._ranked(self.truth & ~self.answered, highest_first=False)

    def _false_answers(self) -> list[Entry]:
        return self._ranked(self.answered & ~self.truth, highest_first=True)

    def mistakes(self, most: int) -> list[ClipList]:
        """The surest first. With several labels, misses have a list of their own, as theirs are the least likely."""
        kinds = {"Answered falsely": self._false_answers()}
        if isinstance(self.predictions, Detections):
            kinds["Missed"] = self._misses()
        return [self._list(title, entries, most) for title, entries in kinds.items() if entries]

    def _cells(self) -> Iterable[tuple[str, str, Entry]]:
        """Within a cell of the diagonal the least confident come first, and elsewhere the most."""
        classes, labels = self.corpus.classes, self.truth.argmax(axis=1).tolist()
        right = self._ranked(self.answered & self.truth, highest_first=False)
        for row, answer in [*right, *self._false_answers()]:
            label = labels[row]
            outcome = "answered rightly" if label == answer else f"taken for {classes[answer]}"
            yield f"cell-{label}-{answer}", f"{classes[label]}, {outcome}", (row, answer)

    def _misses_and_false_alarms(self) -> Iterable[tuple[str, str, Entry]]:
        for row, column in self._misses():
            yield f"missed-{column}", f"{self.corpus.classes[column]}, missed", (row, column)
        for row, column in self._false_answers():
            yield f"false-{column}", f"{self.corpus.classes[column]}, answered falsely", (row, column)

    def lists(self) -> dict[str, ClipList]:
        """By anchor: each cell of the confusions, or with several labels each class's misses and false alarms."""
        placed = self._misses_and_false_alarms() if isinstance(self.predictions, Detections) else self._cells()
        kinds = defaultdict(list)
        for anchor, title, entry in placed:
            kinds[anchor, title].append(entry)
        counts = np.array([len(entries) for entries in kinds.values()])
        lengths = range(MAX_PER_LIST, 0, -1)
        most = next((length for length in lengths if np.minimum(counts, length).sum() <= MAX_LISTED), 1)
        return {anchor: self._list(title, entries, most) for (anchor, title), entries in kinds.items()}
