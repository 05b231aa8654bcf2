"""What the members hear, and the table of its steps. A take is a passage, a copy of one, a mixture or dead air."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from tfasc.config.features import AudioFormat, Features
from tfasc.events.passages import Origin, Passage
from tfasc.features.hearings import Copy
from tfasc.recordings import Event

TABLE = "steps.npz"
NO_PASSAGE = -1


class Stepping(NamedTuple):
    """How audio becomes steps."""

    audio_format: AudioFormat
    hop_samples: int  # Between segments.
    steps: int  # Of each segment.

    @property
    def step_seconds(self) -> float:
        return self.hop_samples / self.steps / self.audio_format.sample_rate


class Overlay(NamedTuple):
    """Mixtures to make of one example."""

    number: int  # Among all passages.
    example: Passage
    mixtures: int  # With none, the example is heard as it came.
    part: int


class Bundle(NamedTuple):
    """A few minutes of passages, and the mixtures that lie over them: the work of one task."""

    passages: dict[int, Passage]  # By their numbers among all.
    overlays: list[Overlay]
    copies: list[Copy]
    has_dead_air: bool
    features: list[Features]
    stepping: Stepping
    classes: list[str]
    seed: int
    folder: Path
    decoded: dict[int, Path]  # For the passages of a file that cannot be sought.


def features_file(folder: Path, number: int) -> Path:
    return folder / f"features-{number}.npy"


class StepTable(NamedTuple):
    """A row for each step. Those of one take are consecutive."""

    take: np.ndarray  # A number that the steps of one take share.
    origin: np.ndarray
    passage: np.ndarray  # The number of the one that is heard. For a mixture, of its example.
    part: np.ndarray
    audio_part: np.ndarray  # Of the long audio that is heard. Only under a mixture may it be another.
    level_db: np.ndarray  # Of a mixture's example, and else NaN.
    start: np.ndarray  # In seconds from the start of the file. In a mixture, from its own start.
    end: np.ndarray
    truth: np.ndarray  # [steps, classes]
    overlaid: np.ndarray  # [steps, classes]: the part of the truth that comes from an example.
    teaches: np.ndarray  # False where the truth is not known.

    def rows(self, chosen: np.ndarray) -> Self:
        return type(self)(*(column[chosen] for column in self))

    def is_from(self, *origins: Origin) -> np.ndarray:
        return np.isin(self.origin, origins)

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        """With the takes numbered anew."""
        columns = {name: np.concatenate([getattr(table, name) for table in tables]) for name in cls._fields}
        is_first = np.concatenate([np.diff(table.take, prepend=-1) != 0 for table in tables])
        return cls(**{**columns, "take": np.cumsum(is_first) - 1})

    def save(self, folder: Path) -> None:
        np.savez(folder / TABLE, allow_pickle=False, **self._asdict())

    @classmethod
    def load(cls, folders: Sequence[Path]) -> Self:
        tables = []
        for folder in folders:
            with np.load(folder / TABLE) as stored:
                tables.append(cls(**stored))
        return cls.joined(tables)


def marked(events: Sequence[Event], classes: list[str], starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """[steps, classes]. A step has an event's class if the event fills half of it, or if it holds half of the event."""
    truth = np.zeros((len(starts), len(classes)), bool)
    for event in events:
        shared = np.minimum(event.end, ends) - np.maximum(event.start, starts)
        is_marked = (shared > 0) & (2 * shared >= np.minimum(event.end - event.start, ends - starts))
        truth[:, classes.index(event.label)] |= is_marked
    return truth
