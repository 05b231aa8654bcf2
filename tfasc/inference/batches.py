"""Segments through a model, a batch at a time."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from tfasc.errors import UserError
from tfasc.inference.inputs import Arrays, Call, SegmentInputs
from tfasc.scoring.posteriors import mean_by_recording

BATCH_SEGMENTS, BATCH_SAMPLES = 32, 4_000_000
BATCHES_AT_ONCE = 2
SCORES = ("probabilities", "novelty", "embedding")  # The outputs that are averaged over a recording.
Segments = Iterator[tuple[int, np.ndarray]]  # Of one sound, as `audio.segments` gives them.


@dataclass
class Scored:
    """A segment on its way through the model, or the error that ended its sound."""

    sound: int
    end: int = 0
    samples: np.ndarray | None = None
    outputs: Arrays = field(default_factory=dict)
    error: UserError | None = None


def batch_size(segment_samples: int) -> int:
    return min(max(BATCH_SAMPLES // segment_samples, 1), BATCH_SEGMENTS)


def stacked(segments: Iterable[Scored], output: str) -> np.ndarray:
    return np.array([segment.outputs[output] for segment in segments])


def mean_outputs(segments: list[Scored]) -> Arrays:
    """Over one sound's segments."""
    one_recording = np.zeros(len(segments), int)
    return {name: mean_by_recording(stacked(segments, name), one_recording)[0] for name in segments[0].outputs}


def _numbered(sounds: Iterable[Segments]) -> Iterator[Scored]:
    for number, segments in enumerate(sounds):
        try:
            for end, samples in segments:
                yield Scored(sound=number, end=end, samples=samples)
        except UserError as error:
            yield Scored(sound=number, error=error)


class Scorer:
    def __init__(self, call: Call, inputs: SegmentInputs, segment_samples: int) -> None:
        self._call = call
        self._inputs = inputs
        self._batch_size = batch_size(segment_samples)

    def _score(self, batch: list[Scored], signature: str, inputs: Arrays | None) -> list[Scored]:
        outputs = self._call(signature, inputs) if inputs else {}
        for row, segment in enumerate(segment for segment in batch if not segment.error):
            segment.outputs = {name: outputs[name][row] for name in SCORES if name in outputs}
        return batch

    def _taken_inputs(self, batch: list[Scored]) -> Arrays | None:
        """None for a batch of errors alone. The segments let go of their samples."""
        waveforms = [segment.samples for segment in batch if segment.samples is not None]
        for segment in batch:
            segment.samples = None
        return self._inputs(waveforms) if waveforms else None

    def _scored(self, segments: Iterator[Scored], signature: str = "serving_default") -> Iterator[Scored]:
        """Every segment with its outputs, in order. Batches span sounds, and one is read while the last is scored."""
        under_way: deque[Future[list[Scored]]] = deque()
        with ThreadPoolExecutor(BATCHES_AT_ONCE) as threads:
            while batch := list(itertools.islice(segments, self._batch_size)):
                under_way.append(threads.submit(self._score, batch, signature, self._taken_inputs(batch)))
                if len(under_way) == BATCHES_AT_ONCE:
                    yield from under_way.popleft().result()
            for future in under_way:
                yield from future.result()

    def by_sound(self, sounds: Iterable[Segments], signature: str = "serving_default") -> Iterator[list[Scored]]:
        scored = self._scored(_numbered(sounds), signature)
        for _, segments in itertools.groupby(scored, key=lambda segment: segment.sound):
            yield list(segments)

    def of_one(self, segments: Iterable[tuple[int, np.ndarray]]) -> Iterator[Scored]:
        """Of one sound, whose errors are raised."""
        return self._scored(Scored(sound=0, end=end, samples=samples) for end, samples in segments)
