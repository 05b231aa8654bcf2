"""Training data made from given arrays, through real shards."""

import numpy as np
import tensorflow as tf

from tfasc.data import records
from tfasc.data.store import Source
from tfasc.data.training import Training


def source(folder, values, owners=None, per_shard=4):
    """`values` is [segments, steps, dims], and `owners` is each segment's recording."""
    owners = np.arange(len(values)) if owners is None else np.asarray(owners)
    firsts = list(range(0, owners.max() + 1, per_shard))
    for first in firsts:
        with tf.io.TFRecordWriter(str(folder / f"{first}.tfrecord")) as writer:
            for index in np.flatnonzero((owners >= first) & (owners < first + per_shard)):
                writer.write(records.record(values[index], "x", recording=owners[index] - first))
    return Source(folder, [f"{first}.tfrecord" for first in firsts], firsts)


def training(folder, values, labels, owners=None, memory=1e9, balance=False, per_shard=4):
    everything = np.arange(len(labels))
    reader = records.Reader(source(folder, values, owners, per_shard), everything, memory)
    return Training(reader, np.asarray(labels, np.int32), everything // 7 % 3, max(labels) + 1, balance)
