"""Log-mel frames."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfasc.config.features import Logmel
from tfasc.errors import UserError
from tfasc.features import fourier, lite
from tfasc.features.framing import by_segments, framewise, size_of
from tfasc.features.resampling import resampler

FLOOR = 1e-10
EQUALISED_RANGE = 1e-8  # Of the mean power. A bin that is weaker than this holds only rounding, and is not raised.
BLOCK_SAMPLES = 1 << 17
LITE_BANDS = 16  # In each product. The fewer, the fewer zeros a LiteRT file holds.


class _Filters(NamedTuple):
    """Neighbouring bands, over only the bins that they use."""

    bins: slice
    weights: np.ndarray  # [bins, bands]


def _filters(settings: Logmel, rate: float, fft_size: int) -> list[_Filters]:
    """Most bands are narrow and low, so two products over only the bins that they use do half the work of one."""
    high_hz = min(settings.high_hz or rate, rate / 2)
    if settings.low_hz >= high_hz:
        raise UserError(f"low_hz is {settings.low_hz:g}, but audio at {rate:,} Hz ends at {rate / 2:g}. Lower it.")
    matrix = tf.signal.linear_to_mel_weight_matrix(settings.bands, fft_size // 2 + 1, rate, settings.low_hz, high_hz)
    filters = []
    cuts = list(range(0, settings.bands, LITE_BANDS)) if lite.is_tracing() else [3 * settings.bands // 4]
    for weights in np.split(matrix.numpy(), cuts, axis=1):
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


def _mel_power(power: tf.Tensor, filters: list[_Filters]) -> tf.Tensor:
    """[..., bins] -> [..., bands]"""
    return tf.concat([power[..., part.bins] @ part.weights for part in filters], axis=-1)


def _equalised_mel_power(power: tf.Tensor, filters: list[_Filters]) -> tf.Tensor:
    """[batch, frames, bins] -> [batch, frames, bands], with each bin over its own mean, which undoes any filter."""
    mean = tf.reduce_mean(power, axis=1)
    gains = 1 / (mean + EQUALISED_RANGE * tf.reduce_mean(mean, axis=1, keepdims=True) + FLOOR)
    return tf.concat([power[..., part.bins] @ (gains[:, part.bins, None] * part.weights) for part in filters], axis=2)


def _scale(settings: Logmel) -> Hashable:
    """Settings with one scale have the same power in each band."""
    return settings.bands, settings.low_hz, settings.high_hz, settings.equalise


def build(wanted: Sequence[Logmel], rate: int, xla: bool) -> Callable[[tf.Tensor], list[tf.Tensor]]:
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
    all_filters = [part for parts in filters for part in parts]

    def power_of(frames: tf.Tensor, bins: int = fft_size // 2 + 1) -> tf.Tensor:
        return fourier.power(frames, window, fft_size, bins)

    def from_blocks(waveforms: tf.Tensor) -> list[tf.Tensor]:
        """The quicker way, in which no more than a block's spectrum is ever held."""
        bins = max(part.bins.stop for part in all_filters)
        joined = framewise(
            lambda frames: _mel_power(power_of(frames, bins), all_filters), waveforms, length, hop, block, xla
        )
        return tf.split(joined, [settings.bands for settings in distinct], axis=2)

    def from_spectrogram(waveforms: tf.Tensor) -> list[tf.Tensor]:
        power = framewise(power_of, waveforms, length, hop, block, xla)
        pooling = [_equalised_mel_power if settings.equalise else _mel_power for settings in distinct]
        return [pool(power, parts) for pool, parts in zip(pooling, filters)]

    def compute(waveforms: tf.Tensor) -> list[tf.Tensor]:
        if factor > 1:
            waveforms = decimate(waveforms)[:, : size_of(waveforms, 1) // factor]
        if any(settings.equalise for settings in wanted):
            powers = by_segments(from_spectrogram, waveforms, segments=waveforms, outputs=len(distinct))
        else:
            powers = from_blocks(waveforms)
        by_scale = dict(zip(map(_scale, distinct), powers))
        return [_logarithm(by_scale[_scale(settings)], settings) for settings in wanted]

    return compute


def names(settings: Logmel) -> list[str]:
    return [f"mel{band}" for band in range(settings.bands)]
