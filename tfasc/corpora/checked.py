"""A checked corpus: every recording decoded once, with classes, groups and folds."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc.audio import Excerpt, Info
from tfasc.corpora.folds.splits import Dealing, Split
from tfasc.corpora.groups import duplicates, linking
from tfasc.corpora.listing import Recording
from tfasc.files import fingerprint


class Cut(NamedTuple):
    """How a corpus's recordings were cut from longer ones."""

    source: "Corpus"
    source_of: np.ndarray  # For each recording, its index there.
    window_seconds: float | None = None  # If they are overlapping windows on events.
    stretch_of: np.ndarray | None = None  # For each window, a number that those of one unbroken stretch share.


@dataclass
class Corpus:
    root: Path
    layout: str
    recordings: list[Recording]
    infos: list[Info]
    folds: list[Split] = field(default_factory=list)
    folds_note: str = ""  # How the folds were made, as a phrase.
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)  # Reasons to doubt the accuracy, which the results repeat.
    cut: Cut | None = None
    dealing: Dealing | None = None
    has_kept_folds: bool = False  # Whether its folds are an earlier training's, and not those that `seed` alone gives.
    remarks: list[str] = field(default_factory=list)  # Of this training alone: they are said, and not stored.

    @property
    def has_several_labels(self) -> bool:
        return bool(self.recordings) and self.recordings[0].labels is not None

    @property
    def has_events(self) -> bool:
        """Whether its recordings are files that are labelled by time, and not yet cut."""
        return bool(self.recordings) and self.recordings[0].events is not None

    @cached_property
    def classes(self) -> list[str]:
        if self.has_several_labels:
            return sorted({label for recording in self.recordings for label in recording.labels or ()})
        return sorted({recording.label for recording in self.recordings})

    @cached_property
    def strata(self) -> list[str]:
        """What `labels` numbers: the classes, or with several labels, those that are some recording's rarest."""
        return sorted({recording.label for recording in self.recordings}) if self.has_several_labels else self.classes

    @cached_property
    def labels(self) -> np.ndarray:
        index = {label: number for number, label in enumerate(self.strata)}
        return np.array([index[recording.label] for recording in self.recordings], np.int32)

    @cached_property
    def label_matrix(self) -> np.ndarray:
        """[recordings, classes]"""
        index = {label: number for number, label in enumerate(self.classes)}
        matrix = np.zeros((len(self.recordings), len(index)), bool)
        for row, recording in enumerate(self.recordings):
            names = [recording.label] if recording.labels is None else recording.labels
            matrix[row, [index[name] for name in names]] = True
        return matrix

    @cached_property
    def duplicates(self) -> np.ndarray:
        """A number for each recording, shared by identical audio and by copies in another codec, rate or gain."""
        return duplicates.find(self.infos)

    @cached_property
    def groups(self) -> np.ndarray:
        """A number for each recording, shared within a group. `survey` sets it, adding the groups that it finds."""
        return self.known_groups(self.duplicates.tolist())

    def known_groups(self, audio_keys: linking.Keys) -> np.ndarray:
        """Numbers that are shared within a given group, by the ranges of a file, and by equal `audio_keys`."""
        given = [recording.group for recording in self.recordings]
        files = [recording.file for recording in self.recordings]
        return linking.connect(given, files, audio_keys)

    @cached_property
    def digests(self) -> list[str]:
        return [info.digest for info in self.infos]

    @cached_property
    def audio_fingerprint(self) -> str:
        return fingerprint(sorted(self.digests))

    @cached_property
    def excerpts(self) -> list[Excerpt]:
        """A piece that was cut was never decoded alone, so it has no digest to be held to."""
        root = self.root.absolute()
        return [
            Excerpt(root / recording.file, recording.start, recording.end, "" if self.cut else digest)
            for recording, digest in zip(self.recordings, self.digests)
        ]

    @cached_property
    def origins(self) -> list[tuple[str, int]]:
        """For each recording, the digest of the uncut audio, and a number for its place there."""
        if not self.cut:
            return [(digest, 0) for digest in self.digests]
        digests = self.cut.source.digests
        starts = [round(1000 * recording.start) for recording in self.recordings]
        return [(digests[source], start) for source, start in zip(self.cut.source_of.tolist(), starts)]
