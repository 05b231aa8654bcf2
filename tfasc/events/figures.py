"""From each fold's held-out steps to what metrics.json, predictions.csv and the record hold."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tfasc.events import alarms
from tfasc.events.alarms import HeldOutClass
from tfasc.events.jobs import SplitJob
from tfasc.events.passages import Origin
from tfasc.events.planning import EventsPlan
from tfasc.events.takes import StepTable
from tfasc.files import csv_text, fingerprint
from tfasc.recordings import Recording
from tfasc.runs.record import Record
from tfasc.scoring import statistics

LEVELS_DB = {"under 0 dB": (-np.inf, 0), "0 to 10 dB": (0, 10), "over 10 dB": (10, np.inf)}


class StepAnswers(NamedTuple):
    """One system's, with a row for each held-out step of each fold."""

    table: StepTable
    values: np.ndarray  # [steps, classes], smoothed.
    is_on: np.ndarray  # Whether that reaches the threshold which the fold chose.
    fold: np.ndarray  # The name of the one that tested the step, or empty for the training side of a given split.

    def rows(self, rows: np.ndarray) -> "StepAnswers":
        return StepAnswers(self.table.rows(rows), self.values[rows], self.is_on[rows], self.fold[rows])


class HeldOutDetection(NamedTuple):
    fold: str
    passage: int
    start: float
    end: float
    label: str
    confidence: float
    is_marked: bool | None  # Whether an event of its class is marked there. None in unlabelled audio.


def read(folds: list[SplitJob], system: str) -> StepAnswers:
    tables, values = zip(*(job.answers(system) for job in folds))
    is_on = [each >= job.decisions(system).thresholds for job, each in zip(folds, values)]
    names = [np.where(np.isin(table.part, job.split.test), job.split.name, "") for job, table in zip(folds, tables)]
    return StepAnswers(StepTable.joined(tables), np.concatenate(values), np.concatenate(is_on), np.concatenate(names))


def _tested(plan: EventsPlan, answers: StepAnswers) -> StepAnswers:
    """With the passages of each marked recording as one take, so that an event on the edge of two counts once."""
    answers = answers.rows(answers.fold != "")
    table = answers.table
    is_marked = table.is_from(Origin.MARKED)
    recording = np.array([passage.recording for passage in plan.passages])[table.passage]
    fold = np.unique(answers.fold, return_inverse=True)[1]
    joined = table.take.max(initial=0) + 1 + fold * len(plan.corpus.recordings) + recording
    take = np.where(is_marked, joined, table.take)
    return answers._replace(table=table._replace(take=take)).rows(np.argsort(take, kind="stable"))


def _share(found: np.ndarray) -> float | None:
    return float(found.mean()) if len(found) else None


def _of_class(held_out: HeldOutClass, is_on: np.ndarray, is_lone: bool) -> dict[str, Any]:
    hours = max(held_out.hours(held_out.is_marked | held_out.is_unlabelled), 1e-9)
    recall = _share(held_out.usual_events().highest(is_on))
    unlabelled = held_out.count(is_on & held_out.is_unlabelled)
    lowest_on = held_out.values[is_on].min(initial=1)
    real = min(float(held_out.real_alarms(np.array([lowest_on]))[0]), unlabelled)
    found = held_out.mixtures.highest(is_on)
    levels_db = held_out.levels_db
    by_level = {name: _share(found[(levels_db >= low) & (levels_db < high)]) for name, (low, high) in LEVELS_DB.items()}
    has_events = len(held_out.events.first) > 0
    return {
        "recall": recall if has_events or not is_lone else None,
        "recall_by_level": dict.fromkeys(by_level) if is_lone else by_level,
        "is_marked": has_events,
        "alarms_per_hour": (held_out.count(is_on & held_out.is_marked) + unlabelled) / hours,
        "real_per_hour": real / hours,
        "curve": held_out.curve(),
    }


def _interval(plan: EventsPlan, held_out: list[HeldOutClass], answers: StepAnswers) -> dict[str, Any]:
    """Of the mean recall. The mixtures of one example count as one group."""
    hits, shares, groups = [], [], []
    for each, is_on, name in zip(held_out, answers.is_on.T, plan.corpus.classes):
        events = each.usual_events()
        if len(events.first) and (len(each.events.first) or name not in plan.lone_classes):
            shares.append(np.full(len(events.first), 1 / len(events.first)))
            hits.append(events.highest(is_on) * shares[-1])
            recordings = [plan.passages[number].recording for number in answers.table.passage[events.first]]
            groups.append(plan.corpus.groups[recordings])
    if not hits:
        return {"recall": None}
    recall = float(np.mean([of_class.sum() for of_class in hits]))
    interval = statistics.interval(np.concatenate(hits), np.concatenate(shares), np.concatenate(groups))
    return {"recall": recall, **interval.as_entries()}


def of_system(plan: EventsPlan, answers: StepAnswers) -> dict[str, Any]:
    answers = _tested(plan, answers)
    held_out = [HeldOutClass(answers.table, column, values) for column, values in enumerate(answers.values.T)]
    by_class = {
        name: _of_class(each, is_on, name in plan.lone_classes)
        for name, each, is_on in zip(plan.corpus.classes, held_out, answers.is_on.T)
    }
    rates = ("alarms_per_hour", "real_per_hour")
    return {
        **_interval(plan, held_out, answers),
        **{key: float(np.mean([figures[key] for figures in by_class.values()])) for key in rates},
        "tested_hours": held_out[0].hours(held_out[0].is_marked | held_out[0].is_unlabelled),
        "by_class": by_class,
    }


def detections(plan: EventsPlan, answers: StepAnswers) -> Iterator[HeldOutDetection]:
    """In the user's own audio."""
    table, values, is_on, fold = _tested(plan, answers)
    is_marked = table.is_from(Origin.MARKED)
    is_real_audio = is_marked | table.is_from(Origin.UNLABELLED)
    for column, name in enumerate(plan.corpus.classes):
        found = alarms.runs(is_on[:, column] & is_real_audio, table.take)
        peaks = found.highest(values[:, column])
        touch_events = found.highest(table.truth[:, column])
        for first, last, peak, is_true in zip(found.first, found.last, peaks, touch_events):
            yield HeldOutDetection(
                fold=str(fold[first]),
                passage=int(table.passage[first]),
                start=round(float(table.start[first]), 3),
                end=round(float(table.end[last]), 3),
                label=name,
                confidence=float(peak),
                is_marked=bool(is_true) if is_marked[first] else None,
            )


def predictions_csv(plan: EventsPlan, by_system: dict[str, StepAnswers]) -> str:
    """A row for each detection. Its `label` is empty unless an event of that class is marked there."""
    rows = []
    for system, answers in sorted(by_system.items()):
        for found in sorted(detections(plan, answers)):
            name = Recording(plan.file_name(found.passage), start=found.start, end=found.end).id
            label = found.label if found.is_marked else ""
            rows.append((system, found.fold, name, label, found.label, f"{found.confidence:.6f}"))
    return csv_text([("system", "fold", "file", "label", "predicted", "confidence"), *rows])


def record(plan: EventsPlan, answers: StepAnswers, system: str) -> Record:
    """Each example, and each step of the marked audio, with its answer from the first fold that held it out."""
    table, classes = answers.table, plan.corpus.classes
    takes = alarms.runs(table.is_from(Origin.MARKED, Origin.EXAMPLE), table.take)
    by_passage: dict[int, slice] = {}
    for first, last in zip(takes.first, takes.last):
        by_passage.setdefault(int(table.passage[first]), slice(first, last + 1))
    recordings, values, answered = [], [], []
    for number, steps in sorted(by_passage.items()):
        whole = plan.corpus.described[plan.passages[number].recording]
        whole = whole._replace(folds=whole.folds if answers.fold[steps.start] else (), events=None)
        if plan.passages[number].origin == Origin.EXAMPLE:
            recordings.append(whole)
            values.append(answers.values[steps].max(axis=0, keepdims=True))
            answered.append(answers.is_on[steps].any(axis=0, keepdims=True))
            continue
        source = whole.source or whole.digest
        ranges = zip(table.start[steps].round(6).tolist(), table.end[steps].round(6).tolist())
        for (start, end), truth in zip(ranges, table.truth[steps]):
            step = whole.relabelled(tuple(itertools.compress(classes, truth)))
            name = Recording(plan.file_name(number), start=start, end=end).id
            digest = fingerprint(source, start, end)
            recordings.append(
                step._replace(start=start, end=end, seconds=end - start, name=name, source=source, digest=digest)
            )
        values.append(answers.values[steps])
        answered.append(answers.is_on[steps])
    return Record(
        recordings=recordings,
        classes=classes,
        has_several_labels=True,
        window_seconds=plan.stepping.step_seconds,
        system=system,
        posteriors=np.concatenate(values),
        answered=np.concatenate(answered),
    )
