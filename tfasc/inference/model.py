"""Predicting with a deployed system, wherever it runs."""

import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from tfasc import audio
from tfasc.config import loading
from tfasc.config.features import AudioFormat
from tfasc.errors import UserError
from tfasc.inference import timelines
from tfasc.inference.inputs import INFO_INPUTS, Arrays, Call, SegmentInputs
from tfasc.inference.timelines import Span, Steps, UnknownSpan
from tfasc.scoring.decisions import JOINER, Decisions, smoothed, smoothing_weights
from tfasc.scoring.posteriors import mean_by_recording
from tfasc.scoring.targets import OneLabel
from tfasc.scoring.unknown import UNKNOWN, is_known

BATCH_SEGMENTS, BATCH_SAMPLES = 32, 4_000_000
MAX_HOPS_PER_SEGMENT = 100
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
    labels: tuple[str, ...] = ()  # The classes that are heard. With several, `label` joins them, or is empty.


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


def _check_confidence(min_confidence: float) -> None:
    if not 0 <= min_confidence <= 1:
        raise UserError(f"The minimum confidence is {min_confidence:g}. It is a probability, from 0 to 1.")


def _stacked(segments: list[_Segment], output: str) -> np.ndarray:
    return np.array([segment.outputs[output] for segment in segments])


def _mean_outputs(segments: list[_Segment]) -> Arrays:
    """Over one sound's segments."""
    one_recording = np.zeros(len(segments), int)
    return {name: mean_by_recording(_stacked(segments, name), one_recording)[0] for name in segments[0].outputs}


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
        rule = json.loads(info["decisions"][0]) if "decisions" in info else None
        self.decisions = Decisions(**rule) if rule else None  # With several labels.
        self.finds_events = bool(self.decisions and self.decisions.hop_seconds)
        self.hop_samples = self.segment_samples
        if self.decisions and self.decisions.hop_seconds:
            self.hop_samples = round(self.decisions.hop_seconds * self.sample_rate)

    def _blocks(self, sound: Sound, sample_rate: int | None) -> Iterator[np.ndarray]:
        if isinstance(sound, np.ndarray):
            return audio.array_blocks(sound, sample_rate, self.sample_rate)
        return audio.file_blocks(Path(sound), self.sample_rate)

    def _cut(self, sound: Sound, sample_rate: int | None) -> Segments:
        yield from audio.segments(self._blocks(sound, sample_rate), self.segment_samples, self.hop_samples)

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

    def _smoothed(self, probabilities: np.ndarray, hop_samples: int) -> np.ndarray:
        """A model of events has its own reach for each class. Any other smooths over the segments that overlap."""
        reaches = [self.segment_samples / self.sample_rate]
        if self.decisions and self.decisions.reach_seconds:
            reaches = self.decisions.reach_seconds
        return smoothed(probabilities, smoothing_weights(reaches, hop_samples / self.sample_rate))

    def _thresholds(self, min_confidence: float) -> np.ndarray:
        assert self.decisions
        return np.maximum(self.decisions.thresholds, min_confidence)

    def _decided(
        self, probabilities: np.ndarray, novelty: float | None, min_confidence: float, unknown: bool
    ) -> Prediction:
        confidence = float(probabilities.max())
        by_class = dict(zip(self.classes, probabilities.tolist()))
        if self.decisions:
            present = probabilities >= self._thresholds(min_confidence)
            labels = tuple(itertools.compress(self.classes, present))
            return Prediction(None, JOINER.join(labels), confidence, by_class, labels=labels)
        is_novel = unknown and novelty is not None and not is_known(novelty)
        if is_novel or confidence < min_confidence:
            return Prediction(None, UNKNOWN, confidence, by_class, known=False, novelty=novelty)
        label = self.classes[OneLabel.decide(probabilities)]
        return Prediction(None, label, confidence, by_class, novelty=novelty, labels=(label,))

    def _prediction(self, segments: list[_Segment], min_confidence: float, unknown: bool) -> Prediction:
        _check_confidence(min_confidence)
        if segments[-1].error:
            return Prediction(file=None, error=str(segments[-1].error))
        outputs = _mean_outputs(segments)
        probabilities = outputs["probabilities"]
        if self.finds_events:
            probabilities = self._smoothed(_stacked(segments, "probabilities"), self.hop_samples).max(axis=0)
        novelty = float(outputs["novelty"]) if "novelty" in outputs else None
        return self._decided(probabilities, novelty, min_confidence, unknown)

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

    def steps_of(
        self,
        segments: Segments,
        duration: Callable[[], float],
        hop_samples: int,
        on_progress: Callable[[float], None] | None = None,
    ) -> Steps:
        """Of a sound that is already cut at that hop. `duration` is asked once all of it has been read."""
        scored = []
        for segment in self._scored([segments]):
            if segment.error:
                raise segment.error
            scored.append(segment)
            if on_progress:
                on_progress(segment.end / self.sample_rate)
        ends = np.array([segment.end for segment in scored]) / self.sample_rate
        length, hop = self.segment_samples / self.sample_rate, hop_samples / self.sample_rate
        return Steps(
            edges=timelines.step_edges(ends, length, hop, duration()),
            probabilities=self._smoothed(_stacked(scored, "probabilities"), hop_samples),
            novelty=_stacked(scored, "novelty") if "novelty" in scored[0].outputs else None,
        )

    def steps(
        self,
        source: Sound,
        sample_rate: int | None = None,
        hop_seconds: float | None = None,
        on_progress: Callable[[float], None] | None = None,
    ) -> Steps:
        """The probabilities at every step of one sound.

        Args:
            source, sample_rate: As for `predict`.
            hop_seconds: Between segments. By default half of one for a model of events, and else a whole one.
            on_progress: It is told the seconds done.

        Returns:
            `edges` [steps + 1] in seconds, `probabilities` [steps, classes], and `novelty` [steps] or None.

        >>> model.steps("walk.flac").probabilities.shape
        (360, 15)
        """
        hop = self.hop_samples if hop_seconds is None else round(hop_seconds * self.sample_rate)
        if not self.segment_samples / MAX_HOPS_PER_SEGMENT <= hop <= self.segment_samples:
            longest = self.segment_samples / self.sample_rate
            raise UserError(f"The hop must be from {longest / MAX_HOPS_PER_SEGMENT:g} to {longest:g} s for this model.")
        samples_heard = 0

        def counted() -> Iterator[np.ndarray]:
            nonlocal samples_heard
            for block in self._blocks(source, sample_rate):
                samples_heard += len(block)
                yield block

        segments = audio.segments(counted(), self.segment_samples, hop)
        return self.steps_of(segments, lambda: samples_heard / self.sample_rate, hop, on_progress)

    def spans(self, steps: Steps, min_confidence: float = 0.0, unknown: bool = True) -> list[Span]:
        """The timeline that these steps give."""
        _check_confidence(min_confidence)
        if self.decisions:
            return timelines.above(steps, self.classes, self._thresholds(min_confidence).tolist(), self.finds_events)
        by_step = []
        for number, (start, end) in enumerate(itertools.pairwise(steps.edges.tolist())):
            novelty = None if steps.novelty is None else float(steps.novelty[number])
            answer = self._decided(steps.probabilities[number], novelty, min_confidence, unknown)
            kind = Span if answer.known else UnknownSpan
            by_step.append(kind(start, end, str(answer.label), answer.confidence))
        return timelines.merged(by_step)

    def timeline(
        self,
        source: Sound,
        sample_rate: int | None = None,
        min_confidence: float = 0.0,
        on_progress: Callable[[float], None] | None = None,
        unknown: bool = True,
        hop_seconds: float | None = None,
    ) -> list[Span]:
        """What is heard when. With several labels, spans may overlap, and quiet stretches have none.

        The arguments are those of `predict` and `steps`. A span also has `known`, as a prediction has.

        >>> model.timeline("walk.flac")[0]
        Span(start=0.0, end=30.0, label='park', confidence=0.93)
        """
        return self.spans(self.steps(source, sample_rate, hop_seconds, on_progress), min_confidence, unknown)
