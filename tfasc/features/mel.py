"""Log-mel frames."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tfasc.config.features import Logmel
from tfasc.errors import UserError
from tfasc.features.framing import blockwise

FLOOR = 1e-10
BLOCK_SAMPLES = 1 << 17


def _filters(settings: Logmel, rate: int, size: int) -> list[tuple[slice, np.ndarray]]:
    """Most bands are narrow and low, so two products over only the bins that they use do half the work of one."""
    high_hz = min(settings.high_hz or rate, rate / 2)
    if settings.low_hz >= high_hz:
        raise UserError(f"low_hz is {settings.low_hz:g}, but audio at {rate:,} Hz ends at {rate / 2:g}. Lower it.")
    filters = tf.signal.linear_to_mel_weight_matrix(settings.bands, size // 2 + 1, rate, settings.low_hz, high_hz)
    groups = [group for group in np.split(filters.numpy(), [3 * settings.bands // 4], axis=1) if group.size]
    spans = [slice(bins[0], bins[-1] + 1) for bins in (group.nonzero()[0].tolist() or [0] for group in groups)]
    return [(span, group[span]) for span, group in zip(spans, groups)]


def together(waveform: tf.Tensor, rate: int, wanted: Sequence[Logmel], xla: bool) -> list[tf.Tensor]:
    """The `frames` of several settings that have one framing, from one spectrum."""
    length, hop = wanted[0].framing(rate)
    size = 1 << (length - 1).bit_length()
    with tf.init_scope():
        window = tf.signal.hann_window(length).numpy()
        filters = [part for settings in wanted for part in _filters(settings, rate, size)]

    def describe(block: tf.Tensor) -> tf.Tensor:
        spectrum = tf.signal.rfft(block * window, [size])[:, : max(span.stop for span, _ in filters)]
        power = tf.square(tf.math.real(spectrum)) + tf.square(tf.math.imag(spectrum))
        return tf.concat([power[:, span] @ weights for span, weights in filters], axis=1)

    joined, found = blockwise(describe, waveform, length, hop, max(BLOCK_SAMPLES // size, 1), xla), []
    for settings, power in zip(wanted, tf.split(joined, [settings.bands for settings in wanted], axis=1)):
        relative = tf.reduce_mean(power) * 10 ** (-settings.range_db / 10) if settings.range_db else 0.0
        found.append(tf.math.log(power + (relative + FLOOR)))
    return found


def frames(waveform: tf.Tensor, rate: int, settings: Logmel, xla: bool) -> tf.Tensor:
    """ln(mel(|STFT|²) + floor), with a periodic Hann window and tf.signal's filters: [samples] -> [frames, bands].

    With `range_db`, the floor rises to that far below the waveform's mean, so that digital silence is no outlier.
    """
    return together(waveform, rate, [settings], xla)[0]


def names(settings: Logmel) -> list[str]:
    return [f"mel{band}" for band in range(settings.bands)]
