"""Working through waveforms a piece at a time, so that the work stays in the processor's cache."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfasc.audio import REMAINDER_SHARE
from tfasc.features import lite

SHORT_SAMPLES = 1 << 16
# [frames, samples] -> [frames, dims]. Each frame runs on to the end of its last hop, which saves a copy.
Describe = Callable[[tf.Tensor], tf.Tensor]


def size_of(tensor: tf.Tensor, axis: int) -> Any:
    """A Python integer where the shape is known, and else a tensor."""
    return tf.shape(tensor)[axis] if tensor.shape[axis] is None else tensor.shape[axis]


def part(tensor: tf.Tensor, axis: int, start: int, size: Any) -> tf.Tensor:
    """A stretch along one axis. Indexing would copy it a number at a time, and take five times as long."""
    starts, sizes, shape = [0] * tensor.shape.rank, [-1] * tensor.shape.rank, tensor.shape.as_list()
    starts[axis] = start
    sizes[axis] = size
    shape[axis] = size if isinstance(size, int) else None
    return tf.ensure_shape(tf.slice(tensor, starts, sizes), shape)


def each(function: Callable[[tf.Tensor], list[tf.Tensor]], batch: tf.Tensor, outputs: int) -> list[tf.Tensor]:
    """Apply a function to each row. A batch of one needs no loop."""
    if batch.shape[0] == 1:
        return [output[None] for output in function(tf.squeeze(batch, 0))]
    rows = tf.range(size_of(batch, 0))
    return tf.map_fn(lambda row: function(tf.gather(batch, row)), rows, fn_output_signature=[tf.float32] * outputs)


def _is_short(waveforms: tf.Tensor) -> bool:
    """Then a loop over them, or over blocks of their frames, would cost more than the cache saves."""
    if lite.is_tracing():
        return True
    return waveforms.shape[1] is not None and waveforms.shape[1] <= SHORT_SAMPLES


def by_segments(function: Callable[[tf.Tensor], list[tf.Tensor]], segments: tf.Tensor, outputs: int) -> list[tf.Tensor]:
    """Apply a function of batches to segments: at once if they are short, and else to one at a time."""
    if _is_short(segments):
        return function(segments)

    def of_one(segment: tf.Tensor) -> list[tf.Tensor]:
        return [tf.squeeze(output, 0) for output in function(tf.expand_dims(segment, 0))]

    return each(of_one, segments, outputs)


def window_starts(total: Any, window: int, hop: int) -> tf.Tensor:
    """Of long windows at even hops. As with segments, one more ends with the rest, unless that is under a twentieth."""
    rest = (total - window) % hop
    extra = rest * REMAINDER_SHARE >= total
    count = (total - window) // hop + 1 + (int(extra) if isinstance(extra, bool) else tf.cast(extra, tf.int32))
    return tf.minimum(tf.range(count) * hop, total - window)


def as_hops(waveforms: tf.Tensor, hops: Any, hop: int) -> tf.Tensor:
    """[batch, samples] -> [batch * hops, hop], with each waveform cut or padded to that many."""
    missing = hops * hop - size_of(waveforms, 1)
    missing = max(missing, 0) if isinstance(missing, int) else tf.maximum(missing, 0)
    padded = tf.pad(waveforms, [[0, 0], [0, missing]])
    return tf.reshape(part(padded, 1, 0, hops * hop), [-1, hop])


def _frames(hops: tf.Tensor, firsts: tf.Tensor, hops_per_frame: int) -> tf.Tensor:
    """[hops, hop] -> [frames, hops_per_frame * hop]. tf.signal.frame is slow unless length and hop share a factor."""
    taken = tf.gather(hops, tf.reshape(firsts, [-1, 1]) + tf.range(hops_per_frame))
    return tf.reshape(taken, [-1, hops_per_frame * hops.shape[1]])


def _at_once(describe: Describe, waveforms: tf.Tensor, length: int, hop: int) -> tf.Tensor:
    batch = size_of(waveforms, 0)
    count = (waveforms.shape[1] - length) // hop + 1
    hops_per_frame = -(-length // hop)
    hops_per_waveform = count + hops_per_frame - 1
    frames = as_hops(waveforms, hops_per_waveform, hop)
    if hops_per_frame > 1:
        firsts = tf.range(batch)[:, None] * hops_per_waveform + tf.range(count)
        frames = _frames(frames, firsts, hops_per_frame)
    values = describe(frames)
    return tf.reshape(values, [batch, count, values.shape[-1]])


def framewise(describe: Describe, waveforms: tf.Tensor, length: int, hop: int, block: int) -> tf.Tensor:
    """As `blockwise`, for a `describe` that takes any number of frames. Short waveforms then need no blocks."""
    if _is_short(waveforms):
        return _at_once(describe, waveforms, length, hop)
    return blockwise(describe, waveforms, length, hop, block)


def blockwise(describe: Describe, waveforms: tf.Tensor, length: int, hop: int, block: int) -> tf.Tensor:
    """Describe every whole frame of each waveform, `block` at a time: [batch, samples] -> [batch, frames, dims]."""
    if lite.is_tracing():
        return _at_once(describe, waveforms, length, hop)
    batch = size_of(waveforms, 0)
    count = (size_of(waveforms, 1) - length) // hop + 1
    blocks = (count + block - 1) // block
    hops_per_frame = -(-length // hop)
    hops_per_waveform = blocks * block + hops_per_frame - 1
    hops = as_hops(waveforms, hops_per_waveform, hop)

    def of_block(first: tf.Tensor) -> tf.Tensor:
        frames = _frames(hops, first + tf.range(block), hops_per_frame)
        return describe(tf.ensure_shape(frames, [block, None]))

    firsts = tf.range(batch)[:, None] * hops_per_waveform + tf.range(blocks) * block
    values = tf.map_fn(of_block, tf.reshape(firsts, [-1]), fn_output_signature=tf.float32, parallel_iterations=2)
    return part(tf.reshape(values, [batch, blocks * block, values.shape[-1]]), 1, 0, count)
