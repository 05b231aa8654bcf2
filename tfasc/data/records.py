"""Writing and reading the shards. tfrecords/README.md gives the format."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfasc import audio
from tfasc.config.features import AudioFormat, Features
from tfasc.data.store import Shard, Source
from tfasc.features.extraction import segment_features
from tfasc.files import atomic

CHUNK_BYTES = 16_000_000
plain = tf.autograph.experimental.do_not_convert  # AutoGraph would only slow the tracing of these functions.


def record(values: np.ndarray, file: str, **numbers: int) -> bytes:
    example = tf.train.Example()
    fields = example.features.feature
    fields["features"].bytes_list.value.append(values.astype("<f4", copy=False).tobytes())
    fields["shape"].int64_list.value.extend(values.shape)
    fields["file"].bytes_list.value.append(os.fsencode(file))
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


def write_shard(root: Path, shard: Shard, fmt: AudioFormat, targets: dict[Path, Features]) -> None:
    """Write each target that is missing or damaged. The audio is decoded once for all of them."""
    targets = {path: features for path, features in targets.items() if not intact(path)}
    if not targets:
        return
    compute = segment_features(list(targets.values()), fmt)
    pieces = (
        (file, recording, segment, samples)
        for recording, (file, digest) in enumerate(zip(shard.files, shard.digests))
        for segment, (_, samples) in enumerate(
            audio.segments(audio.file_blocks(root / file, fmt.sample_rate, digest), fmt.segment_samples)
        )
    )
    with ExitStack() as stack:
        writers = [stack.enter_context(tf.io.TFRecordWriter(str(stack.enter_context(atomic(p))))) for p in targets]
        following = next(pieces, None)
        while following:
            (file, recording, segment, samples), following = following, next(pieces, None)
            for writer, values in zip(writers, compute(samples)):
                writer.write(record(values, file, recording=recording, segment=segment, last=int(not following)))


class Reader:
    """The segments of some recordings. Each comes with its recording's position among them."""

    def __init__(self, source: Source, recordings: np.ndarray, memory_bytes: float) -> None:
        needed = np.unique(np.searchsorted(source.firsts, recordings, "right") - 1)
        self.paths = [str(source.folder / source.names[shard]) for shard in needed]
        self.firsts = np.array(source.firsts)[needed]
        self.recordings, self.memory_bytes = recordings.astype(np.int64), memory_bytes
        self.steps, self.dims = _numbers(next(_examples(Path(self.paths[0]))), "shape")
        self.segment_bytes = 4 * self.steps * self.dims
        self.cached: list[tuple[np.ndarray, np.ndarray]] | None = None

    def dataset(self, seed: tf.Tensor | None = None) -> tf.data.Dataset:
        """Chunks of ([segments, steps, dims], [segments]). With a seed, the shards come in a random order."""
        paths, firsts, wanted = tf.constant(self.paths), tf.constant(self.firsts), tf.constant(self.recordings)
        if seed is not None:
            order = tf.random.experimental.stateless_shuffle(tf.range(len(self.paths)), seed)
            paths, firsts = tf.gather(paths, order), tf.gather(firsts, order)
        fields = {"features": tf.io.FixedLenFeature([], tf.string), "recording": tf.io.FixedLenFeature([], tf.int64)}

        def read(path: tf.Tensor, first: tf.Tensor) -> tf.data.Dataset:
            records = tf.data.TFRecordDataset(path, buffer_size=1 << 20)
            return tf.data.Dataset.zip(records, tf.data.Dataset.from_tensors(first).repeat())

        def parse(records: tf.Tensor, first: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            parsed = tf.io.parse_example(records, fields)
            recording = parsed["recording"] + first
            position = tf.minimum(tf.searchsorted(wanted, recording), len(self.recordings) - 1)
            kept = tf.where(tf.gather(wanted, position) == recording)[:, 0]
            values = tf.io.decode_raw(tf.gather(parsed["features"], kept), tf.float32)
            return tf.reshape(values, [-1, self.steps, self.dims]), tf.gather(position, kept)

        shards = tf.data.Dataset.from_tensor_slices((paths, firsts)).flat_map(plain(read))
        return shards.batch(max(CHUNK_BYTES // self.segment_bytes, 1)).map(plain(parse))

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The chunks in order. If the first pass finds that they fit in memory, later ones are from there."""
        if self.cached is not None:
            yield from self.cached
            return
        kept: list[tuple[np.ndarray, np.ndarray]] = []
        size = 0
        for chunk in self.dataset().as_numpy_iterator():
            if len(chunk[1]):
                size += chunk[0].nbytes
                kept = [*kept, chunk] if size <= self.memory_bytes else []
                yield chunk
        self.cached = kept or None
