"""Noticing that one channel's hiss would drown another channel's sounds, were the two mixed."""

import numpy as np

FRAME_SAMPLES = 1024
MEASURED_SAMPLES = 256  # Of each frame, which is enough to tell its level.
LEAST_FRAMES, MOST_FRAMES = 16, 128
# Ratios of power.
STEADY = 2  # Of hiss: its loud frames to its quiet ones.
STANDS_OUT = 4  # A sound, to the quiet frames of its own channel.
LOUDER = 10  # The hiss, to the quiet frames of the other channel.
CLEAR = 100  # A sound that is this far above the hiss is not drowned.
FAINTEST = 1e-8  # To full scale. Less is the flicker of an unused input.
BROAD = 0.05  # The median of a spectrum to its mean. A tone has less.


def _is_broad(frames: np.ndarray) -> bool:
    spectra = np.fft.rfft(frames * np.hanning(frames.shape[1]))
    power = np.square(np.abs(spectra)).mean(axis=0)
    return bool(np.median(power) > BROAD * power.mean())


def _drowning(frames: np.ndarray) -> tuple[int, int] | None:
    """[channels, frames, samples] -> a channel of hiss and one that it drowns, counted from 1."""
    changes = np.diff(frames)  # Without rumble or an offset.
    power = np.einsum("cfs,cfs->cf", changes, changes) / changes.shape[2]
    ranked = np.sort(power)
    tenth = ranked.shape[1] // 10
    quiet, loud, peak = ranked[:, tenth], ranked[:, -1 - tenth], ranked[:, -1]
    has_sounds = peak > np.maximum(STANDS_OUT * quiet, FAINTEST)
    for hissing in np.flatnonzero(peak < STANDS_OUT * quiet):
        hiss = quiet[hissing]
        is_drowned = has_sounds & (hiss > LOUDER * quiet) & (peak < CLEAR * hiss)
        if is_drowned.any() and loud[hissing] < STEADY * hiss and _is_broad(changes[hissing]):
            return int(hissing) + 1, int(is_drowned.argmax()) + 1
    return None


class DrowningWatch:
    """It goes by the latest MOST_FRAMES frames, however the audio is cut into blocks."""

    def __init__(self) -> None:
        self.found: tuple[int, int] | None = None  # The channel of hiss, and the drowned one.
        self._waiting: list[np.ndarray] = []
        self._waiting_samples = 0
        self._recent: list[np.ndarray] = []

    def push(self, block: np.ndarray) -> None:
        """[samples, channels]"""
        if self.found:
            return
        self._waiting_samples += len(block)
        if self._waiting_samples < LEAST_FRAMES * FRAME_SAMPLES:
            self._waiting.append(block.copy())  # A caller may fill the same array again.
            return
        samples = np.concatenate([*self._waiting, block]) if self._waiting else block
        self._waiting, self._waiting_samples = [], 0
        count = len(samples) // FRAME_SAMPLES
        frames = samples[: count * FRAME_SAMPLES].reshape(count, FRAME_SAMPLES, -1)
        measured = np.ascontiguousarray(frames[:, :MEASURED_SAMPLES].transpose(2, 0, 1))
        self._recent = [np.concatenate([*self._recent, measured], axis=1)[:, -MOST_FRAMES:]]
        self.found = _drowning(self._recent[0])
