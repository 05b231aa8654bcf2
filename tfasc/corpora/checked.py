"""A checked corpus: every recording decoded once, with classes, groups and folds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from tfasc.audio import Excerpt, Info
from tfasc.corpora.folds.splits import Dealing, Split
from tfasc.corpora.groups import linking
from tfasc.files import fingerprint
from tfasc.findings import Finding, Severity, messages
from tfasc.recordings import Recording, TaskKind


class Cut(NamedTuple):
    """How a corpus's recordings were cut from longer ones."""

    source: "Corpus"
    source_of: np.ndarray  # For each recording, its index there.


def known_groups(recordings: Sequence[Recording], audio_keys: linking.Keys) -> np.ndarray:
    """Numbers that are shared within a given group, by the ranges of a file, and by equal `audio_keys`."""
    given = [recording.group for recording in recordings]
    files = [recording.file for recording in recordings]
    return linking.connect(given, files, audio_keys)


@dataclass(frozen=True, eq=False)
class Corpus:
    """Each step of a survey gives a new one."""

    root: Path
    layout: str
    task: TaskKind
    recordings: Sequence[Recording]
    infos: Sequence[Info]
    duplicates: np.ndarray  # A number for each, shared by identical audio and by copies in another codec, rate or gain.
    groups: np.ndarray  # A number for each, shared within a group.
    folds: Sequence[Split] = ()
    folds_note: str = ""  # How the folds were made, as a phrase.
    findings: tuple[Finding, ...] = ()
    # The classes that are one source each, which folds have to split. For each, the first clue that showed it.
    lone_classes: dict[str, str] = field(default_factory=dict)
    cut: Cut | None = None
    dealing: Dealing | None = None
    has_kept_folds: bool = False  # Whether its folds are an earlier training's, and not those that `seed` alone gives.
    model_classes: list[str] | None = None  # If it is to score a trained model, whose classes then are its own.

    def adding(self, findings: Iterable[Finding]) -> Self:
        """With these after its own, and each said once."""
        return replace(self, findings=tuple(dict.fromkeys([*self.findings, *findings])))

    @property
    def errors(self) -> list[str]:
        return messages(self.findings, Severity.ERROR)

    @property
    def lasting_findings(self) -> list[Finding]:
        """Those that a run stores."""
        return [finding for finding in self.findings if not finding.is_passing]

    @property
    def has_several_labels(self) -> bool:
        return self.task != TaskKind.SINGLE_LABEL

    @property
    def has_events(self) -> bool:
        return self.task == TaskKind.EVENTS

    @cached_property
    def channel(self) -> int | None:
        """The one on which all its files of several channels are heard, if there is one."""
        channels = {each.channel for each, info in zip(self.recordings, self.infos) if info.channels > 1}
        return channels.pop() if len(channels) == 1 else None

    @cached_property
    def classes(self) -> list[str]:
        return self.model_classes or sorted({label for recording in self.recordings for label in recording.all_labels})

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
            matrix[row, [index[name] for name in recording.all_labels]] = True
        return matrix

    @cached_property
    def classes_of_lone_examples(self) -> set[str]:
        """Of events: those whose examples are all of one group. Every fold trains on them, so none can test them.

        That does not hold for the test side of a given split, which never trains.
        """
        never_trains = self.folds[0].test.tolist() if len(self.folds) == 1 and not self.dealing else []
        groups = defaultdict(set)
        for recording, group in zip(self.recordings, self.groups.tolist()):
            if self.has_events and recording.is_example:
                for label in recording.all_labels:
                    groups[label].add(group)
        tested = [self.recordings[index] for index in never_trains]
        held_out = {label for recording in tested if recording.is_example for label in recording.all_labels}
        return {label for label, numbers in groups.items() if len(numbers) == 1} - held_out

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
            Excerpt(
                root / recording.file, recording.start, recording.end, "" if self.cut else digest, recording.channel
            )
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

    @cached_property
    def described(self) -> list[Recording]:
        """Its recordings with their absolute paths, and with what it knows of their audio, groups and folds."""
        tested_by: list[list[str]] = [[] for _ in self.recordings]
        for fold in self.folds:
            for index in fold.test.tolist():
                tested_by[index].append(fold.name)
        return [
            recording._replace(
                file=str(self.excerpts[index].path),
                name=recording.id,
                seconds=self.infos[index].seconds,
                group_number=int(self.groups[index]),
                folds=tuple(tested_by[index]),
                digest=self.digests[index],
                source=self.origins[index][0] if self.cut else None,
            )
            for index, recording in enumerate(self.recordings)
        ]
