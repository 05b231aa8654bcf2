"""Working through waveforms a piece at a time, so that the work stays in the processor's cache."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfasc.audio import REMAINDER_SHARE
from tfasc.features import lite

SHORT_SAMPLES = 1 << 16


def size_of(tensor: tf.Tensor, axis: int) -> Any:
    """A Python integer where the shape is known, and else a tensor."""
    return tf.shape(tensor)[axis] if tensor.shape[axis] is None else tensor.shape[axis]


def each(function: Callable[[Any], list[tf.Tensor]], batch: Any, outputs: int) -> list[tf.Tensor]:
    """Apply a function to each row of a tensor, or of a list of tensors. A batch of one needs no loop."""
    if tf.nest.flatten(batch)[0].shape[0] == 1:
        only_row = tf.nest.map_structure(lambda tensor: tensor[0], batch)
        return [output[None] for output in function(only_row)]
    return tf.map_fn(function, batch, fn_output_signature=[tf.float32] * outputs)


def _is_short(waveforms: tf.Tensor) -> bool:
    """Then a loop over them, or over blocks of their frames, would cost more than the cache saves."""
    if lite.is_tracing():
        return True
    return waveforms.shape[1] is not None and waveforms.shape[1] <= SHORT_SAMPLES


def by_segments(
    function: Callable[[Any], list[tf.Tensor]], batch: Any, segments: tf.Tensor, outputs: int
) -> list[tf.Tensor]:
    """Apply a function of batches to one made from `segments`: at once if they are short, and else a row at a time."""
    if _is_short(segments):
        return function(batch)

    def of_row(row: Any) -> list[tf.Tensor]:
        batch_of_one = tf.nest.map_structure(lambda tensor: tensor[None], row)
        return [output[0] for output in function(batch_of_one)]

    return each(of_row, batch, outputs)


def window_starts(total: Any, window: int, hop: int) -> tf.Tensor:
    """Of long windows at even hops. As with segments, one more ends with the rest, unless that is under a twentieth."""
    rest = (total - window) % hop
    extra = rest * REMAINDER_SHARE >= total
    count = (total - window) // hop + 1 + (int(extra) if isinstance(extra, bool) else tf.cast(extra, tf.int32))
    return tf.minimum(tf.range(count) * hop, total - window)


def frame(samples: tf.Tensor, count: int, length: int, hop: int) -> tf.Tensor:
    """[..., samples] -> [..., count, length]. tf.signal.frame is slow unless length and hop share a factor."""
    hops_per_frame = -(-length // hop)
    hops = count + hops_per_frame - 1
    batch = [size_of(samples, axis) for axis in range(samples.shape.rank - 1)]
    rows = tf.reshape(samples[..., : hops * hop], [*batch, hops, hop])
    columns = [rows[..., part : part + count, : min(hop, length - part * hop)] for part in range(hops_per_frame)]
    return tf.concat(columns, axis=-1)


def _at_once(describe: Callable[[tf.Tensor], tf.Tensor], waveforms: tf.Tensor, length: int, hop: int) -> tf.Tensor:
    count = (waveforms.shape[1] - length) // hop + 1
    frames = frame(tf.pad(waveforms, [[0, 0], [0, hop]]), count, length, hop)
    values = describe(tf.reshape(frames, [-1, length]))
    return tf.reshape(values, [size_of(waveforms, 0), count, values.shape[-1]])


def framewise(
    describe: Callable[[tf.Tensor], tf.Tensor], waveforms: tf.Tensor, length: int, hop: int, block: int, xla: bool
) -> tf.Tensor:
    """As `blockwise`, for a `describe` that takes any number of frames. Short waveforms then need no blocks."""
    if _is_short(waveforms):
        return _at_once(describe, waveforms, length, hop)
    return blockwise(describe, waveforms, length, hop, block, xla)


def blockwise(
    describe: Callable[[tf.Tensor], tf.Tensor], waveforms: tf.Tensor, length: int, hop: int, block: int, xla: bool
) -> tf.Tensor:
    """Apply `describe`, [block, length] -> [block, dims], to every whole frame of each waveform.

    That is [batch, samples] -> [batch, frames, dims]. Every block has one shape, so XLA compiles once for any length.
    """
    if lite.is_tracing():
        return _at_once(describe, waveforms, length, hop)
    batch = size_of(waveforms, 0)
    frames = (size_of(waveforms, 1) - length) // hop + 1
    blocks = (frames + block - 1) // block
    hops_per_frame = -(-length // hop)
    span = (block + hops_per_frame - 1) * hop

    def describe_piece(piece: tf.Tensor) -> tf.Tensor:
        return describe(frame(piece, block, length, hop))

    run = tf.function(describe_piece, jit_compile=True, autograph=False) if xla else describe_piece

    def step(index: tf.Tensor) -> tf.Tensor:
        start = index % blocks * block * hop
        piece = waveforms[index // blocks, start : start + span]
        padded = tf.pad(piece, [[0, span - tf.shape(piece)[0]]])
        return run(tf.reshape(padded, [span]))

    steps = tf.range(batch * blocks)
    values = tf.map_fn(step, steps, fn_output_signature=tf.float32, parallel_iterations=1 if xla else 4)
    return tf.reshape(values, [batch, blocks * block, values.shape[-1]])[:, :frames]
