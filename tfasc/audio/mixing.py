"""Channels mixed down to one, a block at a time."""

import math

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


def with_channels(piece: np.ndarray, channels: int) -> np.ndarray:
    """Joined files may be mono in one part and stereo in the next."""
    if piece.shape[1] == channels:
        return piece
    return np.repeat(average(piece)[:, None], channels, axis=1)


def energy(samples: np.ndarray) -> float:
    flat = samples.ravel(order="K")
    return float(np.einsum("i,i", flat, flat))


def _products(block: np.ndarray) -> np.ndarray:
    """[channels, channels]: the sum of each pair's products."""
    return block.T @ block


def _polarities(products: np.ndarray) -> np.ndarray:
    """-1 for each channel that opposes the first loud one, and 1 for the rest."""
    energies = products.diagonal()
    leader = np.argmax(energies >= energies.max() / 4)
    return np.where(products[leader] < 0, -1, 1).astype(np.float32)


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
            self._polarities = _polarities(_products(block)) if cancelled else None
        if self._polarities is None:
            return mono
        self.met_opposite_phase = True
        return average(block * self._polarities)


class LiveMixer:
    """As Mixer, for pieces of any size. It cannot wait for a block, so it goes by about the last block's worth."""

    def __init__(self, channels: int) -> None:
        self._products = np.zeros((channels, channels))

    def mix(self, piece: np.ndarray) -> np.ndarray:
        """[samples, channels] -> [samples]"""
        limits.check_values(piece)
        if piece.shape[1] == 1:
            return piece[:, 0]
        self._products *= math.exp(-len(piece) / BLOCK_SAMPLES)
        self._products += _products(piece)
        cancelled = self._products.sum() < CANCELLED_SHARE * self._products.trace()
        return average(piece * _polarities(self._products) if cancelled else piece)
