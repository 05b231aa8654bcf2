"""From the probabilities at each step of a recording to spans of time."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np


class Span(NamedTuple):
    start: float
    end: float
    label: str
    confidence: float

    @property
    def known(self) -> bool:
        """Beside the four fields, so that a span unpacks into those."""
        return not isinstance(self, UnknownSpan)


class UnknownSpan(Span):
    pass


class Step(NamedTuple):
    """The time that lies nearer to one segment's middle than to any other's."""

    start: float
    end: float
    probabilities: np.ndarray  # [classes], smoothed.
    novelty: float | None = None


class Steps(NamedTuple):
    """All the steps of a recording."""

    edges: np.ndarray  # [steps + 1], in seconds, from 0 to the end of the recording.
    probabilities: np.ndarray  # [steps, classes], smoothed.
    novelty: np.ndarray | None = None

    def each(self) -> Iterator[Step]:
        for number, (start, end) in enumerate(itertools.pairwise(self.edges.tolist())):
            novelty = None if self.novelty is None else float(self.novelty[number])
            yield Step(start, end, self.probabilities[number], novelty)


def step_edges(ends: np.ndarray, length: float, hop: float, duration: float) -> np.ndarray:
    """From the segments' ends. The last segment may be out of step, and stands for what the others leave."""
    return np.concatenate([[0.0], ends[:-1] - (length - hop) / 2, [duration]])


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order of time. Spans of one label that touch are joined, and their confidence is averaged over time."""
    ended: list[Span] = []
    latest: dict[tuple[str, bool], Span] = {}
    for span in spans:
        earlier = latest.get((span.label, span.known))
        if earlier and earlier.end == span.start:
            earlier_share = (earlier.end - earlier.start) / (span.end - earlier.start)
            confidence = span.confidence + (earlier.confidence - span.confidence) * earlier_share
            span = span._replace(start=earlier.start, confidence=confidence)
        elif earlier:
            ended.append(earlier)
        latest[span.label, span.known] = span
    return sorted([*ended, *latest.values()])


def _crossings(before: Step, after: Step, thresholds: np.ndarray) -> np.ndarray:
    """[classes]: when a straight line between two steps crosses each threshold. If it does not, their common edge."""
    after_middle = (after.start + after.end) / 2
    before_middle = (before.start + before.end) / 2
    if before.start == 0:  # The first step is longer than a hop, so its segment's middle is not its own.
        before_middle = max(before_middle, 2 * before.end - after_middle)
    crosses = (before.probabilities >= thresholds) != (after.probabilities >= thresholds)
    change = np.where(crosses, after.probabilities - before.probabilities, 1)
    share = (thresholds - before.probabilities) / change
    return np.where(crosses, before_middle + share * (after_middle - before_middle), before.end)


def above(steps: Iterable[Step], classes: Sequence[str], thresholds: np.ndarray, interpolate: bool) -> Iterator[Span]:
    """A span for each class that reaches its threshold in each step.

    With `interpolate`, a class starts and ends where a straight line between two steps crosses its threshold. A
    step's spans then wait for the next step.
    """
    starts = np.zeros(len(classes))
    with_next = itertools.pairwise(itertools.chain(steps, [None])) if interpolate else ((step, None) for step in steps)
    for step, following in with_next:
        assert step
        ends = _crossings(step, following, thresholds) if following else np.full(len(classes), step.end)
        for number in np.flatnonzero((step.probabilities >= thresholds) & (ends > starts)).tolist():
            yield Span(float(starts[number]), float(ends[number]), classes[number], float(step.probabilities[number]))
        starts = ends
