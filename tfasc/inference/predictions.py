"""From probabilities to answers, and those as JSON."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfasc.errors import UserError
from tfasc.inference import timelines
from tfasc.inference.timelines import Span, Step, UnknownSpan
from tfasc.scoring.decisions import JOINER, Decisions
from tfasc.scoring.targets import OneLabel
from tfasc.scoring.unknown import UNKNOWN, is_known


@dataclass(frozen=True)
class Prediction:
    file: str | None
    label: str | None = None
    confidence: float = 0.0
    probabilities: dict[str, float] = field(default_factory=dict)
    error: str | None = None  # Why one file among many has no label.
    known: bool = True  # If not, the label is `unknown`. That tells it from a class of that name.
    novelty: float | None = None  # Over 0 for a sound unlike the training audio; None if the model cannot tell.
    labels: tuple[str, ...] = ()  # The classes that are heard. With several, `label` joins them, or is empty.


@dataclass(frozen=True)
class Decider:
    """A model's rule for its labels, with a caller's options."""

    classes: list[str]
    decisions: Decisions | None
    min_confidence: float
    unknown: bool

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise UserError(f"The minimum confidence is {self.min_confidence:g}. It is a probability, from 0 to 1.")

    def _thresholds(self) -> np.ndarray:
        assert self.decisions
        return np.maximum(self.decisions.thresholds, self.min_confidence)

    def prediction(self, probabilities: np.ndarray, novelty: float | None) -> Prediction:
        confidence = float(probabilities.max())
        by_class = dict(zip(self.classes, probabilities.tolist()))
        if self.decisions:
            labels = tuple(itertools.compress(self.classes, probabilities >= self._thresholds()))
            return Prediction(None, JOINER.join(labels), confidence, by_class, labels=labels)
        is_novel = self.unknown and novelty is not None and not is_known(novelty)
        if is_novel or confidence < self.min_confidence:
            return Prediction(None, UNKNOWN, confidence, by_class, known=False, novelty=novelty)
        label = self.classes[OneLabel.decide(probabilities)]
        return Prediction(None, label, confidence, by_class, novelty=novelty, labels=(label,))

    def _span(self, step: Step) -> Span:
        answer = self.prediction(step.probabilities, step.novelty)
        kind = Span if answer.known else UnknownSpan
        return kind(step.start, step.end, str(answer.label), answer.confidence)

    def spans(self, steps: Iterable[Step]) -> Iterator[Span]:
        """A span for each label of each step, as the steps come."""
        if not self.decisions:
            return map(self._span, steps)
        finds_events = bool(self.decisions.hop_seconds)
        return timelines.above(steps, self.classes, self._thresholds(), interpolate=finds_events)


def prediction_json(prediction: Prediction, several_labels: bool) -> dict[str, Any]:
    answer: dict[str, Any] = {"file": prediction.file, "label": prediction.label, "known": prediction.known}
    if several_labels:
        answer["labels"] = prediction.labels
    if prediction.novelty is not None:
        answer["novelty"] = prediction.novelty
    return {**answer, "probabilities": prediction.probabilities}


def span_json(span: Span) -> dict[str, Any]:
    return {**span._asdict(), "known": span.known}


def step_json(step: Step, classes: list[str]) -> dict[str, Any]:
    return {"start": step.start, "end": step.end, "probabilities": dict(zip(classes, step.probabilities.tolist()))}
