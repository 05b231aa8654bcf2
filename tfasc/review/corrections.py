"""Decisions about suspects, applied to the source's rows."""

import math
from collections.abc import Iterable

from tfasc.corpora.listing import examples
from tfasc.corpora.readers.labelling import BACKGROUND
from tfasc.findings import Finding, note
from tfasc.recordings import Recording
from tfasc.review import marks
from tfasc.review.following import is_replaced
from tfasc.review.items import Decision, Edit, Item, identity
from tfasc.review.source import Original


def _edited(rows: list[Recording], edit: Edit) -> list[Recording] | None:
    """The rows of one file. None if a mark to remove is not there, unless all that was to be added is."""
    present = [mark for row in rows for mark in marks.of_row(row)]
    if not rows or not (set(edit.removed) <= set(present) or set(edit.added) <= set(present)):
        return None
    kept = [mark for mark in present if mark not in edit.removed]
    events = []
    for mark in dict.fromkeys([*kept, *edit.added]):
        end = None if mark.end == math.inf else mark.end
        events.append(rows[0]._replace(start=mark.start, end=end).relabelled((mark.label,)))
    return events or [rows[0]._replace(start=0.0, end=None).relabelled(())]


def _relabelled(rows: list[Recording], decision: Decision) -> list[Recording] | None:
    heard = identity(decision.item.recording)
    if heard not in map(identity, rows):
        return None
    if decision.labels is None:
        return [row for row in rows if identity(row) != heard]
    return [row.relabelled(decision.labels) if identity(row) == heard else row for row in rows]


def _is_so_already(rows: list[Recording], decision: Decision) -> bool:
    """As when the user has corrected the corpus itself."""
    if decision.edit:
        return not decision.edit.added
    labels = {label for row in rows if row.id == decision.item.recording.id for label in row.all_labels}
    return labels == set(decision.labels or ())


def apply(
    source: Original, decisions: Iterable[Decision], findings: list[Finding]
) -> tuple[list[Recording], list[Item]]:
    """The rows, and the items whose audio the source no longer has under the label that was heard."""
    changed: dict[str, list[Recording]] = {}
    outdated = []
    for decision in decisions:
        file = decision.item.file
        rows = changed.get(file, source.by_time.of_file(file))
        if is_replaced(decision.item.recording, source):
            outdated.append(decision.item)
            continue
        corrected = _edited(rows, decision.edit) if decision.edit else _relabelled(rows, decision)
        if corrected is not None:
            changed[file] = corrected
        elif not _is_so_already(rows, decision):
            outdated.append(decision.item)
    if outdated:
        message = (
            f"{len(outdated):,} decision(s) are not applied, as the corpus has since lost, changed or relabelled their "
            f"recordings: {examples([item.recording.id for item in outdated])}."
        )
        findings.append(note(message))
    rows = [row for row in source.rows if row.file not in changed]
    rows += [row for of_file in changed.values() for row in of_file]
    if source.has_events and source.between != BACKGROUND:
        rows = [row for row in rows if row.labels or row.file not in changed]
    return rows, outdated
