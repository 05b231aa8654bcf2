"""What audio is refused, and when reading stops."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from tfasc.errors import UserError

MAX_CHANNELS = 64
MIN_RATE, MAX_RATE = 1_000, 768_000
MAX_HOURS = 48
MAX_AMPLITUDE = 1e6
CUT_SHORT = "is cut short: it holds less audio than its header states"
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


class Unusable(Exception):
    """What is wrong with some audio, as the words that follow its name."""


class Damaged(Unusable):
    """A file that converting may rescue."""


class OverLimit(UserError):
    """Audio that is longer or larger than its reader was told to take."""


class Abandoned(Exception):
    """Nobody waits for the audio any longer."""


@contextmanager
def read_until(abandoned: threading.Event) -> Iterator[None]:
    """Once the event is set, a file or an array that this thread is reading raises Abandoned at its next block."""
    token = _abandoned.set(abandoned)
    try:
        yield
    finally:
        _abandoned.reset(token)


def check_wanted() -> None:
    abandoned = _abandoned.get()
    if abandoned and abandoned.is_set():
        raise Abandoned


@contextmanager
def errors_naming(name: object, rescue: str = "") -> Iterator[None]:
    """Turn what is wrong into a UserError. `rescue` is a command that keeps what a damaged file holds."""
    try:
        yield
    except Unusable as problem:
        advice = f" To keep what is there: {rescue}" if rescue and isinstance(problem, Damaged) else ""
        raise UserError(f"{name} {problem}.{advice}") from None
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror or error}.") from None


def check_format(sample_rate: int, channels: int) -> None:
    if not MIN_RATE <= sample_rate <= MAX_RATE:
        raise Unusable(f"has a sample rate of {sample_rate:,} Hz; the limits are {MIN_RATE:,} and {MAX_RATE:,}")
    if channels > MAX_CHANNELS:
        raise Unusable(f"has {channels} channels; the limit is {MAX_CHANNELS}")


def check_length(samples: int, sample_rate: int) -> None:
    if samples == 0:
        raise Unusable("holds 0 samples")
    if samples > MAX_HOURS * 3600 * sample_rate:
        raise Unusable(f"lasts over {MAX_HOURS} hours, which is the limit")


def check_values(block: np.ndarray) -> None:
    if not (block.min() >= -MAX_AMPLITUDE and block.max() <= MAX_AMPLITUDE):
        raise Unusable(f"holds samples that are NaN, infinite or beyond ±{MAX_AMPLITUDE:,.0f}. Replace it")
