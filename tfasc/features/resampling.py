"""Resampling inside the graph, for features that have a rate of their own."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np
import tensorflow as tf

from tfasc.features.framing import size_of

ZERO_CROSSINGS = 24  # On each side of the filter.
KAISER_BETA = 8.6  # About 85 dB of rejection.
CUTOFF = 0.95  # Of the lower rate's band.
MIN_BLOCK = 128  # Output samples from one matrix product.
MAX_INPUTS = 256  # Of a block, if the ratio allows. Past that, the matrix is mostly zeros.
MAX_BLOCK = 2000


def _block(source_rate: int, rate: int) -> tuple[int, int]:
    """Input and output samples that last equally long. An odd ratio is rounded, by under 0.03%."""
    ratio = Fraction(source_rate, rate).limit_denominator(MAX_BLOCK)
    repeats = min(-(-MIN_BLOCK // ratio.denominator), -(-MAX_INPUTS // ratio.numerator))
    return ratio.numerator * repeats, ratio.denominator * repeats


def _filters(inputs: int, outputs: int) -> np.ndarray:
    """[margin + inputs + margin, outputs]: a windowed sinc at each output's place among the inputs."""
    band = CUTOFF * min(outputs / inputs, 1)
    reach = ZERO_CROSSINGS / band
    margin = int(np.ceil(reach))
    distances = np.arange(-margin, inputs + margin)[:, None] - np.arange(outputs) * inputs / outputs
    inside = np.maximum(1 - (distances / reach) ** 2, 0)
    window = np.i0(KAISER_BETA * np.sqrt(inside)) / np.i0(KAISER_BETA) * (inside > 0)
    return (band * np.sinc(band * distances) * window).astype(np.float32)


def resampler(source_rate: int, rate: int) -> Callable[[tf.Tensor], tf.Tensor]:
    """A function from [batch, samples] to the same sound at `rate`, by one matrix product for each block."""
    if source_rate == rate:
        return lambda waveforms: waveforms
    inputs, outputs = _block(source_rate, rate)
    filters = _filters(inputs, outputs)
    margin = (len(filters) - inputs) // 2
    blocks_per_window = -(-len(filters) // inputs)

    def resample(waveforms: tf.Tensor) -> tf.Tensor:
        batch, samples = size_of(waveforms, 0), size_of(waveforms, 1)
        # In two terms, since a long waveform's count times `outputs` would overflow.
        wanted = samples // inputs * outputs + (samples % inputs * outputs + inputs - 1) // inputs
        blocks = (samples + inputs - 1) // inputs
        after = (blocks + blocks_per_window - 1) * inputs - samples - margin
        padded = tf.pad(waveforms, [[0, 0], [margin, after]])
        rows = tf.reshape(padded, [batch, blocks + blocks_per_window - 1, inputs])
        parts = [rows[:, part : part + blocks, : len(filters) - part * inputs] for part in range(blocks_per_window)]
        return tf.reshape(tf.concat(parts, axis=2) @ filters, [batch, blocks * outputs])[:, :wanted]

    return resample
