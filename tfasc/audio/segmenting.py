"""Cutting a stream of blocks into segments of one length."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

REMAINDER_SHARE = 20  # A remainder under a twentieth of a segment is dropped.


class Segment(NamedTuple):
    end: int  # How many of the recording's samples lie before its end.
    samples: np.ndarray


class Segmenter:
    """Is pushed a recording's blocks, and gives segments of `length` samples that start every `hop`."""

    def __init__(self, length: int, hop: int | None = None) -> None:
        self.length = length
        self.hop = length if hop is None else hop
        if self.length < 1 or self.hop < 1:
            raise ValueError(f"A segment's length and hop must be positive, and are {self.length} and {self.hop}.")
        self._held = [np.zeros(0, np.float32)]  # The latest samples: at least one segment's, once there are so many.
        self._pushed = 0
        self._last_end = 0
        self._next_end = length

    def push(self, block: np.ndarray) -> list[Segment]:
        """The segments that this block completes."""
        self._pushed += len(block)
        if self._pushed < self._next_end:
            self._held.append(block.copy())  # A live source may reuse its buffer.
            return []
        held = np.concatenate([*self._held, block])
        held_from = self._pushed - len(held)
        completed = []
        while self._next_end <= self._pushed:
            stop = self._next_end - held_from
            completed.append(Segment(self._next_end, held[stop - self.length : stop]))
            self._last_end = self._next_end
            self._next_end += self.hop
        self._held = [held[-self.length :]]
        return completed

    def finish(self) -> list[Segment]:
        """The last segment, which ends with the recording. A recording shorter than one is repeated to fill it."""
        held = np.concatenate(self._held)
        if self._last_end == 0:
            return [Segment(self._pushed, np.resize(held, self.length))]
        remainder = self._pushed - self._last_end
        if remainder * REMAINDER_SHARE < self.length:
            return []
        return [Segment(self._pushed, held[-self.length :])]


def segments(blocks: Iterable[np.ndarray], length: int, hop: int | None = None) -> Iterator[Segment]:
    """All the segments of one recording. Without a hop, each starts where the last ended."""
    segmenter = Segmenter(length, hop)
    for block in blocks:
        yield from segmenter.push(block)
    yield from segmenter.finish()
