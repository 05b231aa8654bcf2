"""A recording's long-term spectrum: the colour that clips of one source share, and any ultrasound."""

from functools import cache

import numpy as np
import scipy.fft

BIN_HZ = 4
EDGE_BINS = np.unique((np.geomspace(60, 16_060, 129) - 56) // BIN_HZ).astype(int)  # From 4 Hz to 16 kHz.
BANDS = len(EDGE_BINS) - 1
SILENT_SHARE = 1e-6  # A frame this far under the loudest is padding.

SMOOTHING_BANDS = 15
SMOOTH_SHARE_REMOVED = 0.85  # A class shares the broad shape. The hums and resonances on it belong to one place.
LIMIT_DB = 5  # So that a likeness must span many bands: one shared tone is not enough.

ULTRASOUND_KHZ = 24
MIN_ULTRASONIC_SHARE = 0.01


@cache
def _window(length: int) -> np.ndarray:
    return (np.hanning(length) / length).astype(np.float32)


class LongTermSpectrum:
    def __init__(self, sample_rate: int) -> None:
        self._frame_samples = sample_rate // BIN_HZ
        bins = self._frame_samples // 2 + 1
        self._edges = EDGE_BINS[np.flatnonzero(bins > EDGE_BINS)]
        self._pending = np.zeros(0, np.float32)
        self._power = np.zeros(bins)  # Summed over frames, as are the bands' decibels.
        self._decibels = np.zeros(len(self._edges) - 1)
        self._frames = 0
        self._loudest = 0.0

    def push(self, block: np.ndarray) -> None:
        samples = np.concatenate([self._pending, block])
        whole = len(samples) - len(samples) % self._frame_samples
        self._pending = samples[whole:]
        if whole:
            self._add(samples[:whole].reshape(-1, self._frame_samples))

    def finish(self) -> None:
        """A recording shorter than a frame is its own frame."""
        if self._frames == 0 and len(self._pending):
            self._add(self._pending[None])

    def _add(self, frames: np.ndarray) -> None:
        spectra = scipy.fft.rfft(frames * _window(frames.shape[1]), self._frame_samples)
        power = np.square(np.abs(spectra))  # [frames, bins]
        self._power += power.sum(axis=0)
        sums = np.add.reduceat(power[:, : self._edges[-1]], self._edges[:-1], axis=1)
        bands = sums / np.diff(self._edges)  # [frames, bands]
        loudness = bands.sum(axis=1)
        self._loudest = max(self._loudest, loudness.max())
        sounding = bands[loudness > SILENT_SHARE * self._loudest]
        self._decibels += 10 * np.log10(sounding + 1e-11 * self._loudest).sum(axis=0)
        self._frames += len(sounding)

    def colour(self) -> bytes:
        """An int8 for each band: the detail of the mean log spectrum, whatever the gain. Empty for silence."""
        if self._frames == 0:
            return b""
        decibels = self._decibels / self._frames
        decibels -= decibels.mean()
        padded = np.pad(decibels, SMOOTHING_BANDS // 2, mode="symmetric")
        smooth = np.convolve(padded, np.ones(SMOOTHING_BANDS) / SMOOTHING_BANDS, mode="valid")
        detail = np.zeros(BANDS)
        detail[: len(decibels)] = decibels - SMOOTH_SHARE_REMOVED * smooth
        return np.round(127 * np.tanh(detail / LIMIT_DB)).astype(np.int8).tobytes()

    def is_ultrasonic(self) -> bool:
        """Whether there is sound above 24 kHz that is neither a noise floor nor the fading end of what is audible."""
        bins_per_khz = 1000 // BIN_HZ
        count = len(self._power) // bins_per_khz
        if count <= ULTRASOUND_KHZ:
            return False
        by_khz = self._power[: count * bins_per_khz].reshape(count, bins_per_khz).sum(axis=1)
        quietest_audible = by_khz[1:ULTRASOUND_KHZ].min()
        excess = np.maximum(by_khz[ULTRASOUND_KHZ:] - 2 * quietest_audible, 0).sum()
        return bool(excess > MIN_ULTRASONIC_SHARE * by_khz[1:].sum())  # Wind and traffic, under 1 kHz, do not count.
