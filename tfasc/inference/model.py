"""Predicting with a deployed system, wherever it runs."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tfasc import audio
from tfasc.config import loading
from tfasc.config.features import AudioFormat
from tfasc.errors import UserError
from tfasc.inference import sounds, streams, timelines
from tfasc.inference.batches import Scored, Scorer, Segments, mean_outputs, stacked
from tfasc.inference.inputs import INFO_INPUTS, Arrays, Call, SegmentInputs
from tfasc.inference.predictions import Decider, Prediction
from tfasc.inference.sounds import Sound
from tfasc.inference.timelines import Span, Step, Steps
from tfasc.scoring.decisions import Decisions, smoothed, smoothing_weights

MAX_HOPS_PER_SEGMENT = 100


class Model:
    """What `tfasc.load` gives. It has `classes`, a `sample_rate` and `segment_samples`."""

    def __init__(self, call: Call, folder: Path | None = None) -> None:
        self.call = call
        self.folder = folder
        self.info = info = call("info", INFO_INPUTS)
        self.classes: list[str] = [name.decode() for name in info["classes"][0]]
        self.sample_rate = int(info["sample_rate"][0])
        self.segment_samples = int(info["segment_samples"][0])
        given = {name: loading.features(settings) for name, settings in json.loads(info["client_features"][0]).items()}
        levelled = "levelled" in info and bool(info["levelled"][0])
        self.inputs = SegmentInputs(given, AudioFormat(self.sample_rate, self.segment_samples, levelled))
        self._scorer = Scorer(call, self.inputs, self.segment_samples)
        self.embeds = "format" in info
        rule = json.loads(info["decisions"][0]) if "decisions" in info else None
        self.decisions = Decisions(**rule) if rule else None  # With several labels.
        self.finds_events = bool(self.decisions and self.decisions.hop_seconds)
        self.hop_samples = self.segment_samples
        if self.decisions and self.decisions.hop_seconds:
            self.hop_samples = round(self.decisions.hop_seconds * self.sample_rate)

    def _cut(self, source: Sound, sample_rate: int | None) -> Segments:
        blocks = sounds.blocks(source, sample_rate, self.sample_rate)
        yield from audio.segments(blocks, self.segment_samples, self.hop_samples)

    def _smoothing_weights(self, hop_samples: int) -> np.ndarray:
        """A model of events has its own reach for each class. Any other smooths over the segments that overlap."""
        reaches = [self.segment_samples / self.sample_rate]
        if self.decisions and self.decisions.reach_seconds:
            reaches = self.decisions.reach_seconds
        return smoothing_weights(reaches, hop_samples / self.sample_rate)

    def decider(self, min_confidence: float, unknown: bool) -> Decider:
        return Decider(self.classes, self.decisions, min_confidence, unknown)

    def _pooled(self, segments: list[Scored]) -> Arrays:
        """Each output's mean over a sound's segments. An event's probability is its peak."""
        outputs = mean_outputs(segments)
        if self.finds_events and "probabilities" in outputs:
            by_step = smoothed(stacked(segments, "probabilities"), self._smoothing_weights(self.hop_samples))
            outputs["probabilities"] = by_step.max(axis=0)
        return outputs

    def _prediction(self, segments: list[Scored], decider: Decider) -> Prediction:
        outputs = self._pooled(segments)
        novelty = float(outputs["novelty"]) if "novelty" in outputs else None
        return decider.prediction(outputs["probabilities"], novelty)

    def predict_segments(
        self, recordings: Iterable[Segments], min_confidence: float = 0.0, unknown: bool = True
    ) -> Iterator[Prediction]:
        """A prediction for each sound, which is already cut into segments at the model's rate."""
        decider = self.decider(min_confidence, unknown)
        for segments in self._scorer.by_sound(recordings):
            error = segments[-1].error
            yield Prediction(file=None, error=str(error)) if error else self._prediction(segments, decider)

    def predict_each(
        self,
        sources: Sequence[Sound],
        sample_rate: int | None = None,
        min_confidence: float = 0.0,
        unknown: bool = True,
    ) -> Iterator[Prediction]:
        """A prediction for each sound, as it becomes ready. One that cannot be read has its `error` set."""
        recordings = (self._cut(source, sample_rate) for source in sources)
        for source, prediction in zip(sources, self.predict_segments(recordings, min_confidence, unknown)):
            yield replace(prediction, file=sounds.file_name(source))

    def predict(
        self, source: Any, sample_rate: int | None = None, min_confidence: float = 0.0, unknown: bool = True
    ) -> Any:
        """Classify a sound, or several.

        Args:
            source: A file, as its path, its bytes or an open file. Or an array as [samples] or [samples, channels].
                Or a folder, or a list of any of these.
            sample_rate: Of arrays.
            min_confidence: Below this probability, the label is `unknown`.
            unknown: Whether a sound unlike the training audio is answered `unknown`, if the model can tell.

        Returns:
            A Prediction, with `label`, `confidence`, `probabilities`, `known` and `novelty`. For a folder or a list,
            a list of them, in which a file that cannot be read has its `error` set.

        >>> model.predict("street.wav").label
        'bus'
        """
        if (several := sounds.several(source)) is not None:
            return list(self.predict_each(several, sample_rate, min_confidence, unknown))
        decider = self.decider(min_confidence, unknown)
        segments = list(self._scorer.of_one(self._cut(source, sample_rate)))
        return replace(self._prediction(segments, decider), file=sounds.file_name(source))

    def embed(self, source: Any, sample_rate: int | None = None) -> np.ndarray:
        """Where a sound lies among the model's features, for search and plots. Alike sounds lie close together.

        The arguments are those of `predict`.

        Returns:
            [dims]: each member's standardised features, averaged over time. For a folder or a list, [sounds, dims].

        >>> np.linalg.norm(model.embed("street.wav") - model.embed("recordings/"), axis=1).argmin()
        17
        """
        several = sounds.several(source)
        embeddings = self.embed_outputs([source] if several is None else several, sample_rate)["embedding"]
        return embeddings[0] if several is None else embeddings

    def embed_outputs(self, sources: Sequence[Sound], sample_rate: int | None = None) -> Arrays:
        """What the signature `embed` gives, with a row for each sound."""
        if not self.embeds:
            raise UserError("This model is of format 1, which gives no embeddings. Train it again.")
        rows: dict[str, list[np.ndarray]] = {"embedding": []}
        for segments in self._scorer.by_sound((self._cut(source, sample_rate) for source in sources), "embed"):
            if segments[-1].error:
                raise segments[-1].error
            for name, values in self._pooled(segments).items():
                rows.setdefault(name, []).append(values)
        return {name: np.array(values, np.float32) for name, values in rows.items()}

    def hop(self, hop_seconds: float | None) -> int:
        """The samples between a timeline's segments."""
        if hop_seconds is None:
            return self.hop_samples
        hop = round(hop_seconds * self.sample_rate) if math.isfinite(hop_seconds) else 0
        if not self.segment_samples / MAX_HOPS_PER_SEGMENT <= hop <= self.segment_samples:
            longest = self.segment_samples / self.sample_rate
            raise UserError(f"The hop must be from {longest / MAX_HOPS_PER_SEGMENT:g} to {longest:g} s for this model.")
        return hop

    def steps_of(
        self,
        segments: Segments,
        duration: Callable[[], float],
        hop_samples: int,
        on_progress: Callable[[float], None] | None = None,
    ) -> Steps:
        """Of a sound that is already cut at that hop. `duration` is asked once all of it has been read."""
        scored = []
        for segment in self._scorer.of_one(segments):
            scored.append(segment)
            if on_progress:
                on_progress(segment.end / self.sample_rate)
        ends = np.array([segment.end for segment in scored]) / self.sample_rate
        length, hop = self.segment_samples / self.sample_rate, hop_samples / self.sample_rate
        return Steps(
            edges=timelines.step_edges(ends, length, hop, duration()),
            probabilities=smoothed(stacked(scored, "probabilities"), self._smoothing_weights(hop_samples)),
            novelty=stacked(scored, "novelty") if "novelty" in scored[0].outputs else None,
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
        hop = self.hop(hop_seconds)
        blocks = sounds.Counted(sounds.blocks(source, sample_rate, self.sample_rate))
        segments = audio.segments(blocks, self.segment_samples, hop)
        return self.steps_of(segments, lambda: blocks.samples / self.sample_rate, hop, on_progress)

    def spans(self, steps: Steps, min_confidence: float = 0.0, unknown: bool = True) -> list[Span]:
        """The timeline that these steps give."""
        return timelines.merged(self.decider(min_confidence, unknown).spans(steps.each()))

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

    def stream_steps(
        self, blocks: Any, sample_rate: int | None = None, hop_seconds: float | None = None
    ) -> Iterator[Step]:
        """As `stream`, but each step's `start`, `end`, `probabilities` [classes] and `novelty`."""
        hop = self.hop(hop_seconds)
        arriving = sounds.Counted(sounds.blocks(blocks, sample_rate, self.sample_rate, live=True))
        return streams.steps(
            segments=streams.scored(arriving, audio.Segmenter(self.segment_samples, hop), self._scorer),
            weights=self._smoothing_weights(hop),
            rate=self.sample_rate,
            overlap_seconds=(self.segment_samples - hop) / self.sample_rate,
            duration=lambda: arriving.samples / self.sample_rate,
        )

    def stream(
        self,
        blocks: Any,
        sample_rate: int | None = None,
        min_confidence: float = 0.0,
        unknown: bool = True,
        hop_seconds: float | None = None,
    ) -> Iterator[Span]:
        """What is heard, while the audio arrives, for however long it does.

        Args:
            blocks: Arrays of any length, one after another, as [samples] or [samples, channels]. Or an open pipe.
            sample_rate, min_confidence, unknown, hop_seconds: As for `timeline`.

        Yields:
            A span for each label of each step. Joining those of one label that touch gives the `timeline`.

        >>> next(model.stream(microphone_blocks, sample_rate=48000))
        Span(start=0.0, end=10.0, label='park', confidence=0.91)
        """
        return self.decider(min_confidence, unknown).spans(self.stream_steps(blocks, sample_rate, hop_seconds))
