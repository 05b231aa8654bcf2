"""Log-mel frames."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfasc.config.features import Logmel
from tfasc.errors import UserError
from tfasc.features import fourier
from tfasc.features.framing import framewise, part, size_of
from tfasc.features.resampling import resampler

FLOOR = 1e-10
EQUALISED_RANGE = 1e-8  # Of the mean power. A bin that is weaker than this holds only rounding, and is not raised.
BLOCK_SAMPLES = 1 << 17
BANDS_AT_ONCE = 16  # The fewer in a product, the fewer zeros it multiplies, and a LiteRT file holds.


class _Filters(NamedTuple):
    """Neighbouring bands, over only the bins that they use."""

    bins: slice
    weights: np.ndarray  # [bins, bands]

    def taken(self, values: tf.Tensor) -> tf.Tensor:
        """Those bins, of the last axis."""
        return part(values, -1, self.bins.start, len(self.weights))


def _filters(settings: Logmel, rate: float, fft_size: int) -> list[_Filters]:
    high_hz = min(settings.high_hz or rate, rate / 2)
    if settings.low_hz >= high_hz:
        raise UserError(f"low_hz is {settings.low_hz:g}, but audio at {rate:,} Hz ends at {rate / 2:g}. Lower it.")
    matrix = tf.signal.linear_to_mel_weight_matrix(settings.bands, fft_size // 2 + 1, rate, settings.low_hz, high_hz)
    filters = []
    for weights in np.split(matrix.numpy(), range(BANDS_AT_ONCE, settings.bands, BANDS_AT_ONCE), axis=1):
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


def _mel_power(power: tf.Tensor, filters: list[_Filters]) -> tf.Tensor:
    """[frames, bins] -> [frames, bands]"""
    return tf.concat([bands.taken(power) @ bands.weights for bands in filters], axis=1)


def _equalised(power: tf.Tensor) -> tf.Tensor:
    """[batch, frames, bins], with each bin over its own mean, which undoes any filter."""
    mean = tf.reduce_mean(power, axis=1, keepdims=True)
    return power * (1 / (mean + EQUALISED_RANGE * tf.reduce_mean(mean, axis=2, keepdims=True) + FLOOR))


def _scale(settings: Logmel) -> Hashable:
    """Settings with one scale have the same power in each band."""
    return settings.bands, settings.low_hz, settings.high_hz, settings.equalise


def build(wanted: Sequence[Logmel], rate: int) -> Callable[[tf.Tensor], list[tf.Tensor]]:
    """ln(mel(|STFT|²) + floor), with a periodic Hann window and tf.signal's filters.

    The settings have one framing and decimation, and so share one spectrum.
    """
    factor = wanted[0].decimation(rate)
    decimate = resampler(factor, 1)
    length, hop = (samples // factor for samples in wanted[0].framing(rate))
    fft_size = 1 << (length - 1).bit_length()
    block = max(BLOCK_SAMPLES // fft_size, 1)
    window = factor * tf.signal.hann_window(length).numpy()  # Decimation then changes no power.
    distinct = list({_scale(settings): settings for settings in wanted}.values())
    filters = [_filters(settings, rate / factor, fft_size) for settings in distinct]
    all_filters = [bands for of_scale in filters for bands in of_scale]

    def power_of(frames: tf.Tensor, bins: int = fft_size // 2 + 1) -> tf.Tensor:
        return fourier.power(frames, window, fft_size, bins)

    def from_blocks(waveforms: tf.Tensor) -> list[tf.Tensor]:
        """The quicker way, in which no more than a block's spectrum is ever held."""
        bins = max(bands.bins.stop for bands in all_filters)
        joined = framewise(
            lambda frames: _mel_power(power_of(frames, bins), all_filters), waveforms, length, hop, block
        )
        return tf.split(joined, [settings.bands for settings in distinct], axis=2)

    def from_spectrogram(waveforms: tf.Tensor) -> list[tf.Tensor]:
        plain = framewise(power_of, waveforms, length, hop, block)
        equalised = _equalised(plain)
        by_scale = []
        for settings, of_scale in zip(distinct, filters):
            power = tf.reshape(equalised if settings.equalise else plain, [-1, plain.shape[2]])
            shape = [size_of(plain, 0), size_of(plain, 1), settings.bands]
            by_scale.append(tf.reshape(_mel_power(power, of_scale), shape))
        return by_scale

    def compute(waveforms: tf.Tensor) -> list[tf.Tensor]:
        if factor > 1:
            waveforms = part(decimate(waveforms), 1, 0, size_of(waveforms, 1) // factor)
        equalises = any(settings.equalise for settings in wanted)
        powers = from_spectrogram(waveforms) if equalises else from_blocks(waveforms)
        by_scale = dict(zip(map(_scale, distinct), powers))
        return [_logarithm(by_scale[_scale(settings)], settings) for settings in wanted]

    return compute


def names(settings: Logmel) -> list[str]:
    return [f"mel{band}" for band in range(settings.bands)]
