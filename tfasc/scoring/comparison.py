"""Two runs, A and B, on the recordings that both tested."""

import itertools
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from tfasc import runs
from tfasc.corpora.groups import linking
from tfasc.corpora.listing import examples
from tfasc.errors import UserError
from tfasc.files import read_json
from tfasc.recordings import Recording
from tfasc.runs import matching, record
from tfasc.runs.record import Record
from tfasc.scoring import statistics
from tfasc.scoring.multilabel import f1_terms, rates
from tfasc.scoring.statistics import Ratio


class _Side(NamedTuple):
    """One run's rows for the paired recordings. The matrices are [recordings, classes]."""

    recordings: list[Recording]
    truth: np.ndarray
    answered: np.ndarray

    @classmethod
    def of(cls, run: Record, rows: np.ndarray, classes: list[str]) -> Self:
        columns = {name: column for column, name in enumerate(classes)}
        recordings = [run.recordings[row] for row in rows.tolist()]
        truth = np.zeros((len(rows), len(classes)), bool)
        for row, recording in enumerate(recordings):
            truth[row, [columns[label] for label in recording.all_labels if label in columns]] = True
        answered = np.zeros_like(truth)
        for column, name in enumerate(run.classes):
            if name in columns:
                answered[:, columns[name]] = run.answered[rows, column]
        return cls(recordings, truth, answered)

    def only(self, wanted: np.ndarray) -> Self:
        return type(self)(list(itertools.compress(self.recordings, wanted)), self.truth[wanted], self.answered[wanted])

    @property
    def is_right(self) -> np.ndarray:
        return (self.truth == self.answered).all(axis=1)

    @property
    def f1(self) -> Ratio:
        """With one label and one answer for each recording, this is the accuracy."""
        return f1_terms(self.answered, self.truth)


def _groups(a: _Side, b: _Side) -> np.ndarray:
    """What either run takes for one group is one."""
    return linking.connect(
        [recording.group_number for recording in a.recordings], [recording.group_number for recording in b.recordings]
    )


def _verdict(a: _Side, b: _Side, difference: statistics.Difference) -> str:
    if np.array_equal(a.answered, b.answered):
        return "same"
    if difference.low > 0:
        return "better"
    return "worse" if difference.high < 0 else "unclear"


def _figures(a: _Side, b: _Side) -> dict[str, Any]:
    groups = _groups(a, b)
    difference = statistics.paired_difference(a.f1, b.f1, groups)
    return {
        "recordings": len(groups),
        "groups": int(groups.max()) + 1,
        "score_a": a.f1.value,
        "score_b": b.f1.value,
        "difference": difference.value,
        "interval": [difference.low, difference.high],
        "verdict": _verdict(a, b, difference),
    }


def _moved_classes(a: _Side, b: _Side, classes: list[str], is_several: bool) -> dict[str, dict[str, Any]]:
    """With one label, a class's recordings and its recall. With several, its answer for every recording and its F1."""
    was_right, is_right = a.answered == a.truth, b.answered == b.truth
    counted = np.ones_like(b.truth) if is_several else b.truth
    newly_right = (counted & is_right & ~was_right).sum(axis=0)
    newly_wrong = (counted & was_right & ~is_right).sum(axis=0)

    def score(side: _Side, column: int) -> float:
        truth, answered = side.truth[:, column], side.answered[:, column]
        return rates((truth & answered).sum(), answered.sum(), truth.sum())["f1" if is_several else "recall"]

    moved = {
        classes[column]: {
            "count": int(b.truth[:, column].sum()),
            "score_a": score(a, column),
            "score_b": score(b, column),
            "newly_right": int(newly_right[column]),
            "newly_wrong": int(newly_wrong[column]),
        }
        for column in np.flatnonzero(newly_right + newly_wrong).tolist()
    }
    return dict(sorted(moved.items(), key=lambda item: item[1]["score_b"] - item[1]["score_a"]))


def _listed(a: _Side, b: _Side, wanted: np.ndarray, classes: list[str]) -> list[dict[str, Any]]:
    def names(row: np.ndarray) -> list[str]:
        return list(itertools.compress(classes, row))

    return [
        {
            "name": b.recordings[row].name,
            "file": b.recordings[row].file,
            "labels_a": names(a.truth[row]),
            "labels_b": names(b.truth[row]),
            "answer_a": names(a.answered[row]),
            "answer_b": names(b.answered[row]),
        }
        for row in np.flatnonzero(wanted).tolist()
    ]


def _described(state: Path, run: Record, other: Record, paired: int) -> dict[str, Any]:
    try:
        metrics = read_json(state / runs.METRICS)
    except (OSError, ValueError):
        raise UserError(f"{state / runs.METRICS} is damaged or missing. Run the same training again.") from None
    return {
        "run": str(state),
        "system": run.system,
        "is_deployed": bool(metrics["deploy"]),
        "optimistic": metrics["optimistic"],
        "has_record": run.knows_its_audio,
        "tested_alone": sum(bool(recording.folds) for recording in run.recordings) - paired,
        "classes_alone": sorted(set(run.classes) - set(other.classes)),
    }


def _nothing_in_common(a: Path, b: Path, first: Record, second: Record) -> UserError:
    windows = {first.window_seconds, second.window_seconds}
    step = "Score both on one corpus with tfasc evaluate."
    if len(windows) > 1 and all(windows):
        step = "They cut their files into windows of different lengths: train both with one segment_seconds."
    return UserError(f"{a} and {b} tested no recording in common. {step}")


def compare(a: Path, b: Path) -> dict[str, Any]:
    """docs/comparing.md describes the result. Its figures are of the recordings that both label alike."""
    first, second = record.read_answers(a), record.read_answers(b)
    paired = matching.pairs(first.recordings, second.recordings)
    if not len(paired):
        raise _nothing_in_common(a, b, first, second)
    is_several = first.has_several_labels or second.has_several_labels
    in_both = set(first.classes) & set(second.classes)
    classes = sorted(in_both if is_several else {*first.classes, *second.classes})
    all_a, all_b = _Side.of(first, paired[:, 0], classes), _Side.of(second, paired[:, 1], classes)
    is_alike = (all_a.truth == all_b.truth).all(axis=1)
    if not all_b.truth[is_alike].any():
        raise UserError(
            f"{a} and {b} label no recording alike. The classes of the first are {examples(first.classes)}, "
            f"and those of the second {examples(second.classes)}."
        )
    side_a, side_b = all_a.only(is_alike), all_b.only(is_alike)
    return {
        "a": _described(a, first, second, len(paired)),
        "b": _described(b, second, first, len(paired)),
        "measure": "F1" if is_several else "accuracy",
        **_figures(side_a, side_b),
        "in_other_folds": sum(old.folds != new.folds for old, new in zip(side_a.recordings, side_b.recordings)),
        "classes": _moved_classes(side_a, side_b, classes, is_several),
        "newly_right": _listed(side_a, side_b, side_b.is_right & ~side_a.is_right, classes),
        "newly_wrong": _listed(side_a, side_b, side_a.is_right & ~side_b.is_right, classes),
        "relabelled": _listed(all_a, all_b, ~is_alike, classes),
        "by_labels_b": None if is_alike.all() else _figures(all_a._replace(truth=all_b.truth), all_b),
    }
