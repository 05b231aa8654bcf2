"""Knowing steady white noise, which is all that a dead microphone gives. The rule takes arrays and tensors alike."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

BIN_HZ = 80  # Roughly: a frame's length is a power of two.
LEAST_FRAME_SAMPLES = 64
CELL_FRAMES, CELL_BINS = 8, 4  # A cell is about 0.1 s by 300 Hz.
FLAT_HZ = 3200  # Audio that was sampled at 8 kHz has this much, whatever it was resampled to.
PASSED_SHARE = 0.85  # Of the band below half the rate, which a resampler leaves as it is.
# Ratios of power.
FLAT = 1.2  # A band's to the level, beside what chance adds.
STEADY = 1.7  # A moment's to the mean.
EVEN = 3.2  # A cell's to the level.
DEVIATIONS = 4.5  # Of chance.


class Grid(NamedTuple):
    """How some samples are divided into cells of time and frequency."""

    frame_samples: int
    moments: int
    flat_bands: int

    @classmethod
    def of(cls, samples: int, sample_rate: int) -> "Grid":
        frame_samples = max(2 ** round(math.log2(sample_rate / BIN_HZ)), LEAST_FRAME_SAMPLES)
        flat_hz = min(FLAT_HZ, PASSED_SHARE * sample_rate / 2)
        band_hz = CELL_BINS * sample_rate / frame_samples
        return cls(frame_samples, samples // (CELL_FRAMES * frame_samples), int(flat_hz / band_hz))

    @property
    def samples(self) -> int:
        """Those that fill whole cells."""
        return self.moments * CELL_FRAMES * self.frame_samples


def is_white(
    power: Any,
    grid: Grid,
    reshape: Callable[..., Any] = np.reshape,
    mean: Callable[..., Any] = np.mean,
    highest: Callable[..., Any] = np.max,
) -> Any:
    """The spectra of unwindowed frames, [batch * frames, bins] without the bin at 0 Hz -> [batch].

    White noise is flat up to FLAT_HZ, is no stronger above, and never changes. For a tensor, give TensorFlow's
    functions.
    """
    bands = grid.frame_samples // 2 // CELL_BINS
    by_moment = mean(reshape(power, [-1, CELL_FRAMES, bands * CELL_BINS]), axis=1)
    cells = mean(reshape(by_moment, [-1, grid.moments, bands, CELL_BINS]), axis=3)
    spectrum = mean(cells, axis=1)
    loudness = mean(cells, axis=2)

    low_bands = spectrum[:, : grid.flat_bands]
    level = mean(low_bands, axis=1)
    tolerance = FLAT * math.exp(DEVIATIONS / math.sqrt(grid.moments * CELL_FRAMES * CELL_BINS))
    is_flat = (highest(spectrum, axis=1) < tolerance * level) & (level < tolerance * -highest(-low_bands, axis=1))
    usual = mean(loudness, axis=1)
    is_steady = (highest(loudness, axis=1) < STEADY * usual) & (usual < STEADY * -highest(-loudness, axis=1))
    return is_flat & is_steady & (highest(cells, axis=(1, 2)) < EVEN * level)


def _is_white_noise(samples: np.ndarray, sample_rate: int) -> bool:
    grid = Grid.of(len(samples), sample_rate)
    if not grid.moments:
        return False
    frames = samples[: grid.samples].reshape(-1, grid.frame_samples)
    power = np.square(np.abs(np.fft.rfft(frames)[:, 1:]))
    return bool(is_white(power, grid)[0])


def white_samples(block: np.ndarray, sample_rate: int) -> int:
    """How many of a block's samples are white noise, judged about a second at a time."""
    pieces = np.array_split(block, max(len(block) // sample_rate, 1))
    return sum(len(piece) for piece in pieces if _is_white_noise(piece, sample_rate))
