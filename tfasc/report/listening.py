"""From the leading system's answers to the audio: its mistakes, and the recordings behind each count."""

import itertools
from collections import defaultdict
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
    confidence: float = 0.0
    is_wrong: bool = False


class ClipList(NamedTuple):
    title: str
    total: int
    clips: list[Clip]  # The first of them.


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
            self.confidence = np.abs(predictions.posteriors - self.truth).max(axis=1)  # Of its worst class.
        else:
            self.answered = OneLabel(predictions.decisions, len(corpus.classes)).matrix
            self.confidence = predictions.confidence
        self._row_of = {index: row for row, index in enumerate(predictions.recordings.tolist())}

    def _names(self, is_present: np.ndarray) -> str:
        return ", ".join(itertools.compress(self.corpus.classes, is_present)) or "nothing"

    def _untested(self, index: int) -> Clip:
        corpus = self.corpus
        label = self._names(corpus.label_matrix[index])
        recording = corpus.recordings[index]
        name = f"{recording.id} (channel {recording.channel})" if recording.channel else recording.id
        return Clip(index, name, link(corpus.excerpts[index], self.run), label)

    def _tested(self, row: int) -> Clip:
        return self._untested(int(self.predictions.recordings[row]))._replace(
            predicted=self._names(self.answered[row]),
            confidence=float(self.confidence[row]),
            is_wrong=bool(self.is_wrong[row]),
        )

    def clip(self, index: int) -> Clip:
        return self._tested(self._row_of[index]) if index in self._row_of else self._untested(index)

    def mistakes(self, most: int) -> list[Clip]:
        """The most confident first, and each recording once."""
        wrong = np.flatnonzero(self.is_wrong)
        ranked = wrong[np.argsort(-self.confidence[wrong], kind="stable")]
        firsts = np.unique(self.predictions.recordings[ranked], return_index=True)[1]
        return [self._tested(row) for row in ranked[np.sort(firsts)[:most]]]

    def _cells(self) -> dict[str, tuple[str, list[int]]]:
        """Within a cell of the diagonal the least confident come first, and elsewhere the most."""
        classes = self.corpus.classes
        labels, answers = self.truth.argmax(axis=1).tolist(), self.answered.argmax(axis=1).tolist()
        rows = defaultdict(list)
        for row in np.argsort(np.where(self.is_wrong, -self.confidence, self.confidence), kind="stable").tolist():
            rows[labels[row], answers[row]].append(row)
        cells = {}
        for (label, answer), of_cell in rows.items():
            outcome = "answered rightly" if label == answer else f"taken for {classes[answer]}"
            cells[f"cell-{label}-{answer}"] = (f"{classes[label]}, {outcome}", of_cell)
        return cells

    def _misses_and_false_alarms(self) -> dict[str, tuple[str, list[int]]]:
        kinds = {}
        for label, name in enumerate(self.corpus.classes):
            rising = np.argsort(self.predictions.posteriors[:, label], kind="stable")
            is_true, is_answered = self.truth[rising, label], self.answered[rising, label]
            kinds[f"missed-{label}"] = (f"{name}, missed", rising[is_true & ~is_answered].tolist())
            kinds[f"false-{label}"] = (f"{name}, answered falsely", rising[is_answered & ~is_true][::-1].tolist())
        return {anchor: (title, rows) for anchor, (title, rows) in kinds.items() if rows}

    def lists(self) -> dict[str, ClipList]:
        """By anchor: each cell of the confusions, or with several labels each class's misses and false alarms."""
        kinds = self._misses_and_false_alarms() if isinstance(self.predictions, Detections) else self._cells()
        counts = np.array([len(rows) for _, rows in kinds.values()])
        lengths = range(MAX_PER_LIST, 0, -1)
        most = next((length for length in lengths if np.minimum(counts, length).sum() <= MAX_LISTED), 1)
        return {
            anchor: ClipList(title, len(rows), [self._tested(row) for row in rows[:most]])
            for anchor, (title, rows) in kinds.items()
        }
