"""The tf.data graph that feeds a network: read, standardise, shuffle, cut clips, augment, batch, prefetch.

It shuffles the numbers of the clips in a block of segments, and one gather then cuts and rearranges a whole batch.
Data that fits in memory is one cached block. More than that streams, as blocks of shards in a random order.
"""

import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfasc import plugins
from tfasc.config.member import Augment, Member
from tfasc.config.models import Network
from tfasc.data import augment
from tfasc.data.training import Training
from tfasc.errors import UserError
from tfasc.runtime import without_autograph


class Batches(NamedTuple):
    dataset: tf.data.Dataset  # Of ([batch, steps, dims], [batch, classes]); a target sums to its clip's weight.
    per_epoch: int


def clip_steps(member: Member, steps: int) -> np.ndarray:
    """[clips, length]: the steps of a segment that each of its clips holds."""
    assert isinstance(member.model, Network)
    length = member.clip_steps or steps
    if length > steps or (member.sequence and member.sequence.length > length):
        key = "model.clip_steps" if length > steps else "augment.sequence.length"
        raise UserError(f"{key} is more than a segment's {steps} steps of {member.features.kind}. Lower it.")
    hop = member.model.clip_hop or max(length // 2, 1)
    starts = np.arange(0, steps - length + 1, hop)
    return (starts[:, None] + np.arange(length)).astype(np.int32)


def _fold_in(seed: tf.Tensor, number: tf.Tensor | int) -> tf.Tensor:
    return tf.random.experimental.stateless_fold_in(seed, tf.cast(number, tf.int64), alg="philox")


class _Cutter:
    """Turns a block of standardised segments into shuffled, augmented batches of clips."""

    def __init__(self, data: Training, member: Member) -> None:
        assert isinstance(member.model, Network)
        clips = clip_steps(member, data.reader.steps)
        self.clips_per_segment, self.clip_length = clips.shape
        self.clip_starts = tf.constant(clips[:, 0])
        self.segment_steps = data.reader.steps
        self.batch_size = member.model.batch_size
        self.settings = member.augment or Augment()
        self.targets = tf.constant(data.targets.for_loss)
        self.weights = tf.constant(data.recording_weights)

    def _batch(
        self, rows: tf.Tensor, positions: tf.Tensor, clips: tf.Tensor, is_real: tf.Tensor, seed: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """`rows` is the block as [segments * steps, dims], and `clips` numbers the clips to take from it."""
        plugin_settings = self.settings.model_extra or {}
        sequence_seed, mixup_seed, *plugin_seeds, style_seed, mask_seed = tf.unstack(
            tf.random.split(seed, 4 + len(plugin_settings), alg="philox")
        )
        steps = tf.range(self.clip_length)
        if self.settings.sequence:
            steps = augment.rearranged_steps(self.batch_size, self.clip_length, self.settings.sequence, sequence_seed)
        segments = clips // self.clips_per_segment
        first_rows = segments * self.segment_steps + tf.gather(self.clip_starts, clips % self.clips_per_segment)
        inputs = tf.gather(rows, first_rows[:, None] + steps)
        if self.settings.freq_mixstyle:
            inputs = augment.freq_mixstyle(inputs, self.settings.freq_mixstyle, style_seed)
        if self.settings.specaugment:
            inputs = augment.specaugment(inputs, self.settings.specaugment, mask_seed)
        for (name, settings), plugin_seed in zip(plugin_settings.items(), plugin_seeds):
            inputs = plugins.function("augmentation", name)(inputs, plugin_seed, **settings)

        recordings = tf.gather(positions, segments)
        weights = tf.gather(self.weights, recordings) * tf.cast(is_real, tf.float32)
        targets = tf.cast(tf.gather(self.targets, recordings), tf.float32) * weights[:, None]
        if self.settings.mixup:
            return augment.mixup(inputs, targets, self.settings.mixup, mixup_seed)
        return inputs, targets

    def batches(self, values: tf.Tensor, positions: tf.Tensor, seed: tf.Tensor) -> tf.data.Dataset:
        count = tf.shape(values)[0] * self.clips_per_segment
        order = tf.random.experimental.stateless_shuffle(tf.range(count), seed)
        rows = tf.reshape(values, [-1, values.shape[2]])

        @without_autograph
        def batch(number: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            # The last batch is filled with clips of no weight, so that all have one shape.
            places = tf.cast(number, tf.int32) * self.batch_size + tf.range(self.batch_size)
            clips = tf.gather(order, places % count)
            return self._batch(rows, positions, clips, places < count, _fold_in(seed, number))

        batch_count = (count + self.batch_size - 1) // self.batch_size
        numbers = tf.data.Dataset.range(tf.cast(batch_count, tf.int64))
        return numbers.map(batch, num_parallel_calls=2, deterministic=True)


def batches(data: Training, member: Member, epochs: range, device: str | None = None) -> Batches:
    """Every clip once in each epoch. Order and augmentation depend on the seed and the epoch alone."""
    reader = data.reader
    cutter = _Cutter(data, member)
    total = len(data.positions)
    if reader.cached:
        block_size = total
        all_values = tf.concat([data.scale(chunk.values) for chunk in reader.cached], axis=0)
        all_positions = tf.concat([chunk.positions for chunk in reader.cached], axis=0)
    else:
        block_count = math.ceil(total * reader.segment_bytes / reader.memory_bytes)
        block_size = math.ceil(total / block_count)

    @without_autograph
    def epoch_batches(epoch: tf.Tensor) -> tf.data.Dataset:
        seed = _fold_in(tf.constant([member.seed or 0, 0], tf.int64), epoch)
        if reader.cached:
            return cutter.batches(all_values, all_positions, seed)
        scaled = reader.dataset(seed).map(without_autograph(lambda values, positions: (data.scale(values), positions)))
        blocks = scaled.unbatch().batch(block_size).enumerate()
        return blocks.flat_map(
            without_autograph(lambda number, block: cutter.batches(block[0], block[1], _fold_in(seed, number)))
        )

    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    dataset = tf.data.Dataset.range(epochs.start, epochs.stop).flat_map(epoch_batches).with_options(options)
    dataset = dataset.apply(tf.data.experimental.prefetch_to_device(device, 2)) if device else dataset.prefetch(2)
    block_sizes = np.diff([*range(0, total, block_size), total])
    batches_by_block = np.ceil(block_sizes * cutter.clips_per_segment / cutter.batch_size)
    return Batches(dataset, per_epoch=int(batches_by_block.sum()))
