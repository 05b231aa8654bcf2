"""A caller's samples, in one array or in many as they arrive, read as a file is."""

from collections.abc import Iterable, Iterator

import numpy as np

from tfasc.audio import limits
from tfasc.audio.mixing import BLOCK_SAMPLES, Mixer, as_floats, resample
from tfasc.errors import UserError


def _check_type(samples: np.ndarray) -> None:
    known_type = samples.dtype.kind == "f" or samples.dtype in (np.int8, np.int16, np.int32, np.uint8)
    if not known_type or samples.ndim not in (1, 2):
        raise UserError(
            f"The array is {samples.dtype} with shape {samples.shape}. "
            "Pass floats, int16 or int32, as [samples] or [samples, channels]."
        )


def _by_channel(samples: np.ndarray) -> np.ndarray:
    """-> [samples, channels]"""
    _check_type(samples)
    if samples.ndim == 1 or len(samples) == 1 or samples.size == 0:
        return samples.reshape(samples.size, 1)
    rows, columns = samples.shape
    if rows < columns or columns > limits.MAX_CHANNELS:
        raise UserError(
            f"An array of shape {samples.shape} is ambiguous. For a batch of {rows:,} recordings, pass list(array). "
            f"For one recording with its channels first, pass array.T; the limit is {limits.MAX_CHANNELS} channels."
        )
    return samples


def _mono_blocks(samples: np.ndarray, mixer: Mixer, live: bool = False) -> Iterator[np.ndarray]:
    for start in range(0, len(samples), BLOCK_SAMPLES):
        limits.check_wanted()
        yield mixer.mix(as_floats(samples[start : start + BLOCK_SAMPLES]), live)


def array_blocks(
    samples: np.ndarray, sample_rate: int | None, rate: int, mixer: Mixer | None = None
) -> Iterator[np.ndarray]:
    """As `file_blocks`, for [samples], [1, samples] or [samples, channels]. Integers are scaled as a file's are."""
    if sample_rate is None:
        raise UserError("An array of samples needs its rate: pass sample_rate.")
    samples = _by_channel(np.asarray(samples))
    with limits.errors_naming("The array"):
        limits.check_format(sample_rate, samples.shape[1])
        limits.check_length(len(samples), sample_rate)
        yield from resample(_mono_blocks(samples, mixer or Mixer()), sample_rate, rate)


def _mixed(pieces: Iterable[np.ndarray], sample_rate: int, name: str, mixer: Mixer) -> Iterator[np.ndarray]:
    channels = 0
    for piece in pieces:
        if piece.size == 0:
            continue
        with limits.errors_naming(name):
            limits.check_format(sample_rate, piece.shape[1])
            if channels not in (0, piece.shape[1]):
                raise limits.Unusable(f"changes from {channels} channels to {piece.shape[1]}")
            channels = piece.shape[1]
            yield from _mono_blocks(piece, mixer, live=True)
    if not channels:
        raise UserError(f"{name} holds 0 samples.")


def arriving_blocks(pieces: Iterable[np.ndarray], sample_rate: int, name: str, mixer: Mixer) -> Iterator[np.ndarray]:
    """Each [samples, channels] as mono, without waiting for the next. There may be no end to them."""
    with limits.errors_naming(name):
        limits.check_format(sample_rate, 1)
    return _mixed(pieces, sample_rate, name, mixer)


def _as_piece(block: object) -> np.ndarray:
    if isinstance(block, bytes | bytearray):
        raise UserError("A stream's blocks are arrays, and this one is bytes. Use np.frombuffer(block, np.int16).")
    samples = np.asarray(block)
    _check_type(samples)
    if samples.ndim == 1:
        return samples[:, None]
    if samples.shape[1] > limits.MAX_CHANNELS and len(samples) == 1:
        return samples.T
    return samples


def stream_blocks(
    blocks: Iterable[object], sample_rate: int | None, rate: int, mixer: Mixer | None = None
) -> Iterator[np.ndarray]:
    """As `array_blocks`, for the arrays that a caller gives one after another."""
    if sample_rate is None:
        raise UserError("A stream of samples needs its rate: pass sample_rate.")
    mono = arriving_blocks(map(_as_piece, blocks), sample_rate, "The stream", mixer or Mixer())
    return resample(mono, sample_rate, rate)
