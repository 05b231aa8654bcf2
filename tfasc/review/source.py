"""The corpus that decisions are applied to, as the rows of a manifest, whatever its layout."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tfasc.config import loading
from tfasc.config.run import DEMO
from tfasc.corpora.corpus import Corpus, listing_of, survey
from tfasc.corpora.groups import likeness
from tfasc.corpora.inspection import OnChecked
from tfasc.corpora.listing import ListedFold, examples
from tfasc.errors import UserError, refuse
from tfasc.recordings import Recording
from tfasc.review.items import ByTime, full_path

TRAIN, TEST = "train", "test"
# All the settings that decide a corpus. The others may need plugins to be read.
SETTINGS = "corpus test_corpus groups between folds seed sample_rate segment_seconds feature_store".split()  # noqa: SIM905


@dataclass
class Original:
    # With events, a row is one event, or a file that has none. Each names its group, and the given fold that tests it.
    rows: list[Recording]
    colours: dict[str, np.ndarray]  # Of each file, by which groups are found.
    has_several_labels: bool
    has_events: bool
    between: str | None
    folds: list[str]  # The names of the given ones. One alone is a split.
    is_in_blocks: bool  # Whether training finds too few files, and splits them by time.
    notes: list[str] = field(default_factory=list)

    @cached_property
    def by_time(self) -> ByTime:
        return ByTime(self.rows)

    @cached_property
    def classes(self) -> list[str]:
        return sorted({label for row in self.rows for label in row.all_labels})


def _group_names(corpus: Corpus) -> list[str]:
    """Given groups keep their names. A found one is named after its first recording."""
    numbers = corpus.groups.tolist()
    names: dict[int, str] = {}
    for number, recording in zip(numbers, corpus.recordings):
        if recording.group:
            names.setdefault(number, recording.group)
    for number, recording in zip(numbers, corpus.recordings):
        names.setdefault(number, recording.id if corpus.cut else recording.file)
    return [recording.group or names[number] for number, recording in zip(numbers, corpus.recordings)]


def _sides(ids: list[str], split: ListedFold, notes: list[str]) -> list[str]:
    """Empty for a recording that the split does not use."""
    side_of = dict.fromkeys(split.train, TRAIN) | dict.fromkeys(split.test, TEST)
    if unused := [name for name in ids if name not in side_of]:
        notes.append(
            f"{len(unused):,} recording(s) are on neither side of the split, and stay out: {examples(unused)}."
        )
    return [side_of.get(name, "") for name in ids]


def _testing_folds(ids: list[str], groups: list[str], folds: list[ListedFold], notes: list[str]) -> list[str]:
    """A manifest has each recording tested once. One that no fold tested goes with its group."""
    fold_of = {name: fold.name for fold in reversed(folds) for name in fold.test}
    fold_of_group = {group: fold_of[name] for name, group in zip(ids, groups) if name in fold_of}
    for number, group in enumerate(dict.fromkeys(groups)):
        fold_of_group.setdefault(group, folds[number % len(folds)].name)
    times_tested = Counter(name for fold in folds for name in set(fold.test))
    if irregular := [name for name in ids if times_tested[name] != 1]:
        notes.append(
            f"{len(irregular):,} recording(s) are tested by no fold or by several, and the manifest gives each one: "
            f"{examples(irregular)}."
        )
    if any(len({*fold.train, *fold.test}) < len(ids) for fold in folds):
        notes.append("Some folds do not train on all that they do not test. In the manifest, they do.")
    return [fold_of.get(name, fold_of_group[group]) for name, group in zip(ids, groups)]


def _without_split_groups(groups: list[str], parts: list[str], notes: list[str]) -> list[str]:
    """Training refuses a given group in two folds. Left empty, it is sought again, and the results warn of it."""
    parts_of = defaultdict(set)
    for group, part in zip(groups, parts):
        parts_of[group].add(part)
    split = [group for group, of_group in parts_of.items() if len(of_group - {""}) > 1]
    if split:
        notes.append(
            f"{len(split):,} group(s) lie on both sides of the given folds ({examples(split)}). The manifest keeps "
            "the folds, and leaves those groups for training to find."
        )
    is_split = set(split)
    return ["" if group in is_split else group for group in groups]


def _rows(recording: Recording, group: str, folds: tuple[str, ...]) -> list[Recording]:
    """Itself, or each of its events."""
    row = recording._replace(file=full_path(recording.file), group=group, folds=folds, events=None)
    events = [
        row._replace(start=event.start, end=event.end, seconds=event.end - event.start).relabelled((event.label,))
        for event in recording.events or ()
    ]
    return events or [row.relabelled(row.all_labels)]


def _as_listed(corpus: Corpus) -> list[ListedFold]:
    ids = np.array([recording.id for recording in corpus.recordings], object)
    return [ListedFold(fold.name, ids[fold.train].tolist(), ids[fold.test].tolist()) for fold in corpus.folds]


def read(settings: Mapping[str, Any], progress: OnChecked | None = None) -> Original:
    """`settings` has the keys in SETTINGS."""
    config = loading.load("default", settings)
    for place in (config.corpus, config.test_corpus):
        if place and place != DEMO and not Path(place).expanduser().exists():
            raise UserError(f"The run's corpus, {place}, is gone. Put it back, or train again from where it is now.")
    listing = listing_of(config)
    surveyed = survey(config, progress)
    refuse(surveyed.errors)

    corpus = surveyed.cut.source if surveyed.cut else surveyed
    folds = listing.folds
    is_in_blocks = bool(surveyed.groups.max() > corpus.groups.max())
    notes: list[str] = []
    if surveyed.cut and not corpus.has_events:
        corpus, folds, is_in_blocks = surveyed, _as_listed(surveyed), False
        notes.append("Training split these few long files into blocks of time. The manifest lists those, by fold.")

    ids = [recording.id for recording in corpus.recordings]
    groups = _group_names(corpus)
    parts = [""] * len(ids)
    if folds:
        parts = _sides(ids, folds[0], notes) if len(folds) == 1 else _testing_folds(ids, groups, folds, notes)
        groups = _without_split_groups(groups, parts, notes)
    rows = []
    colours = {}
    for recording, colour, group, part in zip(corpus.described, likeness.colours(corpus.infos), groups, parts):
        colours[full_path(recording.file)] = colour
        if part or not folds:
            is_tested = part == TEST if len(folds) == 1 else bool(part)
            rows += _rows(recording, group, (part,) if is_tested else ())
    return Original(
        rows=rows,
        colours=colours,
        has_several_labels=corpus.has_several_labels,
        has_events=corpus.has_events,
        between=listing.between,
        folds=[fold.name for fold in folds],
        is_in_blocks=is_in_blocks,
        notes=notes,
    )
