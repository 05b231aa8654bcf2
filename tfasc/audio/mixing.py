"""Channels mixed down to one, a block at a time."""

import numpy as np

from tfasc.audio import limits

BLOCK_SAMPLES = 1 << 17
CANCELLED_SHARE = 0.04  # Of the energy that unrelated channels would leave: in stereo, a correlation under -0.96.
MIN_JUDGED_SAMPLES = 1024  # Fewer may cancel by chance.


def average(block: np.ndarray) -> np.ndarray:
    """[samples, channels] -> [samples]"""
    channels = block.shape[1]
    if channels == 1:
        return block[:, 0]
    total = block[:, 0]
    for channel in block.T[1:]:
        total = total + channel
    return total / np.float32(channels)


def energy(samples: np.ndarray) -> float:
    flat = samples.ravel(order="K")
    return float(np.einsum("i,i", flat, flat))


def _polarities(block: np.ndarray) -> np.ndarray:
    """-1 for each channel that opposes the first loud one, and 1 for the rest."""
    energies = np.einsum("ij,ij->j", block, block)
    leader = np.argmax(energies >= energies.max() / 4)
    agreement = np.einsum("ij,i->j", block, block[:, leader])
    return np.where(agreement < 0, -1, 1).astype(np.float32)


class Mixer:
    """Averages channels. In a block where they would cancel, it first turns the inverted ones round."""

    def __init__(self) -> None:
        self.met_opposite_phase = False
        self._polarities: np.ndarray | None = None

    def mix(self, block: np.ndarray) -> np.ndarray:
        """[samples, channels] -> [samples]"""
        limits.check_values(block)
        mono = average(block)
        samples, channels = block.shape
        if channels == 1:
            return mono
        if samples >= MIN_JUDGED_SAMPLES:
            if_unrelated = energy(block) / channels**2
            cancelled = energy(mono) < CANCELLED_SHARE * if_unrelated
            self._polarities = _polarities(block) if cancelled else None
        if self._polarities is None:
            return mono
        self.met_opposite_phase = True
        return average(block * self._polarities)
