"""A model's answer: decided once, for NumPy and for a SavedModel's graph alike, with its warnings and its JSON."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tfasc.errors import UserError
from tfasc.inference import timelines
from tfasc.inference.timelines import Span, Step, Warnings
from tfasc.scoring.decisions import JOINER, Decisions
from tfasc.scoring.unknown import UNKNOWN, is_known

# Of a model's sample rate and of its segment. Below these, accuracy on scenes falls by several points.
LOW_RATE_SHARE, SHORT_SHARE = 0.6, 0.5
ADVICE = "Expect more mistakes and `unknown` answers than training printed, or train with --set"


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
    warnings: Warnings = field(default_factory=dict)


def audio_warnings(seconds: float, source_rate: int | None, segment_seconds: float, rate: int) -> Warnings:
    """Of a sound that gives a model much less to hear than it was tested on."""
    warnings = {}
    if source_rate and source_rate < LOW_RATE_SHARE * rate:
        problem = f"The audio is sampled far below the model's {rate:,} Hz."
        warnings["low_rate"] = f"{problem} {ADVICE} sample_rate={source_rate}."
    if seconds < SHORT_SHARE * segment_seconds:
        problem = f"The audio is under half as long as the model's segments of {segment_seconds:.3g} s."
        warnings["too_short"] = f"{problem} {ADVICE} segment_seconds=SECONDS."
    return warnings


def by_warning(warnings_by_file: Mapping[str, Warnings]) -> Iterator[str]:
    """Each warning once, however many files have it."""
    files_by_warning = defaultdict(list)
    for file, warnings in warnings_by_file.items():
        for warning in warnings.values():
            files_by_warning[warning].append(file)
    for warning, files in files_by_warning.items():
        subject = files[0] if len(files) == 1 else f"{len(files):,} files, such as {files[0]}"
        yield f"{subject}: {warning}"


class ArrayLibrary(NamedTuple):
    """NumPy or TensorFlow, as far as deciding needs them."""

    module: Any  # For the functions that both name alike.
    max: Callable[..., Any]
    text: Callable[[Any], Any]  # Strings as an array.
    joined: Callable[[list[str], Any], Any]  # Names, and which each row has -> a string for each row.


def _joined(names: list[str], present: np.ndarray) -> np.ndarray:
    return np.array([JOINER.join(itertools.compress(names, row)) for row in present], object)


NUMPY = ArrayLibrary(np, np.max, lambda strings: np.array(strings, object), _joined)


@dataclass(frozen=True)
class Decider:
    """A model's rule for its labels, with a caller's options."""

    classes: list[str]
    decisions: Decisions | None
    min_confidence: float = 0.0
    unknown: bool = True

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise UserError(f"The minimum confidence is {self.min_confidence:g}. It is a probability, from 0 to 1.")

    def _thresholds(self) -> np.ndarray:
        assert self.decisions
        return np.maximum(self.decisions.thresholds, self.min_confidence)

    def _known_and_present(self, scores: dict[str, Any], library: ArrayLibrary) -> tuple[Any, Any]:
        """[batch] and [batch, classes]"""
        xp, probabilities = library.module, scores["probabilities"]
        if self.decisions:
            return xp.ones_like(probabilities[:, 0], bool), probabilities >= self._thresholds()
        known = library.max(probabilities, axis=1) >= self.min_confidence
        if self.unknown and "novelty" in scores:
            known &= is_known(scores["novelty"])
        is_likeliest = xp.argmax(probabilities, axis=1)[:, None] == np.arange(len(self.classes))
        return known, is_likeliest & known[:, None]

    def outputs(self, scores: dict[str, Any], library: ArrayLibrary = NUMPY) -> dict[str, Any]:
        """What the signature `serving_default` gives, from scores with a row for each sound."""
        xp, probabilities = library.module, scores["probabilities"]
        known, present = self._known_and_present(scores, library)
        outputs = {
            "label": xp.where(known, library.joined(self.classes, present), library.text(UNKNOWN)),
            "probabilities": probabilities,
            "classes": xp.broadcast_to(library.text(self.classes), xp.shape(probabilities)),
            "known": known,
        }
        if self.decisions:
            outputs["present"] = present
        elif "novelty" in scores:
            outputs["novelty"] = scores["novelty"]
        return outputs

    def prediction(self, probabilities: np.ndarray, novelty: float | None) -> Prediction:
        """The same, for one sound."""
        scores = {"probabilities": probabilities[None]}
        if novelty is not None:
            scores["novelty"] = np.array([novelty])
        row = {name: values.tolist()[0] for name, values in self.outputs(scores).items()}
        labels = [row["label"]] if row["known"] else []
        return Prediction(
            file=None,
            label=row["label"],
            confidence=max(row["probabilities"]),
            probabilities=dict(zip(self.classes, row["probabilities"])),
            known=row["known"],
            novelty=row.get("novelty"),
            labels=tuple(itertools.compress(self.classes, row["present"]) if self.decisions else labels),
        )

    def _span(self, step: Step) -> Span:
        answer = self.prediction(step.probabilities, step.novelty)
        confidence = answer.confidence if answer.known else 0.0  # The best probability is of a rejected class.
        return Span(step.start, step.end, str(answer.label), confidence, known=answer.known, warnings=step.warnings)

    def spans(self, steps: Iterable[Step]) -> Iterator[Span]:
        """A span for each label of each step, as the steps come."""
        if not self.decisions:
            return map(self._span, steps)
        finds_events = bool(self.decisions.hop_seconds)
        return timelines.above(steps, self.classes, self._thresholds(), interpolate=finds_events)

    def merged(self, spans: Iterable[Span]) -> list[Span]:
        """Those of one label that touch, joined as the model's rule has it."""
        return timelines.merged(spans, by_peak=bool(self.decisions and self.decisions.by_peak))


def _warned(answer: dict[str, Any], warnings: Warnings) -> dict[str, Any]:
    return {**answer, "warnings": warnings} if warnings else answer


def prediction_json(prediction: Prediction, several_labels: bool) -> dict[str, Any]:
    answer: dict[str, Any] = {"file": prediction.file, "label": prediction.label, "known": prediction.known}
    if several_labels:
        answer["labels"] = prediction.labels
    if prediction.novelty is not None:
        answer["novelty"] = prediction.novelty
    return _warned({**answer, "probabilities": prediction.probabilities}, prediction.warnings)


def span_json(span: Span) -> dict[str, Any]:
    return _warned({**span._asdict(), "known": span.known}, span.warnings)


def step_json(step: Step, classes: list[str]) -> dict[str, Any]:
    probabilities = dict(zip(classes, step.probabilities.tolist()))
    return _warned({"start": step.start, "end": step.end, "probabilities": probabilities}, step.warnings)
