"""Scoring timelines against annotations, by the segment-based and event-based F1 of Mesaros et al. (2016)."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from tfasc.scoring.multilabel import rates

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
            sides = [[span for span in spans if span.label == label] for spans in (truth, answers)]
            for name, count in measures.items():
                totals[name][label] += count(*sides)
    return {
        name: {
            **rates(*sum(by_class.values(), np.zeros(3, int))),
            "by_class": {label: rates(*by_class[label]) for label in sorted(by_class)},
        }
        for name, by_class in totals.items()
    }
