"""Fourier transforms along the last axis, in real numbers alone."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfasc.features import lite
from tfasc.features.framing import part

# Up to these lengths, one matrix product is quicker than an FFT, which is at its best on a power of two.
SHORT, SHORT_POWER_OF_TWO = 256, 128
PIECE = 64
STRANDS = 16


class Spectrum(NamedTuple):
    real: tf.Tensor
    imaginary: tf.Tensor

    @property
    def power(self) -> tf.Tensor:
        return tf.square(self.real) + tf.square(self.imaginary)


def phasors(times: np.ndarray, bins: int, length: int) -> np.ndarray:
    """[times, bins]: exp(-2πi · time · bin / length)"""
    return np.exp(-2j * np.pi * np.outer(times, np.arange(bins)) / length)


def product(x: tf.Tensor, matrix: np.ndarray) -> tf.Tensor:
    """x @ matrix, over the last axis of an x of any rank."""
    return tf.tensordot(x, matrix.astype(np.float32), 1)


def _by_matrix(x: tf.Tensor, matrix: np.ndarray) -> Spectrum:
    return Spectrum(product(x, matrix.real), product(x, matrix.imag))


def _by_pieces(x: tf.Tensor) -> Spectrum:
    """One matrix transforms every piece, and each result is turned by its piece's start. So the constants are small."""
    length = x.shape[-1]
    bins = length // 2 + 1
    starts = np.arange(0, length, PIECE)
    rows = tf.pad(tf.reshape(x, [-1, length]), [[0, 0], [0, -length % PIECE]])
    transform = phasors(np.arange(PIECE), bins, length).astype(np.complex64).T
    halves = [
        lite.narrow_product(tf.reshape(rows, [-1, PIECE]), half, bits=8) for half in (transform.real, transform.imag)
    ]
    pieces = Spectrum(*(tf.reshape(half, [-1, len(starts), bins]) for half in halves))
    turns = phasors(starts, bins, length).astype(np.complex64)
    real = tf.reduce_sum(pieces.real * turns.real - pieces.imaginary * turns.imag, axis=1)
    imaginary = tf.reduce_sum(pieces.real * turns.imag + pieces.imaginary * turns.real, axis=1)
    shape = [*x.shape[:-1], bins]
    return Spectrum(tf.reshape(real, shape), tf.reshape(imaginary, shape))


def of_any_length(x: tf.Tensor) -> Spectrum:
    """As np.fft.rfft. LiteRT's own transform takes only powers of two."""
    length = x.shape[-1]
    if length <= SHORT:
        return _by_matrix(x, phasors(np.arange(length), length // 2 + 1, length))
    if lite.is_tracing():
        return _by_pieces(x)
    spectrum = tf.signal.rfft(x)
    return Spectrum(tf.math.real(spectrum), tf.math.imag(spectrum))


def power(frames: tf.Tensor, window: np.ndarray, size: int, bins: int) -> tf.Tensor:
    """[frames, samples] -> the power in the lowest `bins` of a transform of `size`, a power of two.

    Samples past the window's end do not count.
    """
    if size <= SHORT_POWER_OF_TWO:
        matrix = window[:, None] * phasors(np.arange(len(window)), bins, size)
        return _by_matrix(part(frames, 1, 0, len(window)), matrix).power
    spectrum = tf.signal.rfft(frames * np.pad(window, (0, frames.shape[1] - len(window))), [size])
    return Spectrum(part(tf.math.real(spectrum), 1, 0, bins), part(tf.math.imag(spectrum), 1, 0, bins)).power


def _by_strands(frames: tf.Tensor, size: int) -> tuple[tf.Tensor, np.ndarray]:
    """[frames, samples] -> the magnitudes of a transform of `size`, and which bin each is. Some bins come twice.

    This is one step of Cooley and Tukey's, as two small matrix products. A strand is every sixteenth sample. Each bin
    of the strands' own short transforms, taken across the strands, gives sixteen bins of the whole.
    """
    strand_samples, short_size = frames.shape[1] // STRANDS, size // STRANDS
    short_bins = short_size // 2 + 1
    strands = tf.transpose(tf.reshape(frames, [-1, strand_samples, STRANDS]), [0, 2, 1])
    transform = phasors(np.arange(strand_samples), short_bins, short_size).astype(np.complex64)
    short = tf.reshape(strands, [-1, strand_samples]) @ transform.view(np.float32)  # Real and imaginary, in turns.
    by_bin = tf.transpose(tf.reshape(short, [-1, short_bins, 2]), [1, 0, 2])
    by_bin = tf.reshape(by_bin, [short_bins, -1, 2 * STRANDS])

    bins = np.arange(short_bins)[:, None] + short_size * np.arange(STRANDS)
    turns = phasors(np.arange(STRANDS), size, size)[:, bins].transpose(1, 0, 2)  # [short_bins, strands, 16]
    turns = np.stack([turns, 1j * turns], axis=2).reshape(short_bins, 2 * STRANDS, STRANDS).astype(np.complex64)
    magnitudes = tf.sqrt(Spectrum(by_bin @ turns.real, by_bin @ turns.imag).power)
    by_frame = tf.reshape(tf.transpose(magnitudes, [1, 0, 2]), [-1, bins.size])
    return by_frame, np.minimum(bins, size - bins).ravel()


def bands(frames: tf.Tensor, window: np.ndarray, filters: np.ndarray) -> tf.Tensor:
    """[frames, samples] -> the spectrum's magnitude, through filters of [bins, bands].

    The window's length is a multiple of STRANDS. LiteRT's own transform would take several times as long.
    """
    size = 2 * (len(filters) - 1)
    if not lite.is_tracing():
        return tf.sqrt(power(frames, window, size, len(filters))) @ filters
    magnitudes, bins = _by_strands(part(frames, 1, 0, len(window)) * window, size)
    return magnitudes @ (filters[bins] / np.bincount(bins)[bins, None]).astype(np.float32)
