"""One alert for each event in live audio, soon after it starts."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime

from tfasc.inference.model import Model
from tfasc.inference.predictions import Decider
from tfasc.inference.timelines import Span, Step

GATHER_SECONDS = 1.0  # An event's first step is barely over the threshold, so its alert waits for this much of it.
PAUSE_SECONDS = 3.0  # A class must be quiet for this long before it gives another alert.
CLOCK_STEPS = 200  # A sound card's clock drifts by seconds a day, so only the latest steps set the time.
UNREACHABLE = 2.0  # As a threshold.


class Clock:
    """The time of day, for audio that arrives while it is recorded."""

    def __init__(self) -> None:
        self._origins: deque[float] = deque(maxlen=CLOCK_STEPS)

    def following(self, steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            self._origins.append(time.time() - step.end)
            yield step

    def began(self) -> datetime:
        """Audio may come late, but never early. So the step that came soonest tells when the audio began."""
        now = datetime.now().astimezone()
        return datetime.fromtimestamp(min(self._origins), now.tzinfo)


def _wanted_spans(model: Model, steps: Iterable[Step], thresholds: Mapping[str, float]) -> Iterator[Span]:
    """A span for each step and each class in it that reaches its threshold here."""
    levels = {name: thresholds.get(name, UNREACHABLE) for name in model.classes}
    decisions = model.decisions._replace(thresholds=list(levels.values())) if model.decisions else None
    spans = Decider(model.classes, decisions).spans(steps)
    return (span for span in spans if span.known and span.confidence >= levels[span.label])


def watch(model: Model, steps: Iterable[Step], thresholds: Mapping[str, float], alert: Callable[[Span], None]) -> None:
    """Call `alert` with the beginning of each event, for the classes that have a threshold."""
    gathering: dict[str, Span] = {}
    last_heard: dict[str, float] = {}

    def alerting_between_steps() -> Iterator[Step]:
        for step in steps:
            yield step
            for event in sorted(gathering.values()):
                if event.start + GATHER_SECONDS <= step.end:
                    alert(gathering.pop(event.label))

    for span in _wanted_spans(model, alerting_between_steps(), thresholds):
        if event := gathering.get(span.label):
            gathering[span.label] = event._replace(end=span.end, confidence=max(event.confidence, span.confidence))
        elif span.label not in last_heard or span.start - last_heard[span.label] >= PAUSE_SECONDS:
            gathering[span.label] = span
        last_heard[span.label] = span.end
    for event in sorted(gathering.values()):
        alert(event)
