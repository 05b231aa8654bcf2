"""Log-mel frames."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfasc.config.features import Logmel
from tfasc.errors import UserError
from tfasc.features.framing import blockwise

FLOOR = 1e-10
BLOCK_SAMPLES = 1 << 17


class _Filters(NamedTuple):
    """Neighbouring bands, over only the bins that they use."""

    bins: slice
    weights: np.ndarray  # [bins, bands]


def _filters(settings: Logmel, rate: int, fft_size: int) -> list[_Filters]:
    """Most bands are narrow and low, so two products over only the bins that they use do half the work of one."""
    high_hz = min(settings.high_hz or rate, rate / 2)
    if settings.low_hz >= high_hz:
        raise UserError(f"low_hz is {settings.low_hz:g}, but audio at {rate:,} Hz ends at {rate / 2:g}. Lower it.")
    matrix = tf.signal.linear_to_mel_weight_matrix(settings.bands, fft_size // 2 + 1, rate, settings.low_hz, high_hz)
    filters = []
    for weights in np.split(matrix.numpy(), [3 * settings.bands // 4], axis=1):
        if weights.size:
            used = weights.nonzero()[0].tolist() or [0]
            bins = slice(used[0], used[-1] + 1)
            filters.append(_Filters(bins, weights[bins]))
    return filters


def _logarithm(power: tf.Tensor, settings: Logmel) -> tf.Tensor:
    """With `range_db`, the floor rises to that far below the waveform's mean, so that digital silence is no outlier."""
    floor = FLOOR
    if settings.range_db:
        floor += tf.reduce_mean(power, axis=[1, 2], keepdims=True) * 10 ** (-settings.range_db / 10)
    return tf.math.log(power + floor)


def build(wanted: Sequence[Logmel], rate: int, xla: bool) -> Callable[[tf.Tensor], list[tf.Tensor]]:
    """ln(mel(|STFT|²) + floor), with a periodic Hann window and tf.signal's filters.

    The settings have one framing, and so share one spectrum.
    """
    length, hop = wanted[0].framing(rate)
    fft_size = 1 << (length - 1).bit_length()
    window = tf.signal.hann_window(length).numpy()
    scales = {(settings.bands, settings.low_hz, settings.high_hz): settings for settings in wanted}
    filters = [part for settings in scales.values() for part in _filters(settings, rate, fft_size)]
    bins_used = max(part.bins.stop for part in filters)

    def describe(frames: tf.Tensor) -> tf.Tensor:
        spectrum = tf.signal.rfft(frames * window, [fft_size])[:, :bins_used]
        power = tf.square(tf.math.real(spectrum)) + tf.square(tf.math.imag(spectrum))
        return tf.concat([power[:, part.bins] @ part.weights for part in filters], axis=1)

    def compute(waveforms: tf.Tensor) -> list[tf.Tensor]:
        joined = blockwise(describe, waveforms, length, hop, max(BLOCK_SAMPLES // fft_size, 1), xla)
        powers = dict(zip(scales, tf.split(joined, [settings.bands for settings in scales.values()], axis=2)))
        return [_logarithm(powers[settings.bands, settings.low_hz, settings.high_hz], settings) for settings in wanted]

    return compute


def names(settings: Logmel) -> list[str]:
    return [f"mel{band}" for band in range(settings.bands)]
