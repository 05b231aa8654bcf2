"""What a listing's rows mean: one label for each recording, several, or events within long files."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from tfasc.corpora.listing import ListedFold, Listing, examples, plain_spelling
from tfasc.errors import UserError
from tfasc.findings import error, note
from tfasc.recordings import Event, Recording, TaskKind

BACKGROUND, UNLABELLED = "background", "unlabelled"
NO_LABEL = "(no label)"
NO_CALL = "nocall"  # BirdNET's label for a range without an event.
BACKGROUND_NAMES = (BACKGROUND, "noise", "_background_noise_", "negative", NO_CALL)
USUAL_SHARE = 0.2  # Several labels on fewer of the files or ranges than this may be slips.
EVENT_SECONDS = 9.5  # Ranges whose median is shorter are events, unless they fill their files.
FULL_COVERAGE = 0.95
# Neighbours that overlap by less than both of these were only drawn carelessly.
SLOPPY_SECONDS, SLOPPY_SHARE = 0.5, 0.1


def in_order(recordings: list[Recording]) -> list[Recording]:
    return sorted(recordings, key=lambda recording: (recording.file, recording.start, recording.until))


def _by_file(recordings: list[Recording]) -> list[list[Recording]]:
    return [list(rows) for _, rows in groupby(in_order(recordings), key=lambda recording: recording.file)]


def _overlaps(rows: list[Recording]) -> Iterator[tuple[Recording, Recording]]:
    """Each of one file's rows that is heard together with an earlier one of another label."""
    open_rows: list[Recording] = []
    for row in rows:
        open_rows = [earlier for earlier in open_rows if earlier.until > row.start]
        for earlier in open_rows:
            shared = min(earlier.until, row.until) - row.start
            shorter = min(earlier.until - earlier.start, row.until - row.start)
            if earlier.label != row.label and shared >= min(SLOPPY_SECONDS, SLOPPY_SHARE * shorter):
                yield earlier, row
                break
        open_rows.append(row)


def _coverage(files: list[list[Recording]]) -> float:
    """The share of each file, up to its last range, that lies in a range."""
    covered = total = 0.0
    for rows in files:
        reached = 0.0
        for row in rows:
            if row.end is not None:
                covered += max(row.end - max(row.start, reached), 0)
                reached = max(reached, row.end)
        total += reached
    return covered / total if total else 1.0


def _is_background(row: Recording) -> bool:
    """Among events, whether the row says that no class is heard."""
    names = BACKGROUND_NAMES if row.is_whole_file else (NO_CALL,)
    return not row.label or plain_spelling(row.label) in names


def _described(overlap: tuple[Recording, Recording]) -> str:
    first, second = overlap
    return f"{first.id} ({first.label}) and {second.id} ({second.label})"


class _Evidence(NamedTuple):
    """What the rows show of the task."""

    overlaps: list[tuple[Recording, Recording]]
    are_overlaps_usual: bool
    background: Recording | None  # The first row that says that no class is heard.
    median_seconds: float  # Of the ranges.
    coverage: float

    @property
    def has_gaps(self) -> bool:
        return self.coverage < FULL_COVERAGE

    @property
    def are_short(self) -> bool:
        return self.median_seconds < EVENT_SECONDS


def _evidence(listing: Listing) -> _Evidence:
    rows = listing.recordings
    files = _by_file([row for row in rows if row.label])
    overlaps = [overlap for of_file in files for overlap in _overlaps(of_file)]
    lengths = [row.end - row.start for row in rows if row.end is not None]
    are_usual = len(overlaps) > 1 and len(overlaps) >= USUAL_SHARE * len({row.id for row in rows})
    return _Evidence(
        overlaps=overlaps,
        are_overlaps_usual=are_usual or listing.has_label_lists,
        background=None if listing.published else next(filter(_is_background, rows), None),
        median_seconds=statistics.median(lengths) if lengths else math.inf,
        coverage=_coverage(files),
    )


def _task_of_files(listing: Listing, shown: _Evidence) -> TaskKind:
    if shown.are_overlaps_usual:
        return TaskKind.MULTI_LABEL
    if shown.overlaps:
        raise UserError(
            f"In {listing.root}, {len(shown.overlaps):,} file(s) are listed again with another label, such as "
            f"{_described(shown.overlaps[0])}. If both are heard, set task=multi-label. For task=single-label, "
            "keep one row of each."
        )
    if blank := [row.file for row in listing.recordings if not row.label]:
        raise UserError(
            f"In {listing.root}, no file has several labels, and some have none: {examples(blank)}. If no class is "
            "heard in those, set task=multi-label. To leave them out, set task=single-label."
        )
    if shown.background:
        listing.findings.append(
            note(
                f"The label {shown.background.label} is taken as background, so the other files are examples of "
                "events. To make it a class like the others, set task=single-label."
            )
        )
        return TaskKind.EVENTS
    return TaskKind.SINGLE_LABEL


def _task_of_ranges(listing: Listing, shown: _Evidence, between: str | None) -> TaskKind:
    if between:
        return TaskKind.EVENTS if between == BACKGROUND or shown.overlaps else TaskKind.SINGLE_LABEL
    overlap_in_part = any(first.id != second.id for first, second in shown.overlaps)
    if shown.are_short and (shown.has_gaps or shown.background or overlap_in_part):
        return TaskKind.EVENTS
    if shown.has_gaps:
        doubt = (
            f"the ranges last {shown.median_seconds:.3g} s at the median, and leave {1 - shown.coverage:.0%} in gaps"
        )
    elif shown.background:
        doubt = f"the ranges are as long as scenes, but {shown.background.id} is marked as holding no event"
    elif shown.overlaps and not shown.are_overlaps_usual:
        doubt = f"the ranges follow each other as scenes do, but {_described(shown.overlaps[0])} overlap"
    else:
        return TaskKind.EVENTS if shown.overlaps else TaskKind.SINGLE_LABEL
    raise UserError(
        f"In {listing.root}, {doubt}. If they are events, to be found among other sound, set task=events. "
        "If they are scenes, with one label each, and the rest is unlabelled, set task=single-label."
    )


def _between(listing: Listing, shown: _Evidence, task: TaskKind, given: str | None) -> str:
    """Scenes that overlap and leave no gaps are events too, but say nothing of the time after them."""
    if given == BACKGROUND and task != TaskKind.EVENTS:
        raise UserError(f"Only events have background between them. Set task=events, or between={UNLABELLED}.")
    are_scenes = shown.overlaps and not (shown.has_gaps or shown.background or listing.stated_task)
    between = given or (BACKGROUND if task == TaskKind.EVENTS and not are_scenes else UNLABELLED)
    meaning = "background, in which no class is heard" if between == BACKGROUND else "unlabelled, and is not used"
    other = UNLABELLED if between == BACKGROUND else BACKGROUND
    listing.findings.append(note(f"What lies between the ranges is {meaning}. To change that, set between={other}."))
    return between


def stratified(recordings: list[Recording]) -> list[Recording]:
    """Give each recording of several labels its rarest as `label`, by which it is dealt into folds."""
    counts = Counter(label for recording in recordings for label in recording.labels or ())
    return [
        recording._replace(label=min(recording.labels or [NO_LABEL], key=lambda label: (counts[label], label)))
        for recording in recordings
    ]


def _joined(listing: Listing, rows: list[Recording]) -> Recording:
    """The first of the rows, with the labels of all."""
    first = rows[0]
    if len({(row.group, row.device, row.city) for row in rows}) > 1:
        listing.findings.append(
            error(
                f"The rows of {first.file} differ in group, device or city. Make them agree, or go without that "
                "column, as with 'columns={group: null}'."
            )
        )
    return first._replace(label="", labels=tuple(sorted({row.label for row in rows if row.label})))


def _as_one_label_each(listing: Listing, shown: _Evidence) -> Listing:
    if shown.overlaps:
        listing.findings.append(
            error(
                f"The task is single-label, but {len(shown.overlaps):,} file(s) or range(s) have another label too, "
                f"such as {_described(shown.overlaps[0])}. Keep one label for each."
            )
        )
    if blank := [row.id for row in listing.recordings if not row.label]:
        listing.findings.append(note(f"{len(blank):,} file(s) without a label are left out: {examples(blank)}."))
    listing.keep([row for row in listing.recordings if row.label])
    return listing


def _as_several_labels(listing: Listing, shown: _Evidence) -> Listing:
    """Each file, or each range, as one recording."""
    if partial := [(first, second) for first, second in shown.overlaps if first.id != second.id]:
        listing.findings.append(error(f"The ranges {_described(partial[0])} overlap in part. Set task=events."))
    by_id = groupby(in_order(listing.recordings), key=lambda row: row.id)
    return replace(listing, recordings=stratified([_joined(listing, list(rows)) for _, rows in by_id]))


def _file_of_events(listing: Listing, rows: list[Recording]) -> Recording:
    """A file with its events, which may be none. If it is labelled only as a whole, it is an example."""
    whole = _joined(listing, rows)._replace(start=0.0, end=None)
    heard = [row for row in rows if (not _is_background(row) if listing.has_examples else row.label)]
    labels = tuple(sorted({row.label for row in heard}))
    if heard and listing.has_examples and all(row.is_whole_file for row in rows):
        return whole.relabelled(labels)
    events = tuple(Event(row.start, row.until, row.label, listing.places.get(row.id, "")) for row in heard)
    return whole._replace(labels=labels, events=events)


def _as_events(listing: Listing) -> Listing:
    file_of = {row.id: row.file for row in listing.recordings}
    folds = []
    for fold in listing.folds:
        train, test = ([file_of.get(name, name) for name in side] for side in (fold.train, fold.test))
        if both := sorted(set(train) & set(test)):
            problem = f"Fold {fold.name} has rows of {examples(both)} on both sides. Give a file one."
            listing.findings.append(error(problem))
        folds.append(ListedFold(fold.name, train, test))
    recordings = [_file_of_events(listing, rows) for rows in _by_file(listing.recordings)]
    background = {row.file for row in listing.recordings if row.label and row.is_whole_file and _is_background(row)}
    return replace(listing, recordings=stratified(recordings), folds=folds, background=background)


def settle(listing: Listing, between: str | None = None, task: str | None = None) -> Listing:
    """Decide the task, and turn the rows into its recordings. `between` and `task` are the settings."""
    shown = _evidence(listing)
    has_ranges = not all(row.is_whole_file for row in listing.recordings)
    given_task = TaskKind(task) if task else listing.stated_task
    if task and listing.stated_task not in (None, given_task):
        listing.findings.append(note(f"The setting `task` overrules the corpus, which says {listing.stated_task}."))
        listing.between = None
    given_between = between or listing.between
    if given_task:
        listing.task = given_task
    else:
        try:
            listing.task = (
                _task_of_ranges(listing, shown, given_between) if has_ranges else _task_of_files(listing, shown)
            )
        except UserError as question:
            raise UserError(*listing.problems, *question.args) from None

    if has_ranges:
        listing.between = _between(listing, shown, listing.task, given_between)
    elif listing.task == TaskKind.EVENTS:
        listing.between = BACKGROUND
    else:
        listing.between = None
    if between and not has_ranges:
        listing.findings.append(note("The setting `between` is not used: the corpus has no ranges."))

    if listing.task == TaskKind.EVENTS:
        return _as_events(listing)
    if listing.task == TaskKind.MULTI_LABEL:
        return _as_several_labels(listing, shown)
    return _as_one_label_each(listing, shown)
