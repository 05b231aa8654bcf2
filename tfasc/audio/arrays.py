"""A caller's array of samples, read as a file is."""

from collections.abc import Iterator

import numpy as np

from tfasc.audio import limits
from tfasc.audio.mixing import BLOCK_SAMPLES, Mixer
from tfasc.audio.resampling import resample
from tfasc.errors import UserError


def as_floats(samples: np.ndarray) -> np.ndarray:
    """float32, with the full scale of an integer type as ±1."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    full_scale = np.float32(2 ** (8 * samples.itemsize - 1))
    scaled = samples.astype(np.float32) / full_scale
    return scaled - 1 if samples.dtype.kind == "u" else scaled


def _by_channel(samples: np.ndarray) -> np.ndarray:
    """-> [samples, channels]"""
    known_type = samples.dtype.kind == "f" or samples.dtype in (np.int8, np.int16, np.int32, np.uint8)
    if not known_type or samples.ndim not in (1, 2):
        raise UserError(
            f"The array is {samples.dtype} with shape {samples.shape}. "
            "Pass floats, int16 or int32, as [samples] or [samples, channels]."
        )
    if samples.ndim == 1 or len(samples) == 1 or samples.size == 0:
        return samples.reshape(samples.size, 1)
    rows, columns = samples.shape
    if rows < columns or columns > limits.MAX_CHANNELS:
        raise UserError(
            f"An array of shape {samples.shape} is ambiguous. For a batch of {rows:,} recordings, pass list(array). "
            f"For one recording with its channels first, pass array.T; the limit is {limits.MAX_CHANNELS} channels."
        )
    return samples


def array_blocks(samples: np.ndarray, sample_rate: int | None, rate: int) -> Iterator[np.ndarray]:
    """As `file_blocks`, for [samples], [1, samples] or [samples, channels]. Integers are scaled as a file's are."""
    if sample_rate is None:
        raise UserError("An array of samples needs its rate: pass sample_rate.")
    samples = _by_channel(np.asarray(samples))
    mixer = Mixer()
    starts = range(0, len(samples), BLOCK_SAMPLES)
    blocks = (mixer.mix(as_floats(samples[start : start + BLOCK_SAMPLES])) for start in starts)
    try:
        limits.check_format(sample_rate, samples.shape[1])
        limits.check_length(len(samples), sample_rate)
        yield from resample(blocks, sample_rate, rate)
    except limits.Unusable as problem:
        raise UserError(f"The array {problem}.") from None
