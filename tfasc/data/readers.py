"""Readers give a fit its rows: the features of some recordings' segments, from memory or from the store."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import tensorflow as tf

CHUNK_BYTES = 16_000_000


class Chunk(NamedTuple):
    values: np.ndarray  # [segments, steps, dims]
    positions: np.ndarray  # [segments]: each one's recording, as its place among those being read.


def order(count: int, seed: np.ndarray | None) -> np.ndarray:
    if seed is None:
        return np.arange(count)
    return tf.random.experimental.stateless_shuffle(tf.range(count), seed).numpy()


class SegmentReader(ABC):
    def __init__(self, steps: int, dims: int, memory_bytes: float) -> None:
        self.steps = steps
        self.dims = dims
        self.memory_bytes = memory_bytes  # More than this is streamed.
        self.segment_bytes = 4 * steps * dims
        self.chunk_segments = max(CHUNK_BYTES // self.segment_bytes, 1)
        self.cached: list[Chunk] | None = None

    @abstractmethod
    def chunks(self, seed: np.ndarray | None = None) -> Iterator[Chunk]:
        """None is empty. With a seed, they come in a random order."""

    def dataset(self, seed: tf.Tensor) -> tf.data.Dataset:
        """The chunks, for a pipeline that streams."""
        signature = (tf.TensorSpec([None, self.steps, self.dims]), tf.TensorSpec([None], tf.int64))
        return tf.data.Dataset.from_generator(self.chunks, args=[seed], output_signature=signature)

    def __iter__(self) -> Iterator[Chunk]:
        """The chunks in order. If the first pass finds that they fit in memory, later ones are from there."""
        if self.cached is not None:
            yield from self.cached
            return
        kept: list[Chunk] = []
        size = 0
        for chunk in self.chunks():
            size += chunk.values.nbytes
            kept.append(chunk)
            yield chunk
            if size > self.memory_bytes:
                kept.clear()
        self.cached = kept or None


class ArrayReader(SegmentReader):
    """Features that are already in memory. Without `positions`, each segment is a recording."""

    def __init__(self, values: np.ndarray, positions: np.ndarray | None = None, memory_bytes: float = 1e9) -> None:
        super().__init__(values.shape[1], values.shape[2], memory_bytes)
        self.values = values.astype(np.float32, copy=False)
        self.positions = np.arange(len(values)) if positions is None else np.asarray(positions, np.int64)

    def chunks(self, seed: np.ndarray | None = None) -> Iterator[Chunk]:
        segments = order(len(self.values), seed)
        for start in range(0, len(segments), self.chunk_segments):
            taken = segments[start : start + self.chunk_segments]
            yield Chunk(self.values[taken], self.positions[taken])
