"""Scoring timelines against annotations: by recall and false alarms, and by the F1s of Mesaros et al. (2016)."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from tfasc.scoring.multilabel import rates

ALARM_SECONDS = 10  # A longer alarm counts once for each of these.
SEGMENT_SECONDS = 1.0
COLLAR_SECONDS = 0.2
END_SHARE = 0.5  # An end may also be off by this share of the true event's length.


class Timed(Protocol):
    @property
    def start(self) -> float: ...
    @property
    def end(self) -> float: ...
    @property
    def label(self) -> str: ...


Counts = tuple[int, int, int]  # Hits, answered, true.


class Alarms(NamedTuple):
    events: int
    found: int  # Of the events.
    false_alarms: int


def _are_touched(spans: Sequence[Timed], others: Sequence[Timed]) -> np.ndarray:
    """For each span, whether any of the others overlaps it."""
    begun = np.searchsorted(sorted(other.start for other in others), [span.end for span in spans], side="left")
    ended = np.searchsorted(sorted(other.end for other in others), [span.start for span in spans], side="right")
    return begun > ended


def _of_class(spans: Sequence[Timed], label: str) -> list[Timed]:
    return [span for span in spans if span.label == label]


def _alarms(truth: Sequence[Timed], answers: Sequence[Timed]) -> Alarms:
    strays = [span for span, is_touched in zip(answers, _are_touched(answers, truth)) if not is_touched]
    return Alarms(
        events=len(truth),
        found=int(_are_touched(truth, answers).sum()),
        false_alarms=sum(math.ceil(round(span.end - span.start, 6) / ALARM_SECONDS) for span in strays),
    )


def _total(counts: Iterable[Alarms]) -> Alarms:
    return Alarms._make(sum(column) for column in zip(Alarms(0, 0, 0), *counts))


def alarms_in(truth: Sequence[Timed], answers: Sequence[Timed]) -> Alarms:
    """Of one file, over all its classes."""
    labels = {span.label for span in (*truth, *answers)}
    return _total(_alarms(_of_class(truth, label), _of_class(answers, label)) for label in labels)


def recall_and_alarms(
    files: Sequence[tuple[Sequence[Timed], Sequence[Timed]]], classes: Sequence[str], hours: float
) -> dict[str, Any]:
    """An event is found if an answer of its class overlaps it. Without events, the recall is None."""

    def figures(counts: Alarms) -> dict[str, Any]:
        recall = counts.found / counts.events if counts.events else None
        return {"recall": recall, "false_alarms_per_hour": counts.false_alarms / hours, **counts._asdict()}

    by_class = {
        label: _total(_alarms(_of_class(truth, label), _of_class(answers, label)) for truth, answers in files)
        for label in classes
    }
    return {
        **figures(_total(by_class.values())),
        "hours": hours,
        "by_class": {label: figures(counts) for label, counts in by_class.items()},
    }


def _segments(spans: Iterable[Timed]) -> set[int]:
    return {
        number
        for span in spans
        for number in range(math.floor(span.start / SEGMENT_SECONDS), math.ceil(span.end / SEGMENT_SECONDS))
    }


def _by_segments(truth: Sequence[Timed], answers: Sequence[Timed]) -> Counts:
    true, answered = _segments(truth), _segments(answers)
    return len(true & answered), len(answered), len(true)


def _by_events(truth: Sequence[Timed], answers: Sequence[Timed]) -> Counts:
    """As many answers as can be are paired with a true event that starts and ends near them."""
    answers = sorted(answers, key=lambda span: span.start)
    starts = np.array([span.start for span in answers])
    true_rows, answer_rows = [], []
    for row, event in enumerate(truth):
        end_collar = max(COLLAR_SECONDS, END_SHARE * (event.end - event.start))
        near = np.searchsorted(starts, [event.start - 2 * COLLAR_SECONDS, event.start + 2 * COLLAR_SECONDS])
        for column in range(*near):
            answer = answers[column]
            if abs(answer.start - event.start) <= COLLAR_SECONDS and abs(answer.end - event.end) <= end_collar:
                true_rows.append(row)
                answer_rows.append(column)
    if not true_rows:
        return 0, len(answers), len(truth)
    fits = csr_array((np.ones(len(true_rows)), (true_rows, answer_rows)), shape=(len(truth), len(answers)))
    return int((maximum_bipartite_matching(fits) >= 0).sum()), len(answers), len(truth)


def summarise(files: Iterable[tuple[Sequence[Timed], Sequence[Timed]]]) -> dict[str, Any]:
    """Each file gives its true events and its answers. The overall figures pool all classes and files."""
    measures = {"segment_based": _by_segments, "event_based": _by_events}
    totals: dict[str, dict[str, np.ndarray]] = {name: defaultdict(lambda: np.zeros(3, int)) for name in measures}
    for truth, answers in files:
        for label in {span.label for span in (*truth, *answers)}:
            sides = [_of_class(truth, label), _of_class(answers, label)]
            for name, count in measures.items():
                totals[name][label] += count(*sides)
    return {
        name: {
            **rates(*sum(by_class.values(), np.zeros(3, int))),
            "by_class": {label: rates(*by_class[label]) for label in sorted(by_class)},
        }
        for name, by_class in totals.items()
    }
