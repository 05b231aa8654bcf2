"""Predicting with a deployed system, wherever it runs."""

import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfasc import audio
from tfasc.config import loading
from tfasc.config.features import AudioFormat
from tfasc.errors import UserError
from tfasc.inference.inputs import INFO_INPUTS, Arrays, Call, SegmentInputs
from tfasc.scoring.posteriors import mean_by_recording
from tfasc.scoring.targets import Targets
from tfasc.scoring.unknown import UNKNOWN, is_known

BATCH_SEGMENTS, BATCH_SAMPLES = 32, 4_000_000
File = str | os.PathLike[str]
Sound = File | np.ndarray
Segments = Iterator[tuple[int, np.ndarray]]  # Of one sound, as `audio.segments` gives them.
SCORES = ("probabilities", "novelty", "embedding")  # The outputs that are averaged over a recording.


@dataclass(frozen=True)
class Prediction:
    file: str | None
    label: str | None = None
    confidence: float = 0.0
    probabilities: dict[str, float] = field(default_factory=dict)
    error: str | None = None  # Why one file among many has no label.
    known: bool = True  # If not, the label is `unknown`. That tells it from a class of that name.
    novelty: float | None = None  # Over 0 for a sound unlike the training audio; None if the model cannot tell.


class Span(NamedTuple):
    start: float
    end: float
    label: str
    confidence: float

    @property
    def known(self) -> bool:
        """Beside the four fields, so that a span unpacks into those."""
        return not isinstance(self, _UnknownSpan)


class _UnknownSpan(Span):
    pass


@dataclass
class _Segment:
    """A segment on its way through the model, or the error that ended its sound."""

    sound: int
    end: int = 0
    samples: np.ndarray | None = None
    outputs: Arrays = field(default_factory=dict)
    error: UserError | None = None


def expand(paths: Iterable[File]) -> list[str]:
    """The files as given, with each folder replaced by the audio below it."""
    files = []
    for path in [os.fspath(path) for path in paths]:
        if not os.path.isdir(path):
            files.append(path)
        elif below := audio.find(Path(path)):
            files += map(str, below)
        else:
            raise UserError(f"{path} holds no audio files.")
    return files


def _several(source: Any) -> list[Sound] | None:
    """The sounds of a folder or a list. None for one file or array, or for a list of samples."""
    if isinstance(source, str | os.PathLike):
        return list(expand([source])) if os.path.isdir(source) else None
    if not isinstance(source, list | tuple):
        return None
    if source and isinstance(source[0], int | float | np.number | list):
        return None
    sounds: list[Sound] = []
    for item in source:
        sounds += [item] if isinstance(item, np.ndarray) else expand([item])
    return sounds


def _one(source: Any) -> Sound:
    return source if isinstance(source, str | os.PathLike) else np.asarray(source)


def _numbered(sounds: Iterable[Segments]) -> Iterator[_Segment]:
    for number, segments in enumerate(sounds):
        try:
            for end, samples in segments:
                yield _Segment(sound=number, end=end, samples=samples)
        except UserError as error:
            yield _Segment(sound=number, error=error)


def _mean_outputs(segments: list[_Segment]) -> Arrays:
    """Over one sound's segments."""
    one_recording = np.zeros(len(segments), int)
    return {
        name: mean_by_recording(np.array([segment.outputs[name] for segment in segments]), one_recording)[0]
        for name in segments[0].outputs
    }


def _merged(first: Span, second: Span) -> Span:
    first_share = (first.end - first.start) / (second.end - first.start)
    confidence = second.confidence + (first.confidence - second.confidence) * first_share
    return second._replace(start=first.start, confidence=confidence)


class Model:
    """What `tfasc.load` gives. It has `classes`, a `sample_rate` and `segment_samples`."""

    def __init__(self, call: Call, folder: Path | None = None) -> None:
        self._call = call
        self.folder = folder
        info = call("info", INFO_INPUTS)
        self.classes: list[str] = [name.decode() for name in info["classes"][0]]
        self.sample_rate = int(info["sample_rate"][0])
        self.segment_samples = int(info["segment_samples"][0])
        given = {name: loading.features(settings) for name, settings in json.loads(info["client_features"][0]).items()}
        levelled = "levelled" in info and bool(info["levelled"][0])
        self._inputs = SegmentInputs(given, AudioFormat(self.sample_rate, self.segment_samples, levelled))
        self._embeds = "format" in info

    def _blocks(self, sound: Sound, sample_rate: int | None) -> Iterator[np.ndarray]:
        if isinstance(sound, np.ndarray):
            return audio.array_blocks(sound, sample_rate, self.sample_rate)
        return audio.file_blocks(Path(sound), self.sample_rate)

    def _cut(self, sound: Sound, sample_rate: int | None) -> Segments:
        yield from audio.segments(self._blocks(sound, sample_rate), self.segment_samples)

    def _scored(self, sounds: Iterable[Segments], signature: str = "serving_default") -> Iterator[_Segment]:
        """Every segment with its outputs, in order. Batches span sounds, and only one is in memory."""
        segments = _numbered(sounds)
        size = min(max(BATCH_SAMPLES // self.segment_samples, 1), BATCH_SEGMENTS)
        while batch := list(itertools.islice(segments, size)):
            waveforms = [segment.samples for segment in batch if segment.samples is not None]
            outputs = self._call(signature, self._inputs(waveforms)) if waveforms else {}
            for row, segment in enumerate(segment for segment in batch if not segment.error):
                segment.outputs = {name: outputs[name][row] for name in SCORES if name in outputs}
                segment.samples = None
            yield from batch

    def _by_sound(self, sounds: Iterable[Segments], signature: str = "serving_default") -> Iterator[list[_Segment]]:
        for _, segments in itertools.groupby(self._scored(sounds, signature), key=lambda segment: segment.sound):
            yield list(segments)

    def _prediction(self, segments: list[_Segment], min_confidence: float, unknown: bool) -> Prediction:
        if not 0 <= min_confidence <= 1:
            raise UserError(f"The minimum confidence is {min_confidence:g}. It is a probability, from 0 to 1.")
        if segments[-1].error:
            return Prediction(file=None, error=str(segments[-1].error))
        outputs = _mean_outputs(segments)
        probabilities = outputs["probabilities"]
        confidence = float(Targets.confidence(probabilities))
        novelty = float(outputs["novelty"]) if "novelty" in outputs else None
        is_novel = unknown and novelty is not None and not is_known(novelty)
        known = confidence >= min_confidence and not is_novel
        return Prediction(
            file=None,
            label=self.classes[Targets.decide(probabilities)] if known else UNKNOWN,
            confidence=confidence,
            probabilities=dict(zip(self.classes, probabilities.tolist())),
            known=known,
            novelty=novelty,
        )

    def predict_segments(
        self, sounds: Iterable[Segments], min_confidence: float = 0.0, unknown: bool = True
    ) -> Iterator[Prediction]:
        """A prediction for each sound, which is already cut into segments at the model's rate."""
        return (self._prediction(segments, min_confidence, unknown) for segments in self._by_sound(sounds))

    def predict_each(
        self,
        sources: Sequence[Sound],
        sample_rate: int | None = None,
        min_confidence: float = 0.0,
        unknown: bool = True,
    ) -> Iterator[Prediction]:
        """A prediction for each file or array, as it becomes ready. One that cannot be read has its `error` set."""
        sounds = (self._cut(source, sample_rate) for source in sources)
        for source, prediction in zip(sources, self.predict_segments(sounds, min_confidence, unknown)):
            yield prediction if isinstance(source, np.ndarray) else replace(prediction, file=os.fspath(source))

    def predict(
        self, source: Any, sample_rate: int | None = None, min_confidence: float = 0.0, unknown: bool = True
    ) -> Any:
        """Classify a sound, or several.

        Args:
            source: A file, or an array as [samples] or [samples, channels]. Or a folder, or a list of any of these.
            sample_rate: Of arrays.
            min_confidence: Below this probability, the label is `unknown`.
            unknown: Whether a sound unlike the training audio is answered `unknown`, if the model can tell.

        Returns:
            A Prediction, with `label`, `confidence`, `probabilities`, `known` and `novelty`. For a folder or a list,
            a list of them, in which a file that cannot be read has its `error` set.

        >>> model.predict("street.wav").label
        'bus'
        """
        if (sounds := _several(source)) is not None:
            return list(self.predict_each(sounds, sample_rate, min_confidence, unknown))
        (prediction,) = self.predict_each([_one(source)], sample_rate, min_confidence, unknown)
        if prediction.error:
            raise UserError(prediction.error)
        return prediction

    def embed(self, source: Any, sample_rate: int | None = None) -> np.ndarray:
        """Where a sound lies among the model's features, for search and plots. Alike sounds lie close together.

        The arguments are those of `predict`.

        Returns:
            [dims]: each member's standardised features, averaged over time. For a folder or a list, [sounds, dims].

        >>> np.linalg.norm(model.embed("street.wav") - model.embed("recordings/"), axis=1).argmin()
        17
        """
        if not self._embeds:
            raise UserError("This model is of format 1, which gives no embeddings. Train it again.")
        several = _several(source)
        sounds = [_one(source)] if several is None else several
        embeddings = []
        for segments in self._by_sound((self._cut(sound, sample_rate) for sound in sounds), "embed"):
            if segments[-1].error:
                raise segments[-1].error
            embeddings.append(_mean_outputs(segments)["embedding"])
        return np.array(embeddings[0] if several is None else embeddings, np.float32)

    def timeline(
        self,
        source: Sound,
        sample_rate: int | None = None,
        min_confidence: float = 0.0,
        on_progress: Callable[[float], None] | None = None,
        unknown: bool = True,
    ) -> list[Span]:
        """What is heard when, a segment at a time, with equal neighbours merged.

        The arguments are those of `predict`, for one sound. `on_progress` is told the seconds done.
        A span also has `known`, as a prediction has.

        >>> model.timeline("walk.flac")[0]
        Span(start=0.0, end=30.0, label='park', confidence=0.93)
        """
        spans: list[Span] = []
        samples_heard = 0

        def counted() -> Iterator[np.ndarray]:
            nonlocal samples_heard
            for block in self._blocks(source, sample_rate):
                samples_heard += len(block)
                yield block

        for segment in self._scored([audio.segments(counted(), self.segment_samples)]):
            if segment.error:
                raise segment.error
            answer = self._prediction([segment], min_confidence, unknown)
            start = spans[-1].end if spans else 0.0
            kind = Span if answer.known else _UnknownSpan
            span = kind(start, segment.end / self.sample_rate, str(answer.label), answer.confidence)
            if spans and (spans[-1].label, spans[-1].known) == (span.label, span.known):
                span = _merged(spans.pop(), span)
            spans.append(span)
            if on_progress:
                on_progress(span.end)
        spans[-1] = spans[-1]._replace(end=samples_heard / self.sample_rate)  # A short remainder has no segment.
        return spans
