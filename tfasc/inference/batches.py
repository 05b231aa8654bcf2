"""Segments through a model, a batch at a time."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from tfasc.errors import UserError
from tfasc.inference.inputs import Arrays, Call, SegmentInputs, joined_rows, some_rows

BATCH_SEGMENTS, BATCH_SAMPLES = 32, 4_000_000
BATCHES_AT_ONCE = 2
SCORES = ("probabilities", "novelty", "embedding", "steps")  # The outputs that a recording's answer is made of.
Segments = Iterable[tuple[int, np.ndarray]]  # Of one sound, as `audio.segments` gives them.


class ScoredSegments(NamedTuple):
    """Consecutive segments of one sound, or the error that ended it."""

    sound: int
    ends: np.ndarray  # [segments], in samples.
    scores: Arrays  # Each with a row for every segment.
    error: UserError | None = None


class _Slot(NamedTuple):
    """What a place in a batch holds."""

    sound: int
    end: int = 0
    error: UserError | None = None


def batch_size(segment_samples: int) -> int:
    return min(max(BATCH_SAMPLES // segment_samples, 1), BATCH_SEGMENTS)


def _numbered(sounds: Iterable[Segments]) -> Iterator[tuple[_Slot, np.ndarray | None]]:
    for number, segments in enumerate(sounds):
        try:
            for end, samples in segments:
                yield _Slot(number, end), samples
        except UserError as error:
            yield _Slot(number, error=error), None


class Scorer:
    def __init__(self, call: Call, inputs: SegmentInputs, segment_samples: int, gives_steps: bool = False) -> None:
        self._gives_steps = gives_steps  # Then one signature has all that any caller needs.
        self._call = call
        self._inputs = inputs
        self._batch_size = batch_size(segment_samples)

    def _next_batch(self, segments: Iterator[tuple[_Slot, np.ndarray | None]]) -> tuple[list[_Slot], Arrays]:
        batch = list(itertools.islice(segments, self._batch_size))
        waveforms = [samples for _, samples in batch if samples is not None]
        return [slot for slot, _ in batch], self._inputs(waveforms) if waveforms else {}

    def _score(self, signature: str, slots: list[_Slot], inputs: Arrays) -> list[ScoredSegments]:
        outputs = self._call("steps" if self._gives_steps else signature, inputs) if inputs else {}
        scores = {name: outputs[name] for name in SCORES if name in outputs}
        scored = []
        row = 0
        for (sound, error), of_sound in itertools.groupby(slots, key=lambda slot: (slot.sound, slot.error)):
            ends = np.array([slot.end for slot in of_sound if not error], int)
            scored.append(ScoredSegments(sound, ends, some_rows(scores, row, len(ends)), error))
            row += len(ends)
        return scored

    def by_batch(self, sounds: Iterable[Segments], signature: str = "serving_default") -> Iterator[ScoredSegments]:
        """In order. Batches span sounds, and one is read while the last is scored. Less than one starts no thread."""
        segments = _numbered(sounds)
        slots, inputs = self._next_batch(segments)
        if len(slots) < self._batch_size:
            yield from self._score(signature, slots, inputs)
            return
        under_way: deque[Future[list[ScoredSegments]]] = deque()
        with ThreadPoolExecutor(BATCHES_AT_ONCE) as threads:  # Threads that were kept would be missing after a fork.
            while slots:
                under_way.append(threads.submit(self._score, signature, slots, inputs))
                if len(under_way) == BATCHES_AT_ONCE:
                    yield from under_way.popleft().result()
                slots, inputs = self._next_batch(segments)
            for future in under_way:
                yield from future.result()

    def by_sound(self, sounds: Iterable[Segments], signature: str = "serving_default") -> Iterator[ScoredSegments]:
        """All of each sound's segments together."""
        for sound, batches in itertools.groupby(self.by_batch(sounds, signature), key=lambda scored: scored.sound):
            parts = list(batches)
            if parts[-1].error:
                yield parts[-1]
            else:
                ends = np.concatenate([part.ends for part in parts])
                yield ScoredSegments(sound, ends, joined_rows([part.scores for part in parts]))
