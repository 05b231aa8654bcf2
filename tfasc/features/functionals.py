"""Functionals: each summarises runs of frames, [runs, frames, descriptors] -> [runs, values]."""

import itertools
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import tensorflow as tf

from tfasc.features import fourier
from tfasc.features.framing import size_of

RATE_BANDS = 8
SCALE_BANDS = 3
COHERENCE_LAGS = (1, 4)
DETAIL_WIDTH = 1 / 32  # The smoothing's deviation, as a share of the descriptors.
FLOOR = 1e-3


def _pools(bins: int, count: int) -> np.ndarray:
    """[count, bins]: averages over log-spaced bands from bin 1 up, each of one bin at least while bins last."""
    edges = np.round(np.geomspace(1, max(bins, 1), count + 1)).astype(int)
    edges = np.maximum.accumulate(edges - np.arange(count + 1)) + np.arange(count + 1)
    inside = (np.arange(bins) >= edges[:-1, None]) & (np.arange(bins) < edges[1:, None])
    return (inside / np.maximum(inside.sum(axis=1, keepdims=True), 1)).astype(np.float32)


def _log_deviation(x: tf.Tensor) -> tf.Tensor:
    centred = x - tf.reduce_mean(x, axis=1, keepdims=True)
    return tf.math.log(tf.sqrt(tf.reduce_sum(tf.square(centred), axis=1) / max(x.shape[1], 1)) + FLOOR)


class FrameRuns:
    """Runs of frames, with the work that several functionals share."""

    def __init__(self, frames: tf.Tensor) -> None:
        self.frames = frames
        self.steps = frames.shape[1]
        self.width = frames.shape[2]
        self.rates = _pools(self.steps // 2 + 1, RATE_BANDS).T

    @cached_property
    def spectrum(self) -> fourier.Spectrum:
        """Each descriptor's modulation spectrum, of its amplitude relative to its mean: [runs, descriptors, bins]."""
        relative = tf.nn.softmax(tf.transpose(self.frames, [0, 2, 1]) / 2) * self.steps - 1
        return fourier.of_any_length(relative * (3 / self.steps**0.5))

    @cached_property
    def modulation_power(self) -> tf.Tensor:
        return fourier.product(self.spectrum.power, self.rates) + FLOOR  # [runs, descriptors, rates]


def _bias(runs: FrameRuns) -> tf.Tensor:
    """The least-squares line's value at the first frame."""
    time = np.arange(runs.steps) - (runs.steps - 1) / 2
    weights = 1 / runs.steps + time[0] * time / max(time @ time, 1e-9)
    return tf.reduce_sum(runs.frames * weights[:, None].astype(np.float32), axis=1)


def _detail(runs: FrameRuns) -> tf.Tensor:
    """The mean, less its Gaussian smoothing across descriptors. A recorder's smooth response drops out of that."""
    places = np.arange(runs.width)
    smoothing = np.exp(-0.5 * ((places[:, None] - places) / (runs.width * DETAIL_WIDTH)) ** 2)
    residual = np.eye(runs.width) - smoothing / smoothing.sum(axis=0)
    return tf.reduce_mean(runs.frames, axis=1) @ residual.astype(np.float32)


def _standardised(frames: tf.Tensor) -> tf.Tensor:
    """Each descriptor with a mean of 0 and a variance of 1 over its run, unless it is constant."""
    centred = frames - tf.reduce_mean(frames, axis=1, keepdims=True)
    return centred * tf.math.rsqrt(tf.reduce_mean(tf.square(centred), axis=1, keepdims=True) + FLOOR**2)


def _shape(runs: FrameRuns) -> tf.Tensor:
    """asinh of the skewness, and the log of the kurtosis."""
    z = _standardised(runs.frames)
    squares = tf.square(z)
    skewness = tf.reduce_mean(squares * z, axis=1)
    kurtosis = tf.reduce_mean(tf.square(squares), axis=1)
    asinh = tf.sign(skewness) * tf.math.log(tf.abs(skewness) + tf.sqrt(tf.square(skewness) + 1))  # LiteRT has none.
    return tf.concat([asinh, tf.math.log(kurtosis + FLOOR)], axis=1)


def _correlation(runs: FrameRuns) -> tf.Tensor:
    """Pearson's r for each pair of descriptors, and then for their changes from frame to frame."""
    pairs = np.flatnonzero(np.triu(np.ones((runs.width, runs.width)), 1))
    parts = []
    for values in (runs.frames, runs.frames[:, 1:] - runs.frames[:, :-1]):
        z = _standardised(values) if values.shape[1] else values
        products = tf.matmul(z, z, transpose_a=True) / max(values.shape[1], 1)
        parts.append(tf.gather(tf.reshape(products, [-1, runs.width**2]), pairs, axis=1))
    return tf.concat(parts, axis=1)


def _lags(width: int) -> list[int]:
    return [min(lag, width - 1) for lag in COHERENCE_LAGS]


def _coherence(runs: FrameRuns) -> tf.Tensor:
    """The correlation of each descriptor's envelope with those above it, in each band of rate."""
    real, imaginary = runs.spectrum
    power = runs.modulation_power
    parts = []
    for lag in _lags(runs.width):
        upper, lower = slice(lag, None), slice(runs.width - lag)
        cross_spectrum = real[:, upper] * real[:, lower] + imaginary[:, upper] * imaginary[:, lower]
        cross_power = fourier.product(cross_spectrum, runs.rates)
        parts.append(cross_power * tf.math.rsqrt(power[:, upper] * power[:, lower]))
    return tf.concat(parts, axis=1)


def _regions(width: int) -> np.ndarray:
    """[regions, descriptors]: the indices of quarters that overlap by half."""
    size = max(width // 4, min(width, 8))
    return np.arange(0, width - size + 1, max(size // 2, 1))[:, None] + np.arange(size)


def _sweeps(runs: FrameRuns) -> tf.Tensor:
    """Log power of the 2-D Fourier transform in each region, by rate and scale, with the two directions apart."""
    regions = _regions(runs.width)
    size = regions.shape[1]
    window = np.hanning(size + 2)[1:-1]
    transform = window[:, None] * fourier.phasors(np.arange(size), size, size)
    pieces = tf.concat([tf.gather(part, regions, axis=1) for part in runs.spectrum], axis=2)
    pieces = tf.transpose(pieces, [0, 1, 3, 2])  # [runs, regions, bins, real and imaginary parts]
    transformed = fourier.product(
        pieces, np.block([[transform.real, transform.imag], [-transform.imag, transform.real]])
    )
    falling = np.pad(_pools(size // 2, SCALE_BANDS), ((0, 0), (0, size - size // 2)))
    rising = np.roll(falling[:, ::-1], 1, axis=1)
    flat = np.eye(1, size, dtype=np.float32)
    scales = np.concatenate([flat, falling, rising])
    by_scale = fourier.product(tf.square(transformed), np.tile(scales, 2).T)
    return tf.math.log(tf.tensordot(by_scale, runs.rates, [[2], [0]]) + FLOOR)  # [runs, regions, scales, rates]


FUNCTIONALS: dict[str, Callable[[FrameRuns], tf.Tensor]] = {
    "max": lambda runs: tf.reduce_max(runs.frames, axis=1),
    "mean": lambda runs: tf.reduce_mean(runs.frames, axis=1),
    "min": lambda runs: tf.reduce_min(runs.frames, axis=1),
    "bias": _bias,
    "deviation": lambda runs: _log_deviation(runs.frames),
    "change": lambda runs: _log_deviation(runs.frames[:, 1:] - runs.frames[:, :-1]),
    "contrast": lambda runs: _log_deviation(runs.frames[:, :, 1:] - runs.frames[:, :, :-1]),
    "detail": _detail,
    "shape": _shape,
    "correlation": _correlation,
    "modulation": lambda runs: tf.math.log(runs.modulation_power),
    "coherence": _coherence,
    "sweeps": _sweeps,
}


def summarise(frames: tf.Tensor, functionals: Sequence[str]) -> tf.Tensor:
    runs = FrameRuns(frames)
    values = [FUNCTIONALS[name](runs) for name in functionals]
    flattened = [tf.reshape(value, [size_of(frames, 0), value.shape[1:].num_elements()]) for value in values]
    return tf.concat(flattened, axis=1)


def names(descriptors: list[str], functionals: Sequence[str]) -> list[str]:
    width = len(descriptors)
    scales = ["flat", *(f"{way}{band}" for way in ("falling", "rising") for band in range(SCALE_BANDS))]
    by_rate = {
        "modulation": descriptors,
        "coherence": [f"{a}_{b}" for lag in _lags(width) for a, b in zip(descriptors, descriptors[lag:])],
        "sweeps": [f"region{region}_{scale}" for region in range(len(_regions(width))) for scale in scales],
    }
    subjects = {name: [f"{s}_rate{rate}" for s in by_rate[name] for rate in range(RATE_BANDS)] for name in by_rate}
    subjects["contrast"] = descriptors[1:]
    subjects["shape"] = [f"{descriptor}_{moment}" for moment in ("skewness", "kurtosis") for descriptor in descriptors]
    if "correlation" in functionals:
        pairs = [f"{first}_{second}" for first, second in itertools.combinations(descriptors, 2)]
        subjects["correlation"] = [*pairs, *(f"{pair}_change" for pair in pairs)]
    return [f"{name}_{subject}" for name in functionals for subject in subjects.get(name, descriptors)]
