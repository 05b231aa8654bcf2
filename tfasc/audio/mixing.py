"""Samples turned into floats, mixed down to one channel and resampled, a block at a time."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from tfasc.audio import limits
from tfasc.audio.drowning import DrowningWatch
from tfasc.errors import UserError

BLOCK_SAMPLES = 1 << 17
CANCELLED_SHARE = 0.04  # Of the energy that unrelated channels would leave: in stereo, a correlation under -0.96.
MIN_JUDGED_SAMPLES = 1024  # Fewer may cancel by chance.
DROWNED = "drowned_channel"  # The name of a warning.


def as_floats(samples: np.ndarray) -> np.ndarray:
    """float32, with the full scale of an integer type as ±1."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    full_scale = np.float32(2 ** (8 * samples.itemsize - 1))
    scaled = np.multiply(samples, 1 / full_scale, dtype=np.float32)
    return scaled - 1 if samples.dtype.kind == "u" else scaled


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


def _polarities(products: np.ndarray) -> np.ndarray:
    """-1 for each channel that opposes the first loud one, and 1 for the rest."""
    energies = products.diagonal()
    leader = np.argmax(energies >= energies.max() / 4)
    return np.where(products[leader] < 0, -1, 1).astype(np.float32)


class Mixer:
    """Makes one sound mono. It takes `channel`, counted from 1, or else averages all.

    Where channels would cancel, it first turns the inverted ones round. With `mono_suffices`, mono audio stands for
    any channel.
    """

    def __init__(self, channel: int | None = None, mono_suffices: bool = False) -> None:
        if channel is not None and (not isinstance(channel, int | np.integer) or channel < 1):
            raise UserError(f"There is no channel {channel!r}. Give a whole number, counted from 1.")
        self.met_opposite_phase = False
        self._channel = channel
        self._mono_suffices = mono_suffices
        self._drowning = DrowningWatch()
        self._mixed_energy = 0.0
        self._unrelated_energy = 0.0  # What the average would have, were the channels unrelated.
        self._products = np.zeros((1, 1), np.float32)  # [channels, channels]: the sum of each pair's products.
        self._cancels = False

    @property
    def warnings(self) -> dict[str, str]:
        """Of what has been mixed so far."""
        if not self._drowning.found:
            return {}
        hissing, drowned = self._drowning.found
        problem = f"Channel {hissing} holds steady hiss, which drowns the sounds of channel {drowned} in their mix."
        advice = f"Choose one: --channel {drowned} to predict, or --set channel={drowned} to train."
        return {DROWNED: f"{problem} {advice}"}

    def _chosen(self, block: np.ndarray) -> np.ndarray:
        channels = block.shape[1]
        if self._channel is None or (channels == 1 and self._mono_suffices):
            return block
        if self._channel > channels:
            held = "is mono" if channels == 1 else f"has {channels} channels"
            raise limits.Unusable(f"{held}, so it has no channel {self._channel}")
        return block[:, self._channel - 1, None].copy()

    def _judge(self, block: np.ndarray, mono: np.ndarray, live: bool) -> None:
        samples, channels = block.shape
        memory = math.exp(-samples / BLOCK_SAMPLES) if live else 0.0
        self._mixed_energy = memory * self._mixed_energy + energy(mono)
        self._unrelated_energy = memory * self._unrelated_energy + energy(block) / channels**2
        self._cancels = self._mixed_energy < CANCELLED_SHARE * self._unrelated_energy
        if self._cancels or live:
            self._products = memory * self._products + block.T @ block

    def mix(self, block: np.ndarray, live: bool = False) -> np.ndarray:
        """[samples, channels] -> [samples]

        Each block is judged alone. Live audio cannot wait for a block, so it goes by about the last block's worth.
        """
        block = self._chosen(block)
        limits.check_values(block)
        mono = average(block)
        if block.shape[1] == 1:
            return mono
        self._drowning.push(block)
        if live or len(block) >= MIN_JUDGED_SAMPLES:
            self._judge(block, mono, live)
        if not self._cancels:
            return mono
        self.met_opposite_phase = True
        return average(block * _polarities(self._products))


def resample(blocks: Iterable[np.ndarray], source_rate: int, rate: int) -> Iterator[np.ndarray]:
    if source_rate == rate:
        yield from blocks
        return
    stream = soxr.ResampleStream(source_rate, rate, 1, dtype="float32")
    for block in blocks:
        yield stream.resample_chunk(np.ascontiguousarray(block))
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)
