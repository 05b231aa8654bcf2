"""Predicting with a deployed system, wherever it runs."""

import copy
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import loky
import numpy as np

from tfasc import audio
from tfasc.config import loading
from tfasc.config.features import AudioFormat
from tfasc.errors import UserError
from tfasc.files import Place
from tfasc.inference import sounds, stored, timelines
from tfasc.inference.batches import ScoredSegments, Scorer, Segments
from tfasc.inference.inputs import (
    INFO_INPUTS,
    Arrays,
    Call,
    SegmentInputs,
    count_rows,
    joined_rows,
    side_by_side,
    some_rows,
)
from tfasc.inference.predictions import Decider, Prediction, audio_warnings
from tfasc.inference.sounds import Audible, Intake
from tfasc.inference.timelines import Span, Step, Steps, Warnings
from tfasc.scoring.decisions import Decisions, smoothing_weights

if TYPE_CHECKING:
    from tfasc.detection.events import Detection

MAX_HOPS_PER_SEGMENT = 100
NO_TIMELINES = (
    "This model was trained on isolated clips, so its timeline would label plain background. To find its sounds in "
    "long audio: tfasc train --data examples --unlabelled recordings. For a timeline all the same, give --anyway to "
    "tfasc predict or anyway=true to the server, or use model.anyway() in Python."
)


def _stamp(path: Path | None) -> tuple[int, int] | None:
    with suppress(OSError):
        if path:
            status = path.stat()
            return status.st_ino, status.st_mtime_ns
    return None


class Model:
    """What `tfasc.load` gives. It has a `task`, `classes`, a `sample_rate`, `segment_samples` and a `channel`."""

    def __init__(self, call: Call, folder: Path | None = None) -> None:
        self.call = call
        self.folder = folder
        self._opened_as = _stamp(folder)
        self.info = info = call("info", INFO_INPUTS)
        self.classes: list[str] = [name.decode() for name in info["classes"][0]]
        self.sample_rate = int(info["sample_rate"][0])
        self.segment_samples = int(info["segment_samples"][0])
        given = {name: loading.features(settings) for name, settings in json.loads(info["client_features"][0]).items()}
        levelled = "levelled" in info and bool(info["levelled"][0])
        self.inputs = SegmentInputs(given, AudioFormat(self.sample_rate, self.segment_samples, levelled))
        self.embeds = "format" in info
        rule = json.loads(info["decisions"][0]) if "decisions" in info else None
        self.decisions = Decisions(**rule) if rule else None  # With several labels.
        self.task = stored.task_of(info["task"][0].decode() if "task" in info else None, rule)
        self.channel = (int(info["channel"][0]) or None) if "channel" in info else None  # None hears all, mixed.
        self._refuses_timelines = "is_for_clips" in info and bool(info["is_for_clips"][0])
        self.finds_events = bool(self.decisions and self.decisions.hop_seconds)
        self.hop_samples = (self.decisions and self.decisions.segment_hop(self.sample_rate)) or self.segment_samples
        self.steps_per_segment = self.decisions.steps if self.decisions else 1
        self._scorer = Scorer(call, self.inputs, self.segment_samples, gives_steps=self.steps_per_segment > 1)

    def is_replaced(self) -> bool:
        """Whether its file or folder has changed since it was opened."""
        return _stamp(self.folder) != self._opened_as

    def on_cores(self, cores: int) -> "Model":
        """The same model, kept to so many cores. It shares a batch among all, so it is given a segment at a time."""
        if cores >= loky.cpu_count():
            return self

        def row_by_row(signature: str, inputs: Arrays) -> Arrays:
            return joined_rows([self.call(signature, some_rows(inputs, row, 1)) for row in range(count_rows(inputs))])

        confined = copy.copy(self)
        call = side_by_side(row_by_row, cores)
        confined._scorer = Scorer(call, self.inputs, self.segment_samples, gives_steps=self.steps_per_segment > 1)
        return confined

    def intake(
        self, source: Any, sample_rate: int | None = None, channel: int | None = None, live: bool = False
    ) -> Intake:
        """Unless a channel is asked for, a sound is heard on the model's own, and a mono sound as it is."""
        mixer = audio.Mixer(self.channel, mono_suffices=True) if channel is None else audio.Mixer(channel)
        return Intake(source, sample_rate, self.sample_rate, mixer, live)

    def _cut(self, intake: Intake) -> Segments:
        return audio.segments(intake, self.segment_samples, self.hop_samples)

    def warnings(self, intake: Intake) -> Warnings:
        """Of as much of a sound as has been read."""
        segment_seconds = self.segment_samples / self.sample_rate
        too_little = audio_warnings(intake.seconds(), intake.source_rate, segment_seconds, self.sample_rate)
        return {**too_little, **intake.warnings()}

    def _smoothing_weights(self, hop_samples: int) -> np.ndarray:
        """A model of events has its own reach for each class. Any other smooths over the segments that overlap."""
        reaches = [self.segment_samples / self.sample_rate]
        if self.decisions and self.decisions.reach_seconds:
            reaches = self.decisions.reach_seconds
        return smoothing_weights(reaches, hop_samples / self.steps_per_segment / self.sample_rate)

    def decider(self, min_confidence: float, unknown: bool) -> Decider:
        return Decider(self.classes, self.decisions, min_confidence, unknown)

    def _as_steps(self, scored: ScoredSegments, hop_samples: int) -> Steps:
        if scored.error:
            raise scored.error
        return timelines.from_segments(scored.ends, scored.scores, self.segment_samples, hop_samples, self.sample_rate)

    def _pooled(self, scored: ScoredSegments) -> Arrays:
        """Each score's mean over a sound's segments. An event's probability is its peak."""
        if scored.error:
            raise scored.error
        scores = {name: values.mean(axis=0, dtype=np.float64) for name, values in scored.scores.items()}
        scores.pop("steps", None)
        if self.finds_events and "probabilities" in scores:
            steps = self._as_steps(scored, self.hop_samples).smoothed(self._smoothing_weights(self.hop_samples))
            scores["probabilities"] = steps.probabilities.max(axis=0)
        return scores

    def _prediction(self, scored: ScoredSegments, decider: Decider) -> Prediction:
        scores = self._pooled(scored)
        return decider.prediction(scores["probabilities"], float(scores["novelty"]) if "novelty" in scores else None)

    def predict_segments(
        self, recordings: Iterable[Segments], min_confidence: float = 0.0, unknown: bool = True
    ) -> Iterator[Prediction]:
        """A prediction for each sound, which is already cut into segments at the model's rate."""
        decider = self.decider(min_confidence, unknown)
        for scored in self._scorer.by_sound(recordings):
            yield Prediction(file=None, error=str(scored.error)) if scored.error else self._prediction(scored, decider)

    def predict_each(
        self,
        sources: Sequence[Audible],
        sample_rate: int | None = None,
        min_confidence: float = 0.0,
        unknown: bool = True,
        channel: int | None = None,
    ) -> Iterator[Prediction]:
        """A prediction for each sound, as it becomes ready. One that cannot be read has its `error` set."""
        intakes = [self.intake(source, sample_rate, channel) for source in sources]
        for intake, prediction in zip(intakes, self.predict_segments(map(self._cut, intakes), min_confidence, unknown)):
            yield replace(prediction, file=intake.name, warnings={} if prediction.error else self.warnings(intake))

    def predict(
        self,
        source: Any,
        sample_rate: int | None = None,
        min_confidence: float = 0.0,
        unknown: bool = True,
        channel: int | None = None,
    ) -> Any:
        """Classify a sound, or several.

        Args:
            source: A file, as its path, its bytes or an open file. Or an array as [samples] or [samples, channels].
                Or a folder, or a list of any of these.
            sample_rate: Of arrays.
            min_confidence: Below this probability, the label is `unknown`.
            unknown: Whether a sound unlike the training audio is answered `unknown`, if the model can tell.
            channel: The one to hear, counted from 1. By default the one that the model trained on, or else all, mixed.

        Returns:
            A Prediction, with `label`, `confidence`, `probabilities`, `known`, `novelty` and `warnings`. For a folder
            or a list, a list of them, in which a file that cannot be read has its `error` set.

        >>> model.predict("street.wav").label
        'bus'
        """
        if (several := sounds.several(source)) is not None:
            return list(self.predict_each(several, sample_rate, min_confidence, unknown, channel))
        decider = self.decider(min_confidence, unknown)
        intake = self.intake(source, sample_rate, channel)
        (scored,) = self._scorer.by_sound([self._cut(intake)])
        return replace(self._prediction(scored, decider), file=intake.name, warnings=self.warnings(intake))

    def embed(self, source: Any, sample_rate: int | None = None, channel: int | None = None) -> np.ndarray:
        """Where a sound lies among the model's features, for search and plots. Alike sounds lie close together.

        The arguments are those of `predict`.

        Returns:
            [dims]: each member's standardised features, averaged over time. For a folder or a list, [sounds, dims].

        >>> np.linalg.norm(model.embed("street.wav") - model.embed("recordings/"), axis=1).argmin()
        17
        """
        if not self.embeds:
            raise UserError("This model is of format 1, which gives no embeddings. Train it again.")
        several = sounds.several(source)
        if several is None:
            return self.scores([source], sample_rate, "embed", channel)["embedding"][0]
        return self.scores(several, sample_rate, "embed", channel).get("embedding", np.zeros(0, np.float32))

    def scores(
        self, sources: Sequence[Audible], sample_rate: int | None, signature: str, channel: int | None = None
    ) -> Arrays:
        """A signature's probabilities, novelty and embedding, as far as it gives them, with a row for each sound."""
        recordings = (self._cut(self.intake(source, sample_rate, channel)) for source in sources)
        rows = [self._pooled(scored) for scored in self._scorer.by_sound(recordings, signature)]
        return {name: np.array([row[name] for row in rows], np.float32) for name in (rows[0] if rows else ())}

    def anyway(self) -> Self:
        """The same model, which gives timelines and streams even if it was trained on isolated clips.

        >>> model.anyway().timeline("barks.wav")
        """
        allowed = copy.copy(self)
        allowed._refuses_timelines = False
        return allowed

    def check_timelines(self) -> None:
        if self._refuses_timelines:
            raise UserError(NO_TIMELINES)

    def hop(self, hop_seconds: float | None) -> int:
        """The samples between a timeline's segments."""
        self.check_timelines()
        if hop_seconds is None:
            return self.hop_samples
        if self.steps_per_segment > 1:
            step_seconds = self.hop_samples / self.steps_per_segment / self.sample_rate
            raise UserError(f"This model gives a step every {step_seconds:g} s, and takes no other hop. Leave it out.")
        hop = round(hop_seconds * self.sample_rate) if math.isfinite(hop_seconds) else 0
        if not self.segment_samples / MAX_HOPS_PER_SEGMENT <= hop <= self.segment_samples:
            longest = self.segment_samples / self.sample_rate
            raise UserError(f"The hop must be from {longest / MAX_HOPS_PER_SEGMENT:g} to {longest:g} s for this model.")
        return hop

    def _settled(
        self, batches: Iterable[ScoredSegments], duration: Callable[[], float], hop_samples: int, live: bool
    ) -> Iterator[Steps]:
        """A live step is given before we know whether it is the last, unless segments overlap."""
        arriving = (self._as_steps(scored, hop_samples) for scored in batches)
        holds_last = not live or hop_samples < self.segment_samples
        return timelines.settled(arriving, self._smoothing_weights(hop_samples), holds_last, duration)

    def step_parts(self, intake: Intake) -> Iterator[Steps]:
        """The `steps` of a sound, a batch at a time."""
        return self._settled(self._scorer.by_batch([self._cut(intake)]), intake.seconds, self.hop_samples, live=False)

    def steps_of(
        self,
        segments: Segments,
        duration: Callable[[], float],
        hop_samples: int,
        on_progress: Callable[[float], None] | None = None,
    ) -> Steps:
        """Of a sound that is already cut at that hop. `duration` is asked once all of it has been read."""
        parts = []
        for part in self._settled(self._scorer.by_batch([segments]), duration, hop_samples, live=False):
            parts.append(part)
            if on_progress:
                on_progress(float(part.edges[-1]))
        return timelines.joined(parts)

    def steps(
        self,
        source: Audible,
        sample_rate: int | None = None,
        hop_seconds: float | None = None,
        on_progress: Callable[[float], None] | None = None,
        channel: int | None = None,
    ) -> Steps:
        """The probabilities at every step of one sound.

        Args:
            source, sample_rate, channel: As for `predict`.
            hop_seconds: Between segments. By default half of one for a model of events, and else a whole one.
            on_progress: It is told the seconds done.

        Returns:
            `edges` [steps + 1] in seconds, `probabilities` [steps, classes], `novelty` [steps] or None, and
            `warnings`.

        >>> model.steps("walk.flac").probabilities.shape
        (360, 15)
        """
        hop = self.hop(hop_seconds)
        intake = self.intake(source, sample_rate, channel)
        steps = self.steps_of(audio.segments(intake, self.segment_samples, hop), intake.seconds, hop, on_progress)
        return steps._replace(warnings=self.warnings(intake))

    def merged(self, spans: Iterable[Span]) -> list[Span]:
        """The timeline that a stream's spans make, when those of one label that touch are joined."""
        return Decider(self.classes, self.decisions).merged(spans)

    def spans(self, steps: Steps, min_confidence: float = 0.0, unknown: bool = True) -> list[Span]:
        """The timeline that these steps give."""
        return self.merged(self.decider(min_confidence, unknown).spans(steps.each()))

    def timeline(
        self,
        source: Audible,
        sample_rate: int | None = None,
        min_confidence: float = 0.0,
        on_progress: Callable[[float], None] | None = None,
        unknown: bool = True,
        hop_seconds: float | None = None,
        channel: int | None = None,
    ) -> list[Span]:
        """What is heard when. With several labels, spans may overlap, and quiet stretches have none.

        The arguments are those of `predict` and `steps`. A span also has `known` and `warnings`, as a prediction has.

        >>> model.timeline("walk.flac")[0]
        Span(start=0.0, end=30.0, label='park', confidence=0.93)
        """
        return self.spans(self.steps(source, sample_rate, hop_seconds, on_progress, channel), min_confidence, unknown)

    def detect(self, source: Place | Sequence[Place], out: Place | None = None, **options: Any) -> "list[Detection]":
        """What was heard, where and when, in any number of files. It is `tfasc detect`.

        Args:
            source: A file or a folder, or a list of them.
            out: A folder for the tables and the report. With one, a second call hears only what is new.
            classes: The names of those to find. By default all.
            threshold: Replaces the model's own, upward or downward. One number, or a dict by class.
            clips, tracks: Whether to write a WAV file of each detection, and an Audacity track of each file.
            time_pattern: How names give the time, in the codes of `strptime`.
            timezone: Of the clock times, as UTC, +02:00 or Europe/Berlin.
            channel: As for `predict`.
            workers: How many cores to use. By default all.
            scheduler: The address of a Dask scheduler.
            quiet: False shows the progress.

        Returns:
            The rows of detections.csv, each with `file`, `start`, `end`, `label`, `confidence` and `time`. A file that
            cannot be heard is named in a warning.

        >>> model.detect("recordings/", classes=["dog"])[0]
        Detection(file='north/20260412_050000.WAV', start=50.056, end=50.454, label='dog', confidence=0.91, time=...)
        """
        from tfasc.detection import batch  # It is built on this class.

        paths = [source] if isinstance(source, str | os.PathLike) else source
        return batch.rows(self, paths, out, batch.BatchOptions(**options))

    def _live_batches(self, intake: Intake, hop_samples: int) -> Iterator[ScoredSegments]:
        """A batch is the segments that one block completes, so that none waits for later audio."""
        segmenter = audio.Segmenter(self.segment_samples, hop_samples)
        for block in intake:
            yield from self._scorer.by_batch([segmenter.push(block)])
        yield from self._scorer.by_batch([segmenter.finish()])

    def stream_steps(
        self, blocks: Any, sample_rate: int | None = None, hop_seconds: float | None = None, channel: int | None = None
    ) -> Iterator[Step]:
        """As `stream`, but each step's `start`, `end`, `probabilities` [classes], `novelty` and `warnings`."""
        hop = self.hop(hop_seconds)
        intake = self.intake(blocks, sample_rate, channel, live=True)
        parts = self._settled(self._live_batches(intake, hop), intake.seconds, hop, live=True)
        return (step for part in parts for step in part._replace(warnings=self.warnings(intake)).each())

    def stream(
        self,
        blocks: Any,
        sample_rate: int | None = None,
        min_confidence: float = 0.0,
        unknown: bool = True,
        hop_seconds: float | None = None,
        channel: int | None = None,
    ) -> Iterator[Span]:
        """What is heard, while the audio arrives, for however long it does.

        Args:
            blocks: Arrays of any length, one after another, as [samples] or [samples, channels]. Or an open pipe.
            sample_rate, min_confidence, unknown, hop_seconds, channel: As for `timeline`.

        Yields:
            A span for each label of each step. Joining those of one label that touch gives the `timeline`.

        >>> next(model.stream(microphone_blocks, sample_rate=48000))
        Span(start=0.0, end=10.0, label='park', confidence=0.91)
        """
        return self.decider(min_confidence, unknown).spans(self.stream_steps(blocks, sample_rate, hop_seconds, channel))
