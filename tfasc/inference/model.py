"""Predicting with a deployed system, wherever it runs."""

import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfasc import audio
from tfasc.config.features import Compare
from tfasc.errors import UserError
from tfasc.features import compare

UNKNOWN = "unknown"
# serving/batching.config must allow a batch of this many segments.
BATCH_SEGMENTS, BATCH_SAMPLES = 32, 4_000_000
Arrays = dict[str, np.ndarray]
Call = Callable[[str, Arrays], Arrays]  # A signature's name and inputs -> its outputs.
File = str | os.PathLike[str]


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


class _Scored(NamedTuple):
    source: int
    end: int
    result: np.ndarray | UserError  # A segment, and later its probabilities.


def segment_inputs(segments: list[np.ndarray], rate: int, client_features: dict[str, Any]) -> Arrays:
    inputs = {"waveform": np.stack(segments), "sample_rate": np.full(len(segments), rate, np.int32)}
    if views := [Compare.model_validate(settings) for settings in client_features.values()]:
        by_view = zip(*(compare.extract(segment, rate, views) for segment in segments))
        inputs |= {name: np.stack(values)[:, None] for name, values in zip(client_features, by_view)}
    return inputs


def expand(paths: Iterable[File]) -> list[str]:
    """The files as given, with each folder replaced by the audio below it."""
    files = []
    for path in [os.fspath(path) for path in paths]:
        if not os.path.isdir(path):
            files.append(path)
        elif found := audio.find(Path(path)):
            files += map(str, found)
        else:
            raise UserError(f"{path} holds no audio files.")
    return files


class Model:
    def __init__(self, call: Call, folder: Path | None = None) -> None:
        self._call, self.folder = call, folder
        info = call("info", {"ignored": np.zeros(1, np.int32)})
        self.classes: list[str] = [name.decode() for name in info["classes"][0]]
        self.sample_rate, self.segment_samples = int(info["sample_rate"][0]), int(info["segment_samples"][0])
        self._client_features = json.loads(info["client_features"][0])
        if self._client_features:
            compare.require()

    def _blocks(self, source: File | np.ndarray, sample_rate: int | None) -> Iterator[np.ndarray]:
        if isinstance(source, np.ndarray):
            return audio.array_blocks(source, sample_rate, self.sample_rate)
        return audio.file_blocks(Path(source), self.sample_rate)

    def _segments(self, sources: Iterable[Iterator[np.ndarray]]) -> Iterator[_Scored]:
        for number, blocks in enumerate(sources):
            try:
                for end, segment in audio.segments(blocks, self.segment_samples):
                    yield _Scored(number, end, segment)
            except UserError as error:
                yield _Scored(number, 0, error)

    def _scored(self, sources: Iterable[Iterator[np.ndarray]]) -> Iterator[_Scored]:
        """Every segment's probabilities, in order. Batches span sources, and only one is in memory."""
        stream, size = self._segments(sources), min(max(BATCH_SAMPLES // self.segment_samples, 1), BATCH_SEGMENTS)
        while batch := list(itertools.islice(stream, size)):
            segments = [item.result for item in batch if isinstance(item.result, np.ndarray)]
            inputs = segments and segment_inputs(segments, self.sample_rate, self._client_features)
            rows = iter(self._call("serving_default", inputs)["probabilities"] if inputs else ())
            for item in batch:
                yield item._replace(result=next(rows)) if isinstance(item.result, np.ndarray) else item

    def _decide(self, probabilities: np.ndarray, min_confidence: float) -> tuple[str, float]:
        if not 0 <= min_confidence <= 1:
            raise UserError(f"The minimum confidence is {min_confidence:g}. It is a probability, from 0 to 1.")
        confidence = float(probabilities.max())
        return self.classes[probabilities.argmax()] if confidence >= min_confidence else UNKNOWN, confidence

    def predict_each(
        self, sources: Sequence[File | np.ndarray], sample_rate: int | None = None, min_confidence: float = 0.0
    ) -> Iterator[Prediction]:
        """A prediction for each file or array, as it becomes ready. One that cannot be read has its `error` set."""
        scored = self._scored(self._blocks(source, sample_rate) for source in sources)
        for number, items in itertools.groupby(scored, key=lambda item: item.source):
            source, results = sources[number], [item.result for item in items]
            file = None if isinstance(source, np.ndarray) else os.fspath(source)
            if isinstance(results[-1], UserError):
                yield Prediction(file, error=str(results[-1]))
            else:
                mean = np.array(results, np.float64).mean(axis=0)
                yield Prediction(file, *self._decide(mean, min_confidence), dict(zip(self.classes, mean.tolist())))

    def predict(self, source: Any, sample_rate: int | None = None, min_confidence: float = 0.0) -> Any:
        """A Prediction for a file or an array of samples; a list of them for a folder or a list."""
        if isinstance(source, str | os.PathLike):
            if os.path.isdir(source):
                return self.predict([source], sample_rate, min_confidence)
        elif isinstance(source, list | tuple) and not (
            source and isinstance(source[0], int | float | np.number | list)
        ):
            sources = [s for item in source for s in ([item] if isinstance(item, np.ndarray) else expand([item]))]
            return list(self.predict_each(sources, sample_rate, min_confidence))
        else:
            source = np.asarray(source)
        (prediction,) = self.predict_each([source], sample_rate, min_confidence)
        if prediction.error:
            raise UserError(prediction.error)
        return prediction

    def timeline(
        self,
        source: File | np.ndarray,
        sample_rate: int | None = None,
        min_confidence: float = 0.0,
        on_progress: Callable[[float], None] | None = None,
    ) -> list[Span]:
        """What is heard when, in seconds, with equal neighbours merged. `on_progress` is told the seconds done."""
        spans: list[Span] = []
        heard = 0

        def counted() -> Iterator[np.ndarray]:
            nonlocal heard
            for block in self._blocks(source, sample_rate):
                heard += len(block)
                yield block

        for item in self._scored([counted()]):
            if isinstance(item.result, UserError):
                raise item.result
            label, confidence = self._decide(item.result, min_confidence)
            start, end = spans[-1].end if spans else 0.0, item.end / self.sample_rate
            if spans and spans[-1].label == label:
                before = spans.pop()
                confidence += (before.confidence - confidence) * (start - before.start) / (end - before.start)
                start = before.start
            spans.append(Span(start, end, label, confidence))
            if on_progress:
                on_progress(end)
        return [*spans[:-1], spans[-1]._replace(end=heard / self.sample_rate)]
