"""Augmented clips from TFRecords, with nothing consuming them."""

from collections import deque
from functools import partial
from typing import Any

import numpy as np

from benchmarks.common import Row, Setup, in_turns
from tfasc.config import loading
from tfasc.runtime import start_tensorflow

RECORDINGS, EPOCHS = 358, 10


def run(setup: Setup) -> list[Row]:
    start_tensorflow()
    import tensorflow as tf

    from tfasc.data import pipeline, records
    from tfasc.data.store import Source
    from tfasc.data.training import Training
    from tfasc.scoring.targets import OneLabel

    path, rng = setup.scratch / "clips.tfrecord", np.random.default_rng(0)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for number in range(RECORDINGS):
            writer.write(
                records.record(
                    rng.standard_normal((998, 64)), "x", recording=number, last=int(number == RECORDINGS - 1)
                )
            )
    numbers = np.arange(RECORDINGS, dtype=np.int32)
    reader = records.ShardReader(Source([str(path)], [0]), numbers, 1e9)
    data = Training(reader, OneLabel(numbers % 15, 15), parts=numbers, balance=False)
    member = loading.load("sequence-augmentation").variants["lstm-sa"].member
    ours = pipeline.batches(data, member, range(EPOCHS)).dataset

    def cut(record: tf.Tensor) -> Any:
        fields = {"features": tf.io.FixedLenFeature([], tf.string), "recording": tf.io.FixedLenFeature([], tf.int64)}
        example = tf.io.parse_single_example(record, fields)
        frames = data.scale(tf.reshape(tf.io.decode_raw(example["features"], tf.float32), [998, 64]))
        return tf.signal.frame(frames, 128, 64, axis=0), tf.fill([14], example["recording"] % 15)

    def augment(clip: tf.Tensor, label: tf.Tensor) -> Any:
        steps = tf.random.uniform([2, 1], 0, 65, tf.int32) + tf.range(64)
        return tf.gather(clip, tf.reshape(steps, [128])), label

    clips = tf.data.TFRecordDataset(str(path)).map(cut).unbatch().cache().shuffle(14 * RECORDINGS).repeat(EPOCHS)
    theirs = clips.map(augment, tf.data.AUTOTUNE).batch(64).prefetch(tf.data.AUTOTUNE)
    times = in_turns(*(partial(deque, dataset, maxlen=0) for dataset in (ours, theirs)), rounds=5)
    our_time, their_time = (time * 25_000 / (14 * RECORDINGS * EPOCHS) for time in times)
    return [
        Row("25,000 augmented clips", our_time, target=1),
        Row("25,000 augmented clips", our_time, "cached per-example tf.data", their_time, 2),
    ]
