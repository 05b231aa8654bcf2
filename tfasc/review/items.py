"""What is listened to, and what is decided about it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from tfasc.audio.decoding import open_sound
from tfasc.files import fingerprint
from tfasc.recordings import Event, Recording

SUSPECT, PROPOSAL, DETECTION = "suspect", "proposal", "detection"
OPINION_CLASSES = 5
TOUCH_SECONDS = 1e-3  # Ranges that share less than this only touch.

Opinion = tuple[tuple[str, float], ...]


class Item(NamedTuple):
    """A question about a recording."""

    kind: str  # SUSPECT, PROPOSAL or DETECTION
    recording: Recording  # As `asked` gives it, with its channel and, once that is known, its digest.
    predicted: tuple[str, ...]
    opinion: Opinion  # The likeliest classes, with their probabilities.
    score: float  # A suspect's suspicion, a proposal's uncertainty, or a detection's confidence.
    known: bool = True
    is_repeated: bool = False  # Whether the corpus held a suspect's audio in another place too.

    @property
    def id(self) -> str:
        return fingerprint(self.kind, *identity(self.recording))

    @property
    def file(self) -> str:
        return self.recording.file

    @property
    def labels(self) -> tuple[str, ...]:
        """The corpus's. A proposal has none, and a detection has the class that was detected."""
        return self.recording.all_labels

    def as_dict(self) -> dict[str, Any]:
        """As the journal and the page have it."""
        fields = self._asdict()
        recording = fields.pop("recording")
        fields |= {name: getattr(recording, name) for name in ("file", "start", "end", "seconds", "labels")}
        optional = {"digest": recording.digest, "channel": recording.channel, "is_repeated": fields.pop("is_repeated")}
        return fields | {name: value for name, value in optional.items() if value}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        recording = asked(fields["file"], fields["start"], fields["end"], fields["seconds"], tuple(fields["labels"]))
        return cls(
            kind=fields["kind"],
            recording=recording._replace(digest=fields.get("digest", ""), channel=fields.get("channel")),
            predicted=tuple(fields["predicted"]),
            opinion=tuple((name, probability) for name, probability in fields["opinion"]),
            score=fields["score"],
            known=fields["known"],
            is_repeated=fields.get("is_repeated", False),
        )


class Edit(NamedTuple):
    """Of the marked events in an item's file. A mark that is moved or relabelled is removed and added."""

    removed: tuple[Event, ...]
    added: tuple[Event, ...]

    def as_dict(self) -> dict[str, Any]:
        return {side: [as_mark(event) for event in events] for side, events in self._asdict().items()}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        return cls(*(tuple(Event(**mark) for mark in fields[side]) for side in cls._fields))


def as_mark(event: Event) -> dict[str, Any]:
    """As the journal and the page have it."""
    return {"start": event.start, "end": event.end, "label": event.label}


class Decision(NamedTuple):
    item: Item
    labels: tuple[str, ...] | None  # None drops it, or passes over it.
    edit: Edit | None = None  # If there is one, it is the whole decision.

    @property
    def changes_the_corpus(self) -> bool:
        if self.edit is not None:
            return bool(self.edit.removed or self.edit.added)
        if self.item.kind == SUSPECT:
            return self.labels != self.item.labels
        return self.labels is not None

    def as_dict(self) -> dict[str, Any]:
        """Without its item."""
        return {"labels": self.labels} | ({"edit": self.edit.as_dict()} if self.edit else {})


def in_force(history: Sequence[Decision]) -> list[Decision]:
    """The last decision about each item. But every edit counts, in order."""
    keys = (number if decision.edit else decision.item.id for number, decision in enumerate(history))
    return list(dict(zip(keys, history)).values())


def asked(file: str, start: float, end: float | None, seconds: float, labels: tuple[str, ...] = ()) -> Recording:
    """A recording's place and labels. `file` is as `full_path` gives it."""
    return Recording(file, start=start, end=end, seconds=seconds).relabelled(labels)


def widened(recording: Recording, seconds: float) -> Recording:
    """With that much before and after it. It may then end after its file does."""
    start, end = max(recording.start - seconds, 0), recording.until + seconds
    return recording._replace(start=start, end=end, seconds=end - start)


def identity(recording: Recording) -> tuple[object, ...]:
    """A decision holds for this audio under these labels."""
    return recording.file, recording.start, recording.end, recording.all_labels


class ByTime:
    """Recordings, to be found by what they overlap."""

    def __init__(self, recordings: Iterable[Recording]) -> None:
        self._of_file: dict[str, list[Recording]] = defaultdict(list)
        for recording in recordings:
            self._of_file[recording.file].append(recording)
        self._edges: dict[str, np.ndarray] = {}

    def of_file(self, file: str) -> list[Recording]:
        return self._of_file.get(file, [])

    def overlapping(self, recording: Recording) -> list[Recording]:
        candidates = self.of_file(recording.file)
        if not candidates:
            return []
        if recording.file not in self._edges:
            self._edges[recording.file] = np.array([(each.start, each.until) for each in candidates]).T
        starts, ends = self._edges[recording.file]
        shared = np.minimum(ends, recording.until) - np.maximum(starts, recording.start)
        return [candidates[index] for index in np.flatnonzero(shared >= TOUCH_SECONDS)]


_real_folder = cache(os.path.realpath)


def full_path(file: str | Path) -> str:
    """One name for a file, through whatever links its folder is reached. The file keeps its own name."""
    folder, name = os.path.split(Path(file).absolute())
    return os.path.join(_real_folder(folder), name)


def heard_on(file: str, channel: int | None) -> int | None:
    """As in predicting, a mono file stands for the model's channel."""
    if channel is None:
        return None
    with open_sound(Path(file)) as sound:
        return channel if sound.channels > 1 else None


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    """The indices of the classes that an opinion names, along the last axis."""
    return np.argsort(-probabilities, axis=-1, kind="stable")[..., :OPINION_CLASSES]


def opinion(classes: Sequence[str], indices: np.ndarray, probabilities: np.ndarray) -> Opinion:
    return tuple((classes[index], round(value, 4)) for index, value in zip(indices.tolist(), probabilities.tolist()))
