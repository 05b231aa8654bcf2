"""The filter that undoes a recorder's response, inside a deployed model.

One filter that resolves a few hertz needs thousands of taps, and LiteRT has no inverse Fourier transform. So it is a
pyramid: each level runs a short filter at a quarter of the rate of the one above, and their outputs are added. All are
symmetric and delay nothing, and each is one matrix product over blocks.
"""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from tfasc.features.framing import part, size_of

REACH = 32  # A filter's taps on each side of its centre.
BLOCK = 2 * REACH
FACTOR = 4
LOWEST_RATE = 150
KAISER_BETA = 9.0  # About 90 dB of rejection.
FOLDING_FROM = 0.34  # Of a lower level's rate. What it passes above this is aliased.
FOLDING_PENALTY, RIDGE = 30.0, 1e-3
FITTED_POINTS = 1200
LOWEST_HZ = 2

Taps = Sequence[Sequence[float]]  # For each level, from the filter's centre outwards.


def _low_pass() -> np.ndarray:
    """From its centre outwards."""
    window = np.kaiser(2 * REACH + 1, KAISER_BETA)[REACH:]
    return np.sinc(np.arange(REACH + 1) / FACTOR) * window / FACTOR


def _cosines(cycles_per_sample: np.ndarray) -> np.ndarray:
    """[frequencies, taps]: what each tap of a symmetric filter adds to its gain."""
    offsets = np.arange(REACH + 1)
    return np.where(offsets, 2, 1) * np.cos(2 * np.pi * np.outer(cycles_per_sample, offsets))


def _basis(hz: np.ndarray, rate: int, levels: int) -> np.ndarray:
    """[frequencies, levels * taps]. A level is heard through the low-passes on the way down to it, and back up."""
    columns = []
    reaching = np.ones(len(hz))
    for level in range(levels):
        cosines = _cosines(hz * FACTOR**level / rate)
        columns.append(reaching[:, None] * cosines)
        reaching = reaching * (cosines @ _low_pass()) ** 2
    return np.hstack(columns)


def design(hz: np.ndarray, gains_db: np.ndarray, rate: int) -> list[list[float]]:
    """The taps whose gain is nearest to these, by least squares of the relative error over octaves."""
    levels = 1 + int(np.log(rate / LOWEST_RATE) / np.log(FACTOR))
    fitted_hz = np.union1d(np.geomspace(LOWEST_HZ, rate / 2, FITTED_POINTS), np.linspace(LOWEST_HZ, rate / 2, 200))
    wanted = 10 ** (np.interp(np.log(fitted_hz), np.log(hz), gains_db) / 20)
    relative = _basis(fitted_hz, rate, levels) / wanted[:, None]

    folding = _cosines(np.linspace(FOLDING_FROM, 0.5, REACH))
    level_hz = FOLDING_FROM * rate / FACTOR ** np.arange(levels)
    level_gains = np.interp(level_hz, fitted_hz, wanted)
    of_folding = np.kron(np.diag(FOLDING_PENALTY / level_gains)[1:], folding)
    of_size = np.kron(np.diag(RIDGE / level_gains), np.eye(REACH + 1))

    rows = np.vstack([relative, of_folding, of_size])
    targets = np.zeros(len(rows))
    targets[: len(relative)] = 1
    return np.linalg.lstsq(rows, targets)[0].reshape(levels, -1).tolist()


def gains(taps: Taps, hz: np.ndarray, rate: int) -> np.ndarray:
    """What the filter multiplies each of these frequencies by."""
    return _basis(hz, rate, len(taps)) @ np.ravel(taps)


def _matrix(taps: np.ndarray, input_times: np.ndarray, output_times: np.ndarray) -> np.ndarray:
    distances = np.abs(input_times[:, None] - output_times)
    return np.append(taps, 0)[np.minimum(distances, REACH + 1)].astype(np.float32)


def _windows(waveforms: tf.Tensor, blocks: int, block: int) -> tf.Tensor:
    """[batch, samples] -> [batch * blocks, 2 * block]: each block, with half of one on either side.

    The sound is mirrored at its ends, where a step would become a click.
    """
    samples = waveforms.shape[1]
    margin = block // 2
    places = np.pad(np.arange(samples, dtype=np.int32), (margin, blocks * block - samples + margin), "reflect")
    before = tf.gather(waveforms, places[:margin], axis=1)
    after = tf.gather(waveforms, places[margin + samples :], axis=1)
    rows = tf.reshape(tf.concat([before, waveforms, after], axis=1), [-1, blocks + 1, block])
    neighbours = np.arange(blocks, dtype=np.int32)[:, None] + np.arange(2, dtype=np.int32)
    return tf.reshape(tf.gather(rows, neighbours, axis=1), [-1, 2 * block])


def _filtered(waveforms: tf.Tensor, taps: Taps) -> tf.Tensor:
    batch, samples = size_of(waveforms, 0), waveforms.shape[1]
    blocks = -(-samples // BLOCK)
    window_times, block_times = np.arange(-REACH, BLOCK + REACH), np.arange(BLOCK)
    windows = _windows(waveforms, blocks, BLOCK)
    output = windows @ _matrix(np.array(taps[0]), window_times, block_times)
    if taps[1:]:
        slower = windows @ _matrix(_low_pass(), window_times, block_times[::FACTOR])
        lower = _filtered(tf.reshape(slower, [batch, blocks * BLOCK // FACTOR]), taps[1:])
        raising = _matrix(FACTOR * _low_pass(), window_times[::FACTOR], block_times)
        output += _windows(lower, blocks, BLOCK // FACTOR) @ raising
    return part(tf.reshape(output, [batch, blocks * BLOCK]), 1, 0, samples)


def corrector(taps: Taps | None) -> Callable[[tf.Tensor], tf.Tensor]:
    """A function of [batch, samples], whose count of samples is known."""
    if taps is None:
        return lambda waveforms: waveforms
    # An offset would be raised with the lowest sounds, and its rounding would bury the faintest.
    return lambda waveforms: _filtered(waveforms - tf.reduce_mean(waveforms, axis=1, keepdims=True), taps)


def applied(taps: Taps, segments: np.ndarray) -> np.ndarray:
    """As `corrector`, for an array."""
    return corrector(taps)(tf.constant(segments, tf.float32)).numpy()
