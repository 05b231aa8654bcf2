"""What a listing's rows mean: one label for each recording, several, or events within long files."""

import math
import statistics
from collections import Counter
from dataclasses import replace
from itertools import groupby

from tfasc.corpora.listing import ListedFold, Listing, examples
from tfasc.recordings import Event, Recording

BACKGROUND, UNLABELLED = "background", "unlabelled"
NO_LABEL = "(no label)"
EVENT_SECONDS = 9.5  # Ranges whose median is shorter are events, unless they fill their files.
FULL_COVERAGE = 0.95
# Neighbours that overlap by less than both of these were only drawn carelessly.
SLOPPY_SECONDS, SLOPPY_SHARE = 0.5, 0.1


def in_order(recordings: list[Recording]) -> list[Recording]:
    return sorted(recordings, key=lambda recording: (recording.file, recording.start, recording.until))


def _by_file(recordings: list[Recording]) -> list[list[Recording]]:
    return [list(rows) for _, rows in groupby(in_order(recordings), key=lambda recording: recording.file)]


def _first_overlap(rows: list[Recording]) -> tuple[Recording, Recording] | None:
    """Of two labels, in one file's rows."""
    open_rows: list[Recording] = []
    for row in rows:
        open_rows = [earlier for earlier in open_rows if earlier.until > row.start]
        for earlier in open_rows:
            shared = min(earlier.until, row.until) - row.start
            shorter = min(earlier.until - earlier.start, row.until - row.start)
            if earlier.label != row.label and shared >= min(SLOPPY_SECONDS, SLOPPY_SHARE * shorter):
                return earlier, row
        open_rows.append(row)
    return None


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


def _between(files: list[list[Recording]], wanted: str | None, listed: str | None, notes: list[str]) -> str:
    lengths = [row.end - row.start for rows in files for row in rows if row.end is not None]
    median = statistics.median(lengths) if lengths else math.inf
    coverage = _coverage(files)
    if wanted:
        between, reason = wanted, "As the setting `between` says"
    elif listed:
        between, reason = listed, f"The column `between` says {listed}"
    elif not all(row.label for rows in files for row in rows):
        between, reason = BACKGROUND, "Some files are marked as holding no event"
    else:
        are_events = median < EVENT_SECONDS and coverage < FULL_COVERAGE
        between = BACKGROUND if are_events else UNLABELLED
        reason = f"The ranges last {median:.3g} s at the median, and cover {coverage:.0%} of the time up to the last"
    meaning = "background, in which no class is heard" if between == BACKGROUND else "unlabelled, and is not used"
    other = UNLABELLED if between == BACKGROUND else BACKGROUND
    notes.append(f"{reason}. So what lies between the ranges is {meaning}. To change that, set between={other}.")
    return between


def stratified(recordings: list[Recording]) -> list[Recording]:
    """Give each recording of several labels its rarest as `label`, by which it is dealt into folds."""
    counts = Counter(label for recording in recordings for label in recording.labels or ())
    return [
        recording._replace(label=min(recording.labels or [NO_LABEL], key=lambda label: (counts[label], label)))
        for recording in recordings
    ]


def _one_row_each(listing: Listing, files: list[list[Recording]], with_events: bool) -> Listing:
    """Each file as one recording, with all its labels."""
    recordings = []
    for rows in files:
        whole = Recording(rows[0].file, "", rows[0].group, rows[0].device, rows[0].city)
        if any((row.group, row.device, row.city) != (whole.group, whole.device, whole.city) for row in rows):
            listing.problems.append(f"The rows of {whole.file} differ in group, device or city. Make them agree.")
        events = [Event(row.start, row.until, row.label, listing.places.get(row.id, "")) for row in rows if row.label]
        labels = tuple(sorted({event.label for event in events}))
        recordings.append(whole._replace(labels=labels, events=tuple(events) if with_events else None))
    file_of = {row.id: row.file for rows in files for row in rows}
    folds = []
    for fold in listing.folds:
        train, test = ([file_of.get(name, name) for name in side] for side in (fold.train, fold.test))
        if both := sorted(set(train) & set(test)):
            listing.problems.append(f"Fold {fold.name} has rows of {examples(both)} on both sides. Give a file one.")
        folds.append(ListedFold(fold.name, train, test))
    return replace(listing, recordings=recordings if with_events else stratified(recordings), folds=folds)


def settle(listing: Listing, between: str | None = None, several: bool = False) -> Listing:
    """The listing as it is if each row is a recording with one label. Otherwise one recording for each file.

    `between` is the setting of that name. `several` asks for several labels, whatever the rows show.
    """
    files = _by_file(listing.recordings)
    overlap = next(filter(None, map(_first_overlap, files)), None)
    several = several or listing.has_label_lists or overlap is not None
    if overlap:
        first, second = overlap
        listing.notes.append(
            f"Some audio has several labels, such as {first.id} ({first.label}) and {second.id} ({second.label}). "
            "So the corpus is multi-label."
        )
    if all(row.is_whole_file for row in listing.recordings):
        if between:
            listing.notes.append("The setting `between` is not used: the corpus has no ranges.")
        listing.between = None
        has_blanks = not all(row.label for row in listing.recordings)
        return _one_row_each(listing, files, with_events=False) if several or has_blanks else listing
    listing.between = _between(files, between, listing.between, listing.notes)
    if several or listing.between == BACKGROUND:
        return _one_row_each(listing, files, with_events=True)
    return replace(listing, recordings=[row for row in listing.recordings if row.label])


def split_lists(cells: list[str], is_list_column: bool) -> dict[str, list[str]]:
    """The labels in each distinct cell.

    In a column named `labels`, a semicolon or a bar always separates them. Elsewhere it does so only if some piece
    is also a label on its own. A comma needs both that column and that evidence.
    """
    distinct = list(dict.fromkeys(cells))
    for mark in ";|," if is_list_column else ";|":
        pieces = {cell: [piece.strip() for piece in cell.split(mark) if piece.strip()] for cell in distinct}
        lists = [names for names in pieces.values() if len(names) > 1]
        stands_alone = {names[0].casefold() for names in pieces.values() if len(names) == 1}
        has_a_class = any(name.casefold() in stands_alone for names in lists for name in names)
        if lists and ((is_list_column and mark != ",") or has_a_class):
            return pieces
    return {cell: [cell] if cell else [] for cell in distinct}
