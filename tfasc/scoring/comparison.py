"""Two runs, A and B: on the recordings that both tested, or if they find events, each by its own figures."""

import itertools
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from tfasc import runs
from tfasc.corpora.groups import linking
from tfasc.corpora.listing import examples
from tfasc.errors import UserError
from tfasc.files import read_json
from tfasc.recordings import Recording, TaskKind
from tfasc.runs import matching, record
from tfasc.runs.record import Record
from tfasc.scoring import statistics
from tfasc.scoring.multilabel import f1_terms, rates
from tfasc.scoring.statistics import Ratio

DETECTOR_FIGURES = ("recall", "interval", "alarms_per_hour", "real_per_hour", "tested_hours")
CLASS_FIGURES = ("recall", "is_marked", "alarms_per_hour", "real_per_hour")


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


def _metrics(state: Path) -> dict[str, Any]:
    try:
        return read_json(state / runs.METRICS)
    except (OSError, ValueError):
        raise UserError(f"{state / runs.METRICS} is damaged or missing. Run the same training again.") from None


def _tested_alone(run: Record, other: Record, paired_rows: np.ndarray) -> list[dict[str, Any]]:
    """`is_in_other` tells one that was dropped from one that the other run only trains on. None if none can tell."""
    paired = set(paired_rows.tolist())
    alone = [recording for row, recording in enumerate(run.recordings) if recording.folds and row not in paired]
    untested = matching.by_audio(alone, [recording for recording in other.recordings if not recording.folds])
    can_tell = run.knows_its_audio and other.knows_its_audio
    return [
        {
            "name": recording.name,
            "file": recording.file,
            "labels": list(recording.all_labels),
            "is_in_other": (match is not None) if can_tell else None,
        }
        for recording, match in zip(alone, untested)
    ]


def _described(state: Path, run: Record, other: Record, paired_rows: np.ndarray) -> dict[str, Any]:
    metrics = _metrics(state)
    alone = _tested_alone(run, other, paired_rows)
    return {
        "run": str(state),
        "system": run.system,
        "is_deployed": bool(metrics["deploy"]),
        "optimistic": metrics["optimistic"],
        "has_record": run.knows_its_audio,
        "tested_alone": len(alone),
        "recordings_alone": alone,
        "classes_alone": sorted(set(run.classes) - set(other.classes)),
    }


def _detector(state: Path) -> dict[str, Any]:
    """A run of events, by its own held-out figures."""
    metrics = _metrics(state)
    if "step_seconds" not in metrics:
        raise UserError(
            f"{state} is a run of events from tfasc 0.2.0. It was scored on windows, without alarms an hour, so it "
            f"cannot be compared. Train it again into a new folder: tfasc train --config {state / runs.CONFIG} "
            "--out NEW_RUN. Or score both models on the same marked recordings, with tfasc evaluate."
        )
    name = record.read(state).system
    system = metrics["systems"][name]
    return {
        "run": str(state),
        "system": name,
        "unlabelled_hours": metrics["corpus"]["unlabelled_hours"],
        **{key: system[key] for key in DETECTOR_FIGURES},
        "classes": {label: {key: row[key] for key in CLASS_FIGURES} for label, row in system["by_class"].items()},
    }


def compare(a: Path, b: Path) -> dict[str, Any]:
    """docs/comparing.md describes the result."""
    runs.require(a)
    runs.require(b)
    has_events = [runs.read_index(state)["task"] == TaskKind.EVENTS for state in (a, b)]
    if all(has_events):
        return {"measure": "recall", "a": _detector(a), "b": _detector(b)}
    if any(has_events):
        detector, classifier = (a, b) if has_events[0] else (b, a)
        raise UserError(f"{detector} finds events, and {classifier} labels whole recordings. They share no figure.")
    return _of_recordings(a, b)


def _of_recordings(a: Path, b: Path) -> dict[str, Any]:
    """The figures are of the recordings that both label alike."""
    first, second = record.read_answers(a), record.read_answers(b)
    paired = matching.pairs(first.recordings, second.recordings)
    if not len(paired):
        raise UserError(f"{a} and {b} tested no recording in common. Score both on one corpus with tfasc evaluate.")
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
        "a": _described(a, first, second, paired[:, 0]),
        "b": _described(b, second, first, paired[:, 1]),
        "measure": "F1" if is_several else "accuracy",
        **_figures(side_a, side_b),
        "in_other_folds": sum(old.folds != new.folds for old, new in zip(side_a.recordings, side_b.recordings)),
        "classes": _moved_classes(side_a, side_b, classes, is_several),
        "newly_right": _listed(side_a, side_b, side_b.is_right & ~side_a.is_right, classes),
        "newly_wrong": _listed(side_a, side_b, side_a.is_right & ~side_b.is_right, classes),
        "relabelled": _listed(all_a, all_b, ~is_alike, classes),
        "by_labels_b": None if is_alike.all() else _figures(all_a._replace(truth=all_b.truth), all_b),
    }
