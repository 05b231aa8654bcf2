"""From scored segments to steps in time, and from those to spans. A file is a stream that ends."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfasc.inference.inputs import Arrays
from tfasc.scoring.decisions import smoothed

Warnings = Mapping[str, str]  # A sentence for the user, under a name for programs.
NO_WARNINGS: Warnings = {}


class _SpanFields(NamedTuple):
    start: float
    end: float
    label: str
    confidence: float


class Span(_SpanFields):
    """It unpacks into four fields. Beside those it has `known` and `warnings`, as a prediction has."""

    known = True
    warnings: Warnings

    def __new__(cls, *fields: Any, known: bool = True, warnings: Warnings | None = None, **named: Any) -> "Span":
        span = super().__new__(cls, *fields, **named)
        span.known = known
        span.warnings = warnings or {}
        return span

    def _replace(self, **changes: Any) -> "Span":
        return Span(**{**self._asdict(), **vars(self), **changes})


class Step(NamedTuple):
    """A stretch of time with one set of probabilities."""

    start: float
    end: float
    probabilities: np.ndarray  # [classes], smoothed.
    novelty: float | None = None
    warnings: Warnings = NO_WARNINGS


class Steps(NamedTuple):
    """Consecutive steps."""

    edges: np.ndarray  # [steps + 1], in seconds.
    probabilities: np.ndarray  # [steps, classes]
    novelty: np.ndarray | None = None  # [steps]
    warnings: Warnings = NO_WARNINGS

    def each(self) -> Iterator[Step]:
        for number, (start, end) in enumerate(itertools.pairwise(self.edges.tolist())):
            novelty = None if self.novelty is None else float(self.novelty[number])
            yield Step(start, end, self.probabilities[number], novelty, self.warnings)

    def between(self, first: int, stop: int) -> "Steps":
        novelty = None if self.novelty is None else self.novelty[first:stop]
        return Steps(self.edges[first : stop + 1], self.probabilities[first:stop], novelty)

    def smoothed(self, weights: np.ndarray) -> "Steps":
        return self._replace(probabilities=smoothed(self.probabilities, weights))


def joined(parts: Sequence[Steps]) -> Steps:
    """Each part starts where the one before it ended."""
    novelties = [part.novelty for part in parts if part.novelty is not None]
    return Steps(
        edges=np.concatenate([parts[0].edges[:1], *(part.edges[1:] for part in parts)]),
        probabilities=np.concatenate([part.probabilities for part in parts]),
        novelty=np.concatenate(novelties) if novelties else None,
    )


def step_places(ends: np.ndarray, length: int, hop: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Here segments become steps: from their ends, which of their steps count, and the edges of those in samples.

    A segment stands for the time that is nearer to its middle than to any other's. The last may be out of step, or
    be a short sound that was repeated to fill it. Then only its steps that hold new audio count.
    """
    step = hop / steps
    numbers = np.arange(steps)
    is_short = (ends < length)[:, None]
    new_samples = ((ends - length - 1) % hop + 1)[:, None]
    new_steps = np.maximum(np.floor(new_samples / step + 0.5), 1)
    is_step = np.where(is_short, numbers * step < ends[:, None], numbers >= steps - new_steps)
    step_ends = np.maximum(ends, length)[:, None] - (length - hop) / 2 - (steps - 1 - numbers) * step
    return is_step.ravel(), np.append(0.0, np.minimum(step_ends, ends[:, None])[is_step])


def from_segments(ends: np.ndarray, scores: Arrays, length: int, hop: int, rate: int) -> Steps:
    """All lengths are in samples."""
    by_step = scores["steps"] if "steps" in scores else scores["probabilities"][:, None]
    is_step, edges = step_places(ends, length, hop, steps=by_step.shape[1])
    return Steps(edges / rate, by_step.reshape(len(is_step), -1)[is_step], scores.get("novelty"))


def settled(
    arriving: Iterator[Steps], weights: np.ndarray, holds_last: bool, duration: Callable[[], float]
) -> Iterator[Steps]:
    """The steps, smoothed, as soon as the later ones that smooth them have come. `duration` is asked at the end.

    The last step runs to the end of the sound. If it has been given by then, which `holds_last` prevents, the scrap of
    audio after it is one more step, with the same answer.
    """
    reach = len(weights) // 2
    awaited = max(reach, 1) if holds_last else reach
    held: list[Steps] = []
    given = 0  # Of the held steps. They are kept to smooth the next.
    for part in arriving:
        recent = joined([*held, part])
        count = len(recent.probabilities)
        ready = max(count - awaited, given)
        if ready > given:
            yield recent.smoothed(weights).between(given, ready)
        dropped = max(ready - reach - 1, 0)
        held = [recent.between(dropped, count)]
        given = ready - dropped
    (recent,) = held
    count = len(recent.probabilities)
    rest = recent.smoothed(weights).between(min(given, count - 1), count)
    start = recent.edges[given]
    if start < duration():
        yield rest._replace(edges=np.array([start, *rest.edges[1:-1], duration()]))


def merged(spans: Iterable[Span], by_peak: bool = False) -> list[Span]:
    """In order of time. Spans of one label that touch are joined, with their mean confidence or their highest."""
    ended: list[Span] = []
    latest: dict[tuple[str, bool], Span] = {}
    for span in spans:
        earlier = latest.get((span.label, span.known))
        if earlier and earlier.end == span.start:
            earlier_share = (earlier.end - earlier.start) / (span.end - earlier.start)
            mean = span.confidence + (earlier.confidence - span.confidence) * earlier_share
            confidence = max(span.confidence, earlier.confidence) if by_peak else mean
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
            start, end, confidence = float(starts[number]), float(ends[number]), float(step.probabilities[number])
            yield Span(start, end, classes[number], confidence, warnings=step.warnings)
        starts = ends
