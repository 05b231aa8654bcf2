"""A system's output, by segment and by recording."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

FILE = "posteriors.npz"
HELD_OUT = "inner_"  # The prefix of what inner splits gave the training recordings.
HELD_OUT_NOVELTY = "held_out_novelty"


def mean_by_recording(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """[segments, ...] -> [recordings, ...]. `positions` names each segment's recording, and equal ones are adjacent."""
    starts = np.flatnonzero(np.diff(positions, prepend=-1))
    counts = np.diff(starts, append=len(positions))
    return (np.add.reduceat(values.astype(np.float64), starts).T / counts).T


class Posteriors(NamedTuple):
    """A system's output on some recordings, by segment."""

    values: np.ndarray  # [segments, classes]
    positions: np.ndarray  # [segments]: the recording's place among them.
    clips: np.ndarray | None = None  # [segments, clips]: a network's class for each clip.
    novelty: np.ndarray | None = None  # [segments]
    thresholds: np.ndarray | None = None  # [classes], once they are chosen, with several labels.

    def by_recording(self) -> np.ndarray:
        return mean_by_recording(self.values, self.positions)

    def as_arrays(self, prefix: str = "") -> dict[str, np.ndarray]:
        return {prefix + name: array for name, array in self._asdict().items() if array is not None}

    @classmethod
    def read(cls, folder: Path, prefix: str = "") -> Self:
        with np.load(folder / FILE) as stored:
            return cls(**{name: stored[prefix + name] for name in cls._fields if prefix + name in stored})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """In the order of their positions."""
        arrays = [part.as_arrays() for part in parts]
        order = np.argsort(np.concatenate([part.positions for part in parts]), kind="stable")
        return cls(**{name: np.concatenate([part[name] for part in arrays])[order] for name in arrays[0]})


def write(folder: Path, arrays: dict[str, np.ndarray]) -> None:
    np.savez(folder / FILE, allow_pickle=False, **arrays)


def read_array(folder: Path, name: str) -> np.ndarray:
    with np.load(folder / FILE) as stored:
        return stored[name]


def stacked(members: Sequence[Posteriors]) -> np.ndarray:
    """[segments, members, classes]"""
    return np.stack([member.values for member in members], axis=1)
