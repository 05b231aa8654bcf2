"""Cutting a waveform into frames, a block at a time, so that the work stays in the processor's cache."""

from collections.abc import Callable

import tensorflow as tf


def frame(samples: tf.Tensor, count: int | tf.Tensor, length: int, hop: int) -> tf.Tensor:
    """[samples] -> [count, length]. tf.signal.frame gathers sample by sample unless length and hop share a factor."""
    hops = -(-length // hop)
    rows = tf.reshape(samples[: (count + hops - 1) * hop], [-1, hop])
    return tf.concat([rows[i : i + count, : min(hop, length - i * hop)] for i in range(hops)], axis=1)


def blockwise(
    describe: Callable[[tf.Tensor], tf.Tensor], waveform: tf.Tensor, length: int, hop: int, block: int, xla: bool
) -> tf.Tensor:
    """Apply `describe`, [block, length] -> [block, dims], to every whole frame of a waveform.

    Every block has one shape, so XLA compiles once for audio of any length.
    """
    samples = tf.shape(waveform)[0] if waveform.shape[0] is None else waveform.shape[0]
    count = (samples - length) // hop + 1
    blocks = (count + block - 1) // block
    span = (block - (-length // hop) - 1) * hop

    def one(piece: tf.Tensor) -> tf.Tensor:
        return describe(frame(piece, block, length, hop))

    run = tf.function(one, jit_compile=True, autograph=False) if xla else one

    def step(index: tf.Tensor) -> tf.Tensor:
        piece = waveform[index * block * hop : index * block * hop + span]
        return run(tf.ensure_shape(tf.pad(piece, [[0, span - tf.shape(piece)[0]]]), [span]))

    values = tf.map_fn(step, tf.range(blocks), fn_output_signature=tf.float32, parallel_iterations=1 if xla else 4)
    values = tf.reshape(values, [-1, values.shape[-1]])[:count]
    return tf.ensure_shape(values, [count if isinstance(count, int) else None, None])
