"""Wavelet packet transform energy (WPTE) and wavelet energy features (WEF), after Qian et al., DCASE 2017.

A level of the tree is held as [samples, nodes * frames]. With the frames along the last axis, each filter tap is
one multiply-add over whole vectors.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pywt
import tensorflow as tf

from tfasc.config.features import Wpte
from tfasc.features.framing import blockwise, part

EPSILON = 1e-16
OUTPUTS_PER_PRODUCT = 6


def _split_fused(level: tf.Tensor, extended_rows: np.ndarray, bank: np.ndarray, count: int) -> tf.Tensor:
    """Under XLA, which fuses the taps into one loop."""
    taps = bank.shape[1]
    extended = tf.gather(level, extended_rows[: 2 * count + taps - 2])
    phases = tf.reshape(extended, [count + taps // 2 - 1, 2, -1])
    shifted = [phases[tap // 2 : tap // 2 + count, tap % 2] for tap in range(taps)]
    filtered = [sum(rows * weight for rows, weight in zip(shifted, weights) if weight) for weights in bank]
    return tf.concat(filtered, axis=1)


def _split_banded(level: tf.Tensor, extended_rows: np.ndarray, bank: np.ndarray, count: int) -> tf.Tensor:
    """Unfused, each tap would be a pass over memory. As a banded product, the filter is three times as fast."""
    run = OUTPUTS_PER_PRODUCT
    banded = np.concatenate([np.pad(bank, ((0, 0), (2 * output, 2 * (run - 1 - output)))) for output in range(run)])
    starts = np.arange(0, 2 * count, 2 * run)
    pieces = tf.gather(level, extended_rows[starts[:, None] + np.arange(banded.shape[1])])
    return tf.reshape(tf.matmul(banded, pieces), [len(starts) * run, -1])[:count]


def _split(level: tf.Tensor, wavelet: pywt.Wavelet, xla: bool) -> tf.Tensor:
    """pywt.dwt(mode="symmetric") on each column: [n, columns] -> [(n + taps - 1) // 2, approximations + details]."""
    taps = wavelet.dec_len
    count = (level.shape[0] + taps - 1) // 2
    rows = np.arange(level.shape[0], dtype=np.int32)
    extended_rows = np.pad(rows, (taps - 2, taps + 2 * OUTPUTS_PER_PRODUCT), "symmetric")
    bank = np.array([wavelet.dec_lo[::-1], wavelet.dec_hi[::-1]], np.float32)
    split = _split_fused if xla else _split_banded
    return split(level, extended_rows, bank, count)


def _total(rows: tf.Tensor, weight: float = 1) -> tf.Tensor:
    """[rows, columns] -> [1, columns]. A product sums rows faster than a reduction does."""
    return tf.fill([1, rows.shape[0]], float(weight)) @ rows


def _energies(squares: list[tf.Tensor]) -> tf.Tensor:
    """0.5 ln(mean(w²) + ε) for each node: [nodes, frames]."""
    means = tf.concat([_total(level, 1 / level.shape[0]) for level in squares], axis=1)
    # Each split puts its choice in the top bit of a node's position; the natural order has it in the bottom bit.
    natural = []
    for depth in range(len(squares)):
        nodes_above = 2**depth - 1
        natural += [nodes_above + int(f"{node:0{depth}b}"[::-1], 2) for node in range(2**depth)]
    return 0.5 * tf.math.log(tf.gather(tf.reshape(means, [len(natural), -1]), natural) + EPSILON)


def _band_statistics(squares: list[tf.Tensor]) -> tf.Tensor:
    """Mean, variance, waveform length and entropy of e = 100 w² / Σw², in each DWT band: [4 * bands, frames]."""
    block = squares[0].shape[1]
    approximation = squares[-1][:, :block]
    details = [level[:, level.shape[1] // 2 :][:, :block] for level in reversed(squares[1:])]
    bands = [approximation, *details]
    sums = [_total(band) for band in bands]
    scale = 100 / (sum(sums) + EPSILON)
    statistics = []
    for band, total in zip(bands, sums):
        e = band * scale
        mean = total * scale / band.shape[0]
        variance = _total(tf.square(e - mean), 1 / max(band.shape[0] - 1, 1))
        waveform_length = _total(tf.abs(e[1:] - e[:-1]))
        entropy = _total(e * tf.math.log(tf.maximum(e, 1e-30)), -1)
        statistics += [mean, variance, waveform_length, entropy]
    return tf.concat(statistics, axis=0)


def build(wanted: Sequence[Wpte], rate: int, xla: bool = False) -> Callable[[tf.Tensor], list[tf.Tensor]]:
    """From frames without a window or padding. The settings differ only in their view."""
    settings = wanted[0]
    wavelet = pywt.Wavelet(settings.wavelet)
    length, hop = settings.framing(rate)
    block = 32 if xla else 64

    def describe(frames: tf.Tensor) -> tf.Tensor:
        levels = [tf.transpose(part(frames, 1, 0, length))]
        for _ in range(settings.depth):
            levels.append(_split(levels[-1], wavelet, xla))
        squares = [tf.square(level) for level in levels]
        parts = [_energies(squares)]
        if settings.kind == "wef":
            parts.append(_band_statistics(squares))
        return tf.transpose(tf.concat(parts, axis=0))

    run = tf.function(describe, jit_compile=True, autograph=False) if xla else describe
    return lambda waveforms: [blockwise(run, waveforms, length, hop, block)] * len(wanted)


def names(settings: Wpte) -> list[str]:
    nodes = [f"level{level}_node{node}" for level in range(settings.depth + 1) for node in range(2**level)]
    bands = [f"A{settings.depth}", *(f"D{level}" for level in range(settings.depth, 0, -1))]
    statistics = [f"{band}_{name}" for band in bands for name in ("mean", "variance", "length", "entropy")]
    return nodes + statistics if settings.kind == "wef" else nodes
