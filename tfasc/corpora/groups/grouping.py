"""A corpus's groups: those that are given, and where none are, those that folders, names and the sound show."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tfasc.corpora.checked import Corpus, known_groups
from tfasc.corpora.groups import likeness, linking, names
from tfasc.corpora.groups.linking import Keys
from tfasc.corpora.inspection import Memory
from tfasc.corpora.listing import examples
from tfasc.findings import Finding, note, warning
from tfasc.recordings import FOLDERS, GIVEN, NAMES, SOUND

MAX_GROUP_SHARE = 0.9  # Of a class. A larger group would leave its fold next to nothing to train on.


class GroupSources(NamedTuple):
    """Where the groups came from."""

    given: bool
    searched: bool = False
    clues: tuple[str, ...] = ()  # Those of FOLDERS, NAMES and SOUND that linked any recordings.
    blocks: str = ""  # If the groups are blocks of time, a phrase that says so.


def _largest_shares(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each class, the share of it that its largest group holds."""
    by_class = [np.unique(groups[of_class], return_counts=True)[1] for of_class in linking.members(labels)]
    return np.array([sizes.max() / sizes.sum() for sizes in by_class])


def _usable(keys: Keys, groups: np.ndarray, labels: np.ndarray) -> tuple[Keys, np.ndarray]:
    """The keys, without those of the classes that they would make nearly one group. Also those classes."""
    allowed = np.maximum(_largest_shares(groups, labels), MAX_GROUP_SHARE)
    spared = np.zeros(len(allowed), bool)
    while True:
        linked = linking.connect(groups.tolist(), keys)
        collapsed = _largest_shares(linked, labels) > allowed
        if not collapsed.any():
            return keys, np.flatnonzero(spared)
        if spared[collapsed].all():  # They are linked through other classes, by groups that span both.
            collapsed[labels[np.isin(linked, linked[collapsed[labels]])]] = True
        spared |= collapsed
        keys = [None if spared[label] else key for key, label in zip(keys, labels.tolist())]


def _only(keys: Keys, wanted: np.ndarray) -> Keys:
    return [key if is_wanted else None for key, is_wanted in zip(keys, wanted.tolist())]


def _explained(keys: Keys, labels: np.ndarray) -> np.ndarray:
    """Which recordings have a key of a kind that their class shares. The others' sources are still unknown."""
    sizes = Counter(zip(labels.tolist(), keys))
    shared_in = {label for (label, key), size in sizes.items() if key is not None and size > 1}
    return np.array([key is not None and label in shared_in for label, key in zip(labels.tolist(), keys)])


class _GrowingGroups:
    """Groups that grow as each clue is added."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.groups = corpus.groups
        self.found_by: dict[int, str] = {}  # By a recording's index, the first clue that made its group grow.
        self.clues: list[str] = []
        self.notes: list[str] = []
        self.lone_classes: dict[str, str] = {}

    def add(self, clue: str, keys: Keys) -> np.ndarray:
        """Link by the keys, as far as each class stays several groups. Returns whose sources they tell."""
        keys, spared = _usable(keys, self.groups, self.corpus.labels)
        for label in spared:
            self.lone_classes.setdefault(self.corpus.strata[label], clue)
        partners = linking.first_with_same(keys)
        newly_linked = np.flatnonzero(self.groups[partners] != self.groups)
        if len(newly_linked):
            self.groups = linking.connect(self.groups.tolist(), keys)
            grown = np.unique(self.groups[newly_linked])
            example = self.corpus.recordings[newly_linked[0]]
            partner = self.corpus.recordings[partners[newly_linked[0]]]
            linked = np.flatnonzero(np.isin(self.groups, grown)).tolist()
            self.found_by = dict.fromkeys(linked, clue) | self.found_by
            self.clues.append(clue)
            self.notes.append(
                f"By {clue}, {len(linked):,} recordings are linked into {len(grown):,} "
                f"group(s), such as {partner.id} with {example.id}."
            )
        return _explained(keys, self.corpus.labels)


def _search(corpus: Corpus, ungrouped: np.ndarray, memory: Memory) -> _GrowingGroups:
    """The sound is asked only about whole files of which folders and names say nothing."""
    colours = likeness.colours(corpus.infos)
    search = _GrowingGroups(corpus)
    explained = np.array([corpus.has_events or not recording.is_whole_file for recording in corpus.recordings])
    explained |= search.add(FOLDERS, _only(names.by_folder(corpus.recordings), ungrouped))
    explained |= search.add(NAMES, _only(names.by_name(corpus.recordings, colours), ungrouped))
    unexplained = ungrouped & ~explained
    if unexplained.any():
        inputs = [corpus.digests, corpus.labels.tolist()]
        alike = memory.numbers("likeness", inputs, lambda: likeness.find(colours, corpus.labels, corpus.duplicates))
        search.add(SOUND, _only(alike.tolist(), unexplained))
    return search


def nothing_held_out(lone_classes: dict[str, str]) -> Finding:
    clues = " and ".join(dict.fromkeys(lone_classes.values()))
    return warning(
        f"By {clues}, {len(lone_classes)} class(es) are each all or nearly all one group "
        f"({examples(sorted(lone_classes))}), which has to be split. So nothing was held out for them, and the "
        "accuracy is inflated. Record them elsewhere too or, if their files are separate sources, set groups=files."
    )


def _regrouped(corpus: Corpus, groups: np.ndarray, found_by: dict[int, str]) -> Corpus:
    recordings = [
        recording._replace(group_origin=GIVEN if recording.group else found_by.get(index, recording.group_origin))
        for index, recording in enumerate(corpus.recordings)
    ]
    return replace(corpus, recordings=recordings, groups=groups)


def settle(corpus: Corpus, memory: Memory, search: bool, has_folds: bool) -> tuple[Corpus, GroupSources]:
    """With the given groups and, if `search`, groups for the recordings that are given none."""
    ungrouped = np.array([not recording.group for recording in corpus.recordings])
    given = not ungrouped.all()
    if has_folds and not ungrouped.any():
        # Given groups and folds are a protocol that others follow too. Copies across its folds are dealt with there.
        return _regrouped(corpus, known_groups(corpus.recordings, corpus.digests), found_by={}), GroupSources(given)
    if not search or not ungrouped.any():
        return _regrouped(corpus, corpus.groups, found_by={}), GroupSources(given)
    found = _search(corpus, ungrouped, memory)
    notes = found.notes
    if given:
        notes.insert(0, f"{ungrouped.sum():,} recording(s) are given no group, so groups are sought for them.")
    if found.clues:
        notes.append("To give the groups yourself, use a manifest's group column. To find none, set groups=files.")
    corpus = _regrouped(corpus, found.groups, found.found_by).adding(map(note, notes))
    if found.lone_classes:
        corpus = replace(corpus, lone_classes=found.lone_classes).adding([nothing_held_out(found.lone_classes)])
    return corpus, GroupSources(given, searched=True, clues=tuple(found.clues))
