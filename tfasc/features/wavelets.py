"""Wavelet packet transform energy (WPTE) and wavelet energy features (WEF), after Qian et al., DCASE 2017.

A level of the tree is held as [samples, nodes * frames]. With the frames along the last axis, each filter tap is
one multiply-add over whole vectors.
"""

import numpy as np
import pywt
import tensorflow as tf

from tfasc.config.features import Wpte
from tfasc.features.framing import blockwise

EPSILON = 1e-16
OUTPUTS_PER_PRODUCT = 6


def _split(level: tf.Tensor, wavelet: pywt.Wavelet, xla: bool) -> tf.Tensor:
    """pywt.dwt(mode="symmetric") on each column: [n, columns] -> [(n + taps - 1) // 2, approximations + details]."""
    taps, length, run = wavelet.dec_len, level.shape[0], OUTPUTS_PER_PRODUCT
    count = (length + taps - 1) // 2
    rows = np.pad(np.arange(length, dtype=np.int32), (taps - 2, taps + 2 * run), "symmetric")
    bank = np.array([wavelet.dec_lo[::-1], wavelet.dec_hi[::-1]], np.float32)
    if xla:  # The taps fuse into one loop.
        before, after = (tf.gather(level, edge) for edge in (rows[: taps - 2], rows[taps - 2 :][length : 2 * count]))
        phases = tf.reshape(tf.concat([before, level, after], axis=0), [count + taps // 2 - 1, 2, -1])
        shifted = [phases[tap // 2 : tap // 2 + count, tap % 2] for tap in range(taps)]
        return tf.concat([sum(x * w for x, w in zip(shifted, weights) if w) for weights in bank], axis=1)
    # Unfused, each tap would be a pass over memory. As a banded product, the filter is three times as fast.
    banded = np.concatenate([np.pad(bank, ((0, 0), (2 * i, 2 * (run - 1 - i)))) for i in range(run)])
    starts = np.arange(0, 2 * count, 2 * run)
    pieces = tf.gather(level, rows[starts[:, None] + np.arange(banded.shape[1])])
    return tf.reshape(tf.matmul(banded, pieces), [len(starts) * run, -1])[:count]


def _total(rows: tf.Tensor, weight: float = 1) -> tf.Tensor:
    """[rows, columns] -> [1, columns]. A product sums rows faster than a reduction does."""
    return tf.fill([1, rows.shape[0]], float(weight)) @ rows


def _energies(squares: list[tf.Tensor]) -> tf.Tensor:
    """0.5 ln(mean(w²) + ε) for each node: [nodes, frames]."""
    means = tf.concat([_total(level, 1 / level.shape[0]) for level in squares], axis=1)
    # Each split puts its choice in the top bit of a node's position; the natural order has it in the bottom bit.
    natural = [2**d - 1 + int(f"{node:0{d}b}"[::-1], 2) for d in range(len(squares)) for node in range(2**d)]
    return 0.5 * tf.math.log(tf.gather(tf.reshape(means, [len(natural), -1]), natural) + EPSILON)


def _band_statistics(squares: list[tf.Tensor]) -> tf.Tensor:
    """Mean, variance, waveform length and entropy of e = 100 w² / Σw², in each DWT band: [4 * bands, frames]."""
    block = squares[0].shape[1]
    bands = [squares[-1][:, :block], *(level[:, level.shape[1] // 2 :][:, :block] for level in squares[:0:-1])]
    sums = [_total(band) for band in bands]
    scale, found = 100 / (sum(sums) + EPSILON), []
    for band, total in zip(bands, sums):
        e, mean = band * scale, total * scale / band.shape[0]
        variance = _total(tf.square(e - mean), 1 / max(band.shape[0] - 1, 1))
        found += [mean, variance, _total(tf.abs(e[1:] - e[:-1])), _total(e * tf.math.log(tf.maximum(e, 1e-30)), -1)]
    return tf.concat(found, axis=0)


def frames(waveform: tf.Tensor, rate: int, settings: Wpte, xla: bool) -> tf.Tensor:
    """[samples] -> [frames, descriptors], from frames without a window or padding."""
    wavelet = pywt.Wavelet(settings.wavelet)

    def describe(block: tf.Tensor) -> tf.Tensor:
        levels = [tf.transpose(block)]
        for _ in range(settings.depth):
            levels.append(_split(levels[-1], wavelet, xla))
        squares = [tf.square(level) for level in levels]
        parts = [_energies(squares), _band_statistics(squares)] if settings.kind == "wef" else [_energies(squares)]
        return tf.transpose(tf.concat(parts, axis=0))

    return blockwise(describe, waveform, *settings.framing(rate), 32 if xla else 64, xla)


def names(settings: Wpte) -> list[str]:
    nodes = [f"level{level}_node{node}" for level in range(settings.depth + 1) for node in range(2**level)]
    bands = [f"A{settings.depth}", *(f"D{level}" for level in range(settings.depth, 0, -1))]
    statistics = [f"{band}_{name}" for band in bands for name in ("mean", "variance", "length", "entropy")]
    return nodes + statistics if settings.kind == "wef" else nodes
