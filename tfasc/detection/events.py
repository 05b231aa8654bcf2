"""From a file's steps to its detections."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

import numpy as np

from tfasc.detection import clocks
from tfasc.inference.predictions import Decider
from tfasc.inference.timelines import Span, Step, Steps
from tfasc.scoring.decisions import Decisions


class Detection(NamedTuple):
    """A row of detections.csv."""

    file: str  # Its path below the folder that was given.
    start: float  # In seconds, from the start of the file.
    end: float
    label: str
    confidence: float
    time: str | None  # Its start by the clock, in ISO 8601.


def _eventful(parts: Iterable[Steps], columns: list[int], thresholds: np.ndarray) -> Iterator[Step]:
    """The steps in which a class is heard, and their neighbours. The rest change no span, and are nearly all."""
    for part in parts:
        probabilities = part.probabilities[:, columns]
        is_heard = np.pad((probabilities >= thresholds).any(axis=1), 1, constant_values=True)
        edges = part.edges.tolist()
        for number in np.flatnonzero(is_heard[:-2] | is_heard[1:-1] | is_heard[2:]).tolist():
            yield Step(edges[number], edges[number + 1], probabilities[number])


def spans(
    parts: Iterable[Steps], classes: list[str], decisions: Decisions | None, thresholds: Mapping[str, float]
) -> list[Span]:
    """A model's timeline, for the classes that have a threshold here. `unknown` is no detection."""
    if not decisions:
        decider = Decider(classes, None)
        answers = decider.spans(step for part in parts for step in part.each())
        wanted = (span for span in answers if span.known and span.label in thresholds)
        return decider.merged(span for span in wanted if span.confidence >= thresholds[span.label])
    levels = list(thresholds.values())
    decider = Decider(list(thresholds), decisions._replace(thresholds=levels))
    columns = [number for number, name in enumerate(classes) if name in thresholds]
    return decider.merged(decider.spans(_eventful(parts, columns, np.array(levels))))


def detection(file: str, span: Span, began: datetime | None) -> Detection:
    start = round(span.start, 3)
    end = max(round(span.end, 3), round(start + 0.001, 3))  # A peak may only just touch its threshold.
    time = clocks.iso(began and clocks.later(began, start))
    return Detection(file, start, end, span.label, round(span.confidence, 4), time)
