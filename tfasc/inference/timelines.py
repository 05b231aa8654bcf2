"""From the probabilities at each step of a recording to spans of time."""

from collections.abc import Sequence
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


class Steps(NamedTuple):
    """One for each segment. A step is the time that lies nearer to its segment's middle than to any other's."""

    edges: np.ndarray  # [steps + 1], in seconds, from 0 to the end of the recording.
    probabilities: np.ndarray  # [steps, classes], smoothed.
    novelty: np.ndarray | None = None


def step_edges(ends: np.ndarray, length: float, hop: float, duration: float) -> np.ndarray:
    """From the segments' ends. The last segment may be out of step, and stands for what the others leave."""
    return np.concatenate([[0.0], ends[:-1] - (length - hop) / 2, [duration]])


def merged(spans: Sequence[Span]) -> list[Span]:
    """With equal neighbours joined, and their confidence averaged over time."""
    joined: list[Span] = []
    for span in spans:
        if joined and (joined[-1].label, joined[-1].known) == (span.label, span.known):
            earlier = joined.pop()
            earlier_share = (earlier.end - earlier.start) / (span.end - earlier.start)
            confidence = span.confidence + (earlier.confidence - span.confidence) * earlier_share
            span = span._replace(start=earlier.start, confidence=confidence)
        joined.append(span)
    return joined


def above(steps: Steps, classes: Sequence[str], thresholds: Sequence[float], interpolate: bool) -> list[Span]:
    """Where each class reaches its threshold, in order of time. The spans of different classes may overlap.

    With `interpolate`, a span starts and ends where a straight line between two steps crosses the threshold.
    """
    count = len(steps.probabilities)
    middles = (steps.edges[:-1] + steps.edges[1:]) / 2
    if count > 2:  # The first step is longer than a hop, so its segment's middle is not its own.
        middles[0] = 2 * steps.edges[1] - middles[1]
    spans = []
    for label, values, threshold in zip(classes, steps.probabilities.T, thresholds):
        changes = np.flatnonzero(np.diff(values >= threshold, prepend=False, append=False))
        times = steps.edges[changes]
        inside = (changes > 0) & (changes < count) & interpolate
        after = changes[inside]
        share = (threshold - values[after - 1]) / (values[after] - values[after - 1])
        times[inside] = middles[after - 1] + share * (middles[after] - middles[after - 1])
        for (first, last), (start, end) in zip(changes.reshape(-1, 2), times.reshape(-1, 2).tolist()):
            if end > start:
                spans.append(Span(start, end, label, float(values[first:last].mean())))
    return sorted(spans)
