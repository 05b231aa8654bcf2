"""A checked corpus: every recording decoded once, with classes, groups and folds."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from tfasc.audio import Excerpt, Info
from tfasc.corpora import duplicates, linking
from tfasc.corpora.listing import Recording
from tfasc.corpora.splits import Split
from tfasc.files import fingerprint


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

    @cached_property
    def classes(self) -> list[str]:
        return sorted({recording.label for recording in self.recordings})

    @cached_property
    def labels(self) -> np.ndarray:
        index = {label: number for number, label in enumerate(self.classes)}
        return np.array([index[recording.label] for recording in self.recordings], np.int32)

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
        root = self.root.absolute()
        return [
            Excerpt(root / recording.file, recording.start, recording.end, digest)
            for recording, digest in zip(self.recordings, self.digests)
        ]
