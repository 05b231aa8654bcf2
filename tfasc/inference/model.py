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
from tfasc.errors import UserError
from tfasc.inference.inputs import INFO_INPUTS, Arrays, Call, SegmentInputs
from tfasc.scoring.posteriors import mean_by_recording
from tfasc.scoring.targets import Targets

UNKNOWN = "unknown"
BATCH_SEGMENTS, BATCH_SAMPLES = 32, 4_000_000
File = str | os.PathLike[str]
Sound = File | np.ndarray


@dataclass(frozen=True)
class Prediction:
    file: str | None
    label: str | None = None
    confidence: float = 0.0
    probabilities: dict[str, float] = field(default_factory=dict)
    error: str | None = None  # Why one file among many has no label.


class Span(NamedTuple):
    start: float
    end: float
    label: str
    confidence: float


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
        self._inputs = SegmentInputs(given, self.sample_rate)

    def _blocks(self, sound: Sound, sample_rate: int | None) -> Iterator[np.ndarray]:
        if isinstance(sound, np.ndarray):
            return audio.array_blocks(sound, sample_rate, self.sample_rate)
        return audio.file_blocks(Path(sound), self.sample_rate)

    def _segments(self, sounds: Iterable[Iterator[np.ndarray]]) -> Iterator[_Segment]:
        for number, blocks in enumerate(sounds):
            try:
                for end, samples in audio.segments(blocks, self.segment_samples):
                    yield _Segment(sound=number, end=end, samples=samples)
            except UserError as error:
                yield _Segment(sound=number, error=error)

    def _scored(self, sounds: Iterable[Iterator[np.ndarray]]) -> Iterator[_Segment]:
        """Every segment with its outputs, in order. Batches span sounds, and only one is in memory."""
        segments = self._segments(sounds)
        size = min(max(BATCH_SAMPLES // self.segment_samples, 1), BATCH_SEGMENTS)
        while batch := list(itertools.islice(segments, size)):
            waveforms = [segment.samples for segment in batch if segment.samples is not None]
            outputs = self._call("serving_default", self._inputs(waveforms)) if waveforms else {}
            for row, segment in enumerate(segment for segment in batch if not segment.error):
                segment.outputs = {"probabilities": outputs["probabilities"][row]}
                segment.samples = None
            yield from batch

    def _prediction(self, segments: list[_Segment], min_confidence: float, file: str | None = None) -> Prediction:
        """From the mean over one sound's segments."""
        if not 0 <= min_confidence <= 1:
            raise UserError(f"The minimum confidence is {min_confidence:g}. It is a probability, from 0 to 1.")
        if segments[-1].error:
            return Prediction(file, error=str(segments[-1].error))
        by_segment = np.array([segment.outputs["probabilities"] for segment in segments])
        (probabilities,) = mean_by_recording(by_segment, np.zeros(len(segments), int))
        confidence = float(Targets.confidence(probabilities))
        label = self.classes[Targets.decide(probabilities)] if confidence >= min_confidence else UNKNOWN
        return Prediction(file, label, confidence, dict(zip(self.classes, probabilities.tolist())))

    def predict_blocks(
        self, sounds: Iterable[Iterator[np.ndarray]], min_confidence: float = 0.0
    ) -> Iterator[Prediction]:
        """A prediction for each sound, which is given as mono blocks at the model's rate."""
        for _, segments in itertools.groupby(self._scored(sounds), key=lambda segment: segment.sound):
            yield self._prediction(list(segments), min_confidence)

    def predict_each(
        self, sources: Sequence[Sound], sample_rate: int | None = None, min_confidence: float = 0.0
    ) -> Iterator[Prediction]:
        """A prediction for each file or array, as it becomes ready. One that cannot be read has its `error` set."""
        sounds = (self._blocks(source, sample_rate) for source in sources)
        for source, prediction in zip(sources, self.predict_blocks(sounds, min_confidence)):
            yield prediction if isinstance(source, np.ndarray) else replace(prediction, file=os.fspath(source))

    def predict(self, source: Any, sample_rate: int | None = None, min_confidence: float = 0.0) -> Any:
        """Classify a sound, or several.

        Args:
            source: A file, or an array as [samples] or [samples, channels]. Or a folder, or a list of any of these.
            sample_rate: Of arrays.
            min_confidence: Below this probability, the label is `unknown`.

        Returns:
            A Prediction, with `label`, `confidence` and `probabilities`. For a folder or a list, a list of them, in
            which a file that cannot be read has its `error` set.

        >>> model.predict("street.wav").label
        'bus'
        """
        if (sounds := _several(source)) is not None:
            return list(self.predict_each(sounds, sample_rate, min_confidence))
        sound = source if isinstance(source, str | os.PathLike) else np.asarray(source)
        (prediction,) = self.predict_each([sound], sample_rate, min_confidence)
        if prediction.error:
            raise UserError(prediction.error)
        return prediction

    def timeline(
        self,
        source: Sound,
        sample_rate: int | None = None,
        min_confidence: float = 0.0,
        on_progress: Callable[[float], None] | None = None,
    ) -> list[Span]:
        """What is heard when, a segment at a time, with equal neighbours merged.

        The arguments are those of `predict`, for one sound. `on_progress` is told the seconds done.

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

        for segment in self._scored([counted()]):
            if segment.error:
                raise segment.error
            answer = self._prediction([segment], min_confidence)
            start = spans[-1].end if spans else 0.0
            span = Span(start, segment.end / self.sample_rate, str(answer.label), answer.confidence)
            if spans and spans[-1].label == span.label:
                span = _merged(spans.pop(), span)
            spans.append(span)
            if on_progress:
                on_progress(span.end)
        spans[-1] = spans[-1]._replace(end=samples_heard / self.sample_rate)  # A short remainder has no segment.
        return spans
