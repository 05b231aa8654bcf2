"""Silence where a container's timestamps show that sound is missing, so that times are those that a player shows."""

import copy
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tfasc.audio.mixing import BLOCK_SAMPLES

LEAST_SECONDS = 0.2  # A codec's delay and a recorder's jitter stay under this.
MOST_SECONDS = 600  # By which all the silence so far may outlast all the sound so far.
CONFIRMING_PIECES = 64  # A jump counts if so many pieces keep to it. One wrong timestamp may date several.


class TimedPiece(NamedTuple):
    seconds: float | None  # Its timestamp.
    samples: np.ndarray  # [samples, channels]


def is_gap(seconds: float, spare_seconds: float = 0.0) -> bool:
    """Whether a jump is filled. `spare_seconds` is the sound before it, less the silence that was added to that."""
    return LEAST_SECONDS < seconds <= MOST_SECONDS + spare_seconds


class GapFiller:
    """`origin` is the timestamp at which a player starts. What is filled or joined is added to `warnings`."""

    def __init__(self, sample_rate: int, origin: float, warnings: dict[str, str]) -> None:
        self._warnings = warnings
        self._rate = sample_rate
        self._origin = origin
        self._seconds = 0.0  # Given so far.
        self._silent_seconds = 0.0  # Of those.
        self._first_gap = 0.0

    def _lags(self, pieces: Iterable[TimedPiece]) -> Iterator[float]:
        """How much later each piece's timestamp is than its place would be, if they came next."""
        place = self._origin + self._seconds
        for piece in pieces:
            if piece.seconds is not None:
                yield piece.seconds - place
            place += len(piece.samples) / self._rate

    def _silence(self, seconds: float, channels: int) -> Iterator[np.ndarray]:
        if not self._silent_seconds:
            self._first_gap = self._seconds
        samples = round(seconds * self._rate)
        self._seconds += samples / self._rate
        self._silent_seconds += samples / self._rate
        self._warnings["gaps"] = (
            f"The sound is missing for {self._silent_seconds:,.1f} s in all, first at {self._first_gap:,.1f} s. "
            "That is heard as silence, so that times are as a player shows them."
        )
        for start in range(0, samples, BLOCK_SAMPLES):
            yield np.zeros((min(BLOCK_SAMPLES, samples - start), channels), np.float32)

    def _follow(self, jump: float, channels: int) -> Iterator[np.ndarray]:
        sound_seconds = self._seconds - self._silent_seconds
        if is_gap(jump, sound_seconds - self._silent_seconds):
            yield from self._silence(jump, channels)
        elif abs(jump) > LEAST_SECONDS:
            self._origin += jump
            if jump > 0:  # Going back, as where two files were joined, loses nothing.
                self._warnings.setdefault(
                    "clock_jump",
                    f"The timestamps jump by {jump:,.0f} s at {self._seconds:,.1f} s, which is too far to fill with "
                    "silence. The sound is joined there, so later times may differ from a player's.",
                )

    def filled(self, pieces: Iterable[TimedPiece]) -> Iterator[np.ndarray]:
        """The samples, with silence in the gaps. A clock that only drifts makes none."""
        (coming,) = itertools.tee(pieces, 1)  # A copy of it looks ahead.
        last_lag = 0.0
        for piece in coming:
            lag = next(self._lags([piece]), last_lag)
            has_jumped = abs(lag - last_lag) > len(piece.samples) / self._rate / 2
            if has_jumped and abs(lag) > LEAST_SECONDS:
                ahead = itertools.islice(copy.copy(coming), CONFIRMING_PIECES)
                jump = min(self._lags([piece, *ahead]), key=abs)
                yield from self._follow(jump, piece.samples.shape[1])
            last_lag = next(self._lags([piece]), last_lag)
            self._seconds += len(piece.samples) / self._rate
            yield piece.samples
