"""Resampling inside the graph, for features that have a rate of their own."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np
import tensorflow as tf

from tfasc.features.framing import as_hops, part, size_of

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
    """A function from [batch, samples] to the same sound at `rate`, by matrix products over blocks."""
    if source_rate == rate:
        return lambda waveforms: waveforms
    inputs, outputs = _block(source_rate, rate)
    filters = _filters(inputs, outputs)
    margin = (len(filters) - inputs) // 2
    # An output block draws on several input blocks, each through its own rows of the filters.
    by_offset = np.split(filters, range(inputs, len(filters), inputs))

    def resample(waveforms: tf.Tensor) -> tf.Tensor:
        batch, samples = size_of(waveforms, 0), size_of(waveforms, 1)
        # In two terms, since a long waveform's count times `outputs` would overflow.
        wanted = samples // inputs * outputs + (samples % inputs * outputs + inputs - 1) // inputs
        blocks = (samples + inputs - 1) // inputs
        padded_blocks = blocks + len(by_offset) - 1
        rows = as_hops(tf.pad(waveforms, [[0, 0], [margin, 0]]), padded_blocks, inputs)
        shares = []
        for offset, matrix in enumerate(by_offset):
            share = tf.reshape(part(rows, 1, 0, len(matrix)) @ matrix, [batch, padded_blocks * outputs])
            shares.append(part(share, 1, offset * outputs, wanted))
        return tf.add_n(shares)

    return resample
