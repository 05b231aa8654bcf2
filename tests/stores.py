"""Training data made from given arrays: in memory, or through real shards."""

import numpy as np
import tensorflow as tf

from tfasc.data import records
from tfasc.data.readers import ArrayReader
from tfasc.data.store import Source
from tfasc.data.training import Training
from tfasc.scoring.targets import OneLabel


def shard_reader(folder, values, memory, per_shard):
    """`values` is [recordings, steps, dims]."""
    firsts = list(range(0, len(values), per_shard))
    for first in firsts:
        with tf.io.TFRecordWriter(str(folder / f"{first}.tfrecord")) as writer:
            for number, features in enumerate(values[first : first + per_shard]):
                writer.write(records.record(features, "x", recording=number, last=int(number == per_shard - 1)))
    source = Source([str(folder / f"{first}.tfrecord") for first in firsts], firsts)
    return records.ShardReader(source, np.arange(len(values)), memory)


def training(values, labels, owners=None, memory=1e9, balance=False, **options):
    """`values` is a reader, or [segments, steps, dims] with each segment's recording in `owners`."""
    reader = ArrayReader(values, owners, memory) if isinstance(values, np.ndarray) else values
    parts = np.arange(len(labels)) // 7 % 3
    return Training(reader, OneLabel(labels, max(labels) + 1), parts, balance, **options)
