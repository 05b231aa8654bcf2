"""Writing and reading the shards. tfrecords/README.md gives the format."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from cachetools import LRUCache

from tfasc import audio
from tfasc.config.features import AudioFormat, Features
from tfasc.data.readers import Chunk, SegmentReader, order
from tfasc.data.store import Content, Shard, Source
from tfasc.features import bank, hearings
from tfasc.files import atomic

BATCH_SAMPLES = 1 << 20
RECENT_BYTES = 4e8  # Under the growth at which a pool replaces its worker.
ENTRY_BYTES = 400  # What an entry takes beside its values.

# The features that this process last computed, so that fits on overlapping recordings extract each segment once.
# A worker takes its tasks in turn, so this needs no lock.
_recent: LRUCache = LRUCache(RECENT_BYTES, getsizeof=lambda values: values.nbytes + ENTRY_BYTES)


class _Segment(NamedTuple):
    recording: int  # Its number in the shard.
    number: int
    samples: np.ndarray


def record(values: np.ndarray, recording_id: str, **numbers: int) -> bytes:
    example = tf.train.Example()
    fields = example.features.feature
    fields["features"].bytes_list.value.append(values.astype("<f4", copy=False).tobytes())
    fields["shape"].int64_list.value.extend(values.shape)
    fields["file"].bytes_list.value.append(os.fsencode(recording_id))
    for name, number in numbers.items():
        fields[name].int64_list.value.append(number)
    return example.SerializeToString()


def _examples(path: Path) -> Iterator[bytes]:
    return tf.compat.v1.io.tf_record_iterator(str(path))


def _numbers(example: bytes, name: str) -> list[int]:
    return list(tf.train.Example.FromString(example).features.feature[name].int64_list.value)


def intact(path: Path) -> bool:
    """Whether the file exists, every checksum holds, and it goes on to its last record."""
    example = b""
    try:
        for example in _examples(path):  # noqa: B007
            pass
    except (tf.errors.DataLossError, tf.errors.NotFoundError):
        return False
    return _numbers(example, "last") == [1]


def _batches(shard: Shard, audio_format: AudioFormat) -> Iterator[list[_Segment]]:
    segments = (
        _Segment(recording, number, samples)
        for recording, blocks in enumerate(audio.read_each(shard.excerpts, audio_format.sample_rate))
        for number, (_, samples) in enumerate(audio.segments(blocks, audio_format.segment_samples))
    )
    size = max(BATCH_SAMPLES // audio_format.segment_samples, 1)
    while batch := list(itertools.islice(segments, size)):
        yield batch


def _place(segment: _Segment, shard: Shard) -> hearings.SegmentId:
    digest, offset = shard.origins[segment.recording]
    return hearings.SegmentId(digest, offset + segment.number)


class _Extraction:
    """The features of one hearing, for the files at `paths`."""

    def __init__(
        self, paths: dict[Features, Path], hearing: hearings.Hearing | None, audio_format: AudioFormat
    ) -> None:
        self.paths = list(paths.values())
        self.hearing = hearing
        self.rate = audio_format.sample_rate
        self.extract = bank.on_arrays(list(paths), audio_format)

    def __call__(self, batch: list[_Segment], shard: Shard) -> list[list[np.ndarray]]:
        """For each file, the features of each segment. A folder's name is a fingerprint of all that decides them."""
        memory = _recent if shard.is_remembered else {}
        places = [_place(segment, shard) for segment in batch]
        by_file: list[list[Any]] = [[memory.get((path.parent.name, at)) for at in places] for path in self.paths]
        rows = [row for row in range(len(batch)) if any(values[row] is None for values in by_file)]
        if not rows:
            return by_file
        heard = [hearings.heard(self.hearing, batch[row].samples, self.rate, places[row]) for row in rows]
        for path, values, computed in zip(self.paths, by_file, self.extract(np.stack(heard))):
            for row, features in zip(rows, computed):
                values[row] = features
                if shard.is_remembered and features.nbytes + ENTRY_BYTES <= RECENT_BYTES:
                    _recent[path.parent.name, places[row]] = features.copy()  # A row would hold on to its batch.
        return by_file


def _write(
    writer: tf.io.TFRecordWriter, values: list[np.ndarray], batch: list[_Segment], shard: Shard, is_last: bool
) -> None:
    for features, segment in zip(values, batch):
        last = int(is_last and segment is batch[-1])
        numbers = {"recording": segment.recording, "segment": segment.number, "last": last}
        writer.write(record(features, shard.ids[segment.recording], **numbers))


def write_shard(shard: Shard, audio_format: AudioFormat, outputs: dict[Path, Content]) -> None:
    """Write each output that is missing or damaged. The audio is decoded once for all of them."""
    missing = {path: content for path, content in outputs.items() if not intact(path)}
    if not missing:
        return
    with ExitStack() as stack:
        writers = {}
        paths: dict[hearings.Hearing | None, dict[Features, Path]] = defaultdict(dict)
        for path, (features, hearing) in missing.items():
            partial = stack.enter_context(atomic(path))
            writers[path] = stack.enter_context(tf.io.TFRecordWriter(str(partial)))
            paths[hearing][features] = path
        extractions = [_Extraction(of_hearing, hearing, audio_format) for hearing, of_hearing in paths.items()]
        for batch, following in itertools.pairwise(itertools.chain(_batches(shard, audio_format), [[]])):
            for extraction in extractions:
                for path, values in zip(extraction.paths, extraction(batch, shard)):
                    _write(writers[path], values, batch, shard, is_last=not following)


class ShardReader(SegmentReader):
    """Some recordings' features, from the store. `recordings` are ascending numbers in the source."""

    def __init__(self, source: Source, recordings: np.ndarray, memory_bytes: float) -> None:
        needed = np.unique(np.searchsorted(source.firsts, recordings, "right") - 1)
        self.paths = [source.paths[shard] for shard in needed]
        self.firsts = [source.firsts[shard] for shard in needed]
        self.recordings = recordings.astype(np.int64)
        steps, dims = _numbers(next(_examples(Path(self.paths[0]))), "shape")
        super().__init__(steps, dims, memory_bytes)

    def _rows(self, seed: np.ndarray | None) -> Iterator[tuple[bytes, int]]:
        """Each wanted segment's features, with its recording's position."""
        positions = {recording: position for position, recording in enumerate(self.recordings.tolist())}
        for shard in order(len(self.paths), seed):
            for example in _examples(Path(self.paths[shard])):
                fields = tf.train.Example.FromString(example).features.feature
                recording = self.firsts[shard] + fields["recording"].int64_list.value[0]
                if recording in positions:
                    yield fields["features"].bytes_list.value[0], positions[recording]

    def chunks(self, seed: np.ndarray | None = None) -> Iterator[Chunk]:
        """Record by record, which takes a quarter of the time that a TFRecordDataset does."""
        rows = self._rows(seed)
        while batch := list(itertools.islice(rows, self.chunk_segments)):
            contents, positions = zip(*batch)
            values = np.frombuffer(b"".join(contents), "<f4").reshape(-1, self.steps, self.dims)
            yield Chunk(values, np.array(positions, np.int64))
