"""Decisions about suspects, applied to the source's rows."""

from collections.abc import Iterable

from tfasc.corpora.listing import Recording, examples
from tfasc.corpora.readers.labelling import BACKGROUND
from tfasc.review.items import Decision, Item, Ranged
from tfasc.review.source import Row, Source


def name_of(ranged: Ranged) -> str:
    return Recording(ranged.file, "", start=ranged.start, end=ranged.end).id


def _is_about(item: Item, row: Row) -> bool:
    return (row.start, row.end, row.labels) == (item.start, item.end, item.labels)


def _with_events(rows: list[Row], decision: Decision) -> list[Row] | None:
    item = decision.item
    kept = [row for row in rows if not (row.labels and _is_about(item, row))]
    if item.labels and len(kept) == len(rows):
        return None
    event = rows[0]._replace(start=item.start, end=item.end, seconds=item.seconds)
    added = [event._replace(labels=(label,)) for label in decision.labels or ()]
    events = [row for row in dict.fromkeys(kept + added) if row.labels]
    return events or [rows[0]._replace(start=0.0, end=None, labels=())]


def _relabelled(rows: list[Row], decision: Decision) -> list[Row] | None:
    if not any(_is_about(decision.item, row) for row in rows):
        return None
    if decision.labels is None:
        return [row for row in rows if not _is_about(decision.item, row)]
    return [row._replace(labels=decision.labels) if _is_about(decision.item, row) else row for row in rows]


def _is_so_already(rows: list[Row], decision: Decision) -> bool:
    """As when the user has corrected the corpus itself."""
    item = decision.item
    labels = {label for row in rows if (row.start, row.end) == (item.start, item.end) for label in row.labels}
    return labels == set(decision.labels or ())


def apply(source: Source, decisions: Iterable[Decision], notes: list[str]) -> list[Row]:
    """A decision holds while the source has its recording under the label that was heard."""
    correct = _with_events if source.has_events else _relabelled
    changed: dict[str, list[Row]] = {}
    outdated = []
    for decision in decisions:
        file = decision.item.file
        rows = changed.get(file, source.by_time.of_file(file))
        corrected = correct(rows, decision) if rows else None
        if corrected is not None:
            changed[file] = corrected
        elif not _is_so_already(rows, decision):
            outdated.append(name_of(decision.item))
    if outdated:
        notes.append(
            f"{len(outdated):,} decision(s) are not applied, as the corpus has since lost or relabelled their "
            f"recordings: {examples(outdated)}."
        )
    rows = [row for row in source.rows if row.file not in changed]
    rows += [row for of_file in changed.values() for row in of_file]
    if source.has_events and source.between != BACKGROUND:
        return [row for row in rows if row.labels or row.file not in changed]
    return rows
