"""The tf.data graph that feeds a network: read, standardise, shuffle, cut clips, augment, batch, prefetch.

It shuffles the numbers of the clips in a block of segments, and one gather then cuts and rearranges a whole batch.
Data that fits in memory is one cached block. More than that streams, as blocks of shards in a random order.
"""

import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfasc import plugins
from tfasc.config.augment import Augment
from tfasc.config.member import Member
from tfasc.config.models import Network
from tfasc.data.augment import mixup, rearranged_steps
from tfasc.data.records import plain
from tfasc.data.training import Training
from tfasc.errors import UserError


class Batches(NamedTuple):
    dataset: tf.data.Dataset  # Of ([batch, steps, dims], [batch, classes]); a target sums to its clip's weight.
    per_epoch: int


def clip_steps(member: Member, steps: int) -> np.ndarray:
    """[clips, length]: the steps of a segment that each of its clips holds."""
    assert isinstance(member.model, Network)
    length = member.clip_steps or steps
    sequence = member.augment and member.augment.sequence
    if length > steps or (sequence and sequence.length > length):
        key = "model.clip_steps" if length > steps else "augment.sequence.length"
        raise UserError(f"{key} is more than a segment's {steps} steps of {member.features.kind}. Lower it.")
    starts = np.arange(0, steps - length + 1, member.model.clip_hop or max(length // 2, 1))
    return (starts[:, None] + np.arange(length)).astype(np.int32)


def batches(data: Training, member: Member, epochs: range, device: str | None = None) -> Batches:
    """Every clip once in each epoch. Order and augmentation depend on the seed and the epoch alone."""
    assert isinstance(member.model, Network)
    reader, size, augment = data.reader, member.model.batch_size, member.augment or Augment()
    clips = clip_steps(member, reader.steps)
    per_segment, length = clips.shape
    starts = tf.constant(clips[:, 0])
    labels, weights = tf.constant(data.labels), tf.constant(data.recording_weights)
    total = len(data.positions)
    block_size = math.ceil(total / math.ceil(total * reader.segment_bytes / reader.memory_bytes))

    def scaled(values: tf.Tensor, positions: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return data.scale(values), positions

    cached = reader.cached and [tf.concat(parts, axis=0) for parts in zip(*(scaled(*c) for c in reader.cached))]
    block_size = total if cached else block_size

    def fold_in(seed: tf.Tensor, number: tf.Tensor | int) -> tf.Tensor:
        return tf.random.experimental.stateless_fold_in(seed, tf.cast(number, tf.int64), alg="philox")

    def block_batches(values: tf.Tensor, positions: tf.Tensor, seed: tf.Tensor) -> tf.data.Dataset:
        count = tf.shape(values)[0] * per_segment
        order = tf.random.experimental.stateless_shuffle(tf.range(count), seed)
        rows = tf.reshape(values, [-1, reader.dims])

        def batch(number: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            # The last batch is filled with clips of no weight, so that all have one shape.
            places = tf.cast(number, tf.int32) * size + tf.range(size)
            chosen = tf.gather(order, places % count)
            segments, extras = chosen // per_segment, augment.model_extra or {}
            seeds = tf.unstack(tf.random.split(fold_in(seed, number), 2 + len(extras), alg="philox"))
            steps = rearranged_steps(size, length, augment.sequence, seeds[0]) if augment.sequence else tf.range(length)
            first = segments * reader.steps + tf.gather(starts, chosen % per_segment)
            inputs = tf.gather(rows, first[:, None] + steps)
            for (name, settings), own_seed in zip(extras.items(), seeds[2:]):
                inputs = plugins.function("augmentation", name)(inputs, own_seed, **settings)
            recordings = tf.gather(positions, segments)
            weight = tf.gather(weights, recordings) * tf.cast(places < count, tf.float32)
            targets = tf.one_hot(tf.gather(labels, recordings), data.classes) * weight[:, None]
            return mixup(inputs, targets, augment.mixup, seeds[1]) if augment.mixup else (inputs, targets)

        numbers = tf.data.Dataset.range(tf.cast((count + size - 1) // size, tf.int64))
        return numbers.map(plain(batch), num_parallel_calls=2, deterministic=True)

    def epoch_batches(epoch: tf.Tensor) -> tf.data.Dataset:
        seed = fold_in(tf.constant([member.seed or 0, 0], tf.int64), epoch)
        if cached:
            return block_batches(cached[0], cached[1], seed)
        blocks = reader.dataset(seed).map(plain(scaled)).unbatch().batch(block_size).enumerate()
        return blocks.flat_map(plain(lambda number, block: block_batches(block[0], block[1], fold_in(seed, number))))

    dataset = tf.data.Dataset.range(epochs.start, epochs.stop).flat_map(plain(epoch_batches))
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    dataset = dataset.with_options(options)
    dataset = dataset.apply(tf.data.experimental.prefetch_to_device(device, 2)) if device else dataset.prefetch(2)
    sizes = np.diff([*range(0, total, block_size), total])
    return Batches(dataset, int(np.ceil(sizes * per_segment / size).sum()))
