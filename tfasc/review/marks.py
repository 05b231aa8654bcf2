"""The marked events of a long file. Several items may show one mark, so each decision edits what the last one left."""

from collections.abc import Iterable

from tfasc.recordings import Event, Recording
from tfasc.review.items import SUSPECT, Decision, Edit, Item, asked
from tfasc.review.source import Original

CONTEXT_SECONDS = 5  # Shown before and after a suspect.


def are_shown(item: Item, source: Original) -> bool:
    """Otherwise the item is decided as a whole, as an example is."""
    return source.has_events and item.kind == SUSPECT and item.recording.end is not None


def of_row(row: Recording) -> tuple[Event, ...]:
    return tuple(Event(row.start, row.until, label) for label in row.all_labels)


def with_edits(history: Iterable[Decision], source: Original) -> list[Decision]:
    """The same decisions. One that gives only labels to a range of events gets the edit that this amounts to."""
    left: dict[str, tuple[Event, ...]] = {}  # By an item's id, the marks that its last decision gave it.
    decisions = []
    for decision in history:
        item = decision.item
        if decision.edit is None and are_shown(item, source):
            before = left.get(item.id, of_row(item.recording))
            after = left[item.id] = of_row(item.recording.relabelled(decision.labels or ()))
            removed = tuple(mark for mark in before if mark not in after)
            added = tuple(mark for mark in after if mark not in before)
            decision = decision._replace(edit=Edit(removed, added))
        decisions.append(decision)
    return decisions


def touched(decision: Decision) -> list[Item]:
    """Its item, and one for each mark that it removed or added."""
    item = decision.item
    edited = [*decision.edit.removed, *decision.edit.added] if decision.edit else []
    ranges = [asked(item.file, mark.start, mark.end, mark.end - mark.start, (mark.label,)) for mark in edited]
    return [item, *(item._replace(recording=each, predicted=()) for each in ranges)]
