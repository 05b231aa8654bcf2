"""The corpus that decisions are applied to, as the rows of a manifest, whatever its layout."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tfasc.config import loading
from tfasc.config.run import DEMO, Config
from tfasc.corpora import rates
from tfasc.corpora.corpus import IN_BLOCKS, Corpus, listing_of, survey
from tfasc.corpora.groups import grouping, likeness
from tfasc.corpora.inspection import OnChecked
from tfasc.corpora.listing import ListedFold, examples
from tfasc.corpora.readers.labelling import BACKGROUND
from tfasc.errors import UserError, refuse
from tfasc.findings import Finding, Severity, messages, note
from tfasc.recordings import Recording, TaskKind
from tfasc.review.items import ByTime, full_path

TRAIN, TEST = "train", "test"
# With the task, all the settings that decide a corpus. The others may need plugins to be read.
SETTINGS = (
    *("corpus", "test_corpus", "unlabelled", "columns", "channel", "groups", "between"),
    *("folds", "seed", "sample_rate", "segment_seconds", "feature_store"),
)
BY_FILE = "The groups are single files, as groups=files asked. Files cut from one source would inflate the accuracy."


@dataclass
class Original:
    # With events, a row is one event, or a file that has none. Each names its group, and the given fold that tests it.
    rows: list[Recording]
    colours: dict[str, np.ndarray]  # Of each file, by which groups are found.
    task: TaskKind
    between: str | None
    folds: list[str]  # The names of the given ones. One alone is a split.
    is_in_blocks: bool  # Whether training finds too few files, and splits them by time.
    channel: int | None = None  # The one that the model hears.
    seconds: dict[str, float] = field(default_factory=dict)  # Of each file that has events.
    findings: list[Finding] = field(default_factory=list)  # Of making these rows.
    warnings: list[str] = field(default_factory=list)  # Of the corpus. The manifest passes them on.
    too_few_sources: list[str] = field(default_factory=list)  # Those of the warnings that added audio may end.

    @property
    def has_several_labels(self) -> bool:
        return self.task != TaskKind.SINGLE_LABEL

    @property
    def has_events(self) -> bool:
        return self.task == TaskKind.EVENTS

    def place(self, recording: Recording) -> str:
        """What a row's digest is of: an event has that of its whole file."""
        return recording.file if self.has_events else recording.id

    @cached_property
    def by_place(self) -> dict[str, Recording]:
        return {self.place(row): row for row in self.rows}

    @cached_property
    def by_digest(self) -> dict[str, list[Recording]]:
        """A row for each place that holds this audio."""
        rows = defaultdict(list)
        for row in self.by_place.values():
            rows[row.digest].append(row)
        return dict(rows)

    @cached_property
    def by_time(self) -> ByTime:
        return ByTime(self.rows)

    @cached_property
    def labelled_files(self) -> set[str]:
        """The real paths of those that are labelled from end to end."""
        return {os.path.realpath(row.file) for row in self.rows if self.between == BACKGROUND or row.is_whole_file}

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


def _sides(ids: list[str], split: ListedFold, findings: list[Finding]) -> list[str]:
    """Empty for a recording that the split does not use."""
    side_of = dict.fromkeys(split.train, TRAIN) | dict.fromkeys(split.test, TEST)
    if unused := [name for name in ids if name not in side_of]:
        message = f"{len(unused):,} recording(s) are on neither side of the split, and stay out: {examples(unused)}."
        findings.append(note(message))
    return [side_of.get(name, "") for name in ids]


def _testing_folds(ids: list[str], groups: list[str], folds: list[ListedFold], findings: list[Finding]) -> list[str]:
    """A manifest has each recording tested once. One that no fold tested goes with its group."""
    fold_of = {name: fold.name for fold in reversed(folds) for name in fold.test}
    fold_of_group = {group: fold_of[name] for name, group in zip(ids, groups) if name in fold_of}
    for number, group in enumerate(dict.fromkeys(groups)):
        fold_of_group.setdefault(group, folds[number % len(folds)].name)
    times_tested = Counter(name for fold in folds for name in set(fold.test))
    if irregular := [name for name in ids if times_tested[name] != 1]:
        message = (
            f"{len(irregular):,} recording(s) are tested by no fold or by several, and the manifest gives each one: "
            f"{examples(irregular)}."
        )
        findings.append(note(message))
    if any(len({*fold.train, *fold.test}) < len(ids) for fold in folds):
        message = "Some folds do not train on all that they do not test. In the manifest, they do."
        findings.append(note(message))
    return [fold_of.get(name, fold_of_group[group]) for name, group in zip(ids, groups)]


def _without_split_groups(groups: list[str], parts: list[str], findings: list[Finding]) -> list[str]:
    """Training refuses a given group in two folds. Left empty, it is sought again, and the results warn of it."""
    parts_of = defaultdict(set)
    for group, part in zip(groups, parts):
        parts_of[group].add(part)
    split = [group for group, of_group in parts_of.items() if len(of_group - {""}) > 1]
    if split:
        message = (
            f"{len(split):,} group(s) lie on both sides of the given folds ({examples(split)}). The manifest keeps "
            "the folds, and leaves those groups for training to find."
        )
        findings.append(note(message))
    is_split = set(split)
    return ["" if group in is_split else group for group in groups]


def _without_lone_classes(groups: list[str], corpus: Corpus) -> list[str]:
    """Naming the pieces of one source as groups would hide that source. Left empty, they are sought again."""
    return [
        "" if recording.label in corpus.lone_classes and not recording.group else group
        for recording, group in zip(corpus.recordings, groups)
    ]


def _warnings(corpus: Corpus, config: Config) -> list[str]:
    """Without those of the sample rate, which each training judges by its own config."""
    of_rate = rates.choose(corpus.cut.source if corpus.cut else corpus, config.sample_rate).findings
    warnings = messages((finding for finding in corpus.findings if finding not in of_rate), Severity.WARNING)
    return [*warnings, BY_FILE] if config.groups == "files" else warnings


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
    """`settings` has the task, and the keys in SETTINGS."""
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
    findings: list[Finding] = []
    if surveyed.cut and not corpus.has_events:
        corpus, folds, is_in_blocks = surveyed, _as_listed(surveyed), False
        message = "Training split these few long files into blocks of time. The manifest lists those, by fold."
        findings.append(note(message))

    ids = [recording.id for recording in corpus.recordings]
    groups = _group_names(corpus)
    parts = [""] * len(ids)
    if folds:
        parts = _sides(ids, folds[0], findings) if len(folds) == 1 else _testing_folds(ids, groups, folds, findings)
        groups = _without_split_groups(groups, parts, findings)
    too_few_sources = [IN_BLOCKS] if is_in_blocks else []
    if corpus.lone_classes:
        too_few_sources.append(grouping.nothing_held_out(corpus.lone_classes).message)
        groups = _without_lone_classes(groups, corpus)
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
        task=corpus.task,
        between=listing.between,
        folds=[fold.name for fold in folds],
        is_in_blocks=is_in_blocks,
        channel=corpus.channel,
        seconds={full_path(each.file): each.seconds for each in corpus.described if not each.is_example},
        findings=findings,
        warnings=_warnings(surveyed, config),
        too_few_sources=too_few_sources,
    )
