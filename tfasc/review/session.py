"""One sitting: the items that are listed, the decisions about them, and the manifest kept up to date."""

import os
import threading
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tfasc import runs
from tfasc.corpora.listing import label_spelling
from tfasc.errors import UserError, printable
from tfasc.recordings import Event, Recording
from tfasc.review import clips, following, manifest, marks
from tfasc.review.detections import Candidates, Checked
from tfasc.review.folder import Folder
from tfasc.review.items import DETECTION, PROPOSAL, SUSPECT, Decision, Edit, Item, in_force, widened
from tfasc.review.journal import Journal
from tfasc.review.source import Original

MAX_LISTED = 1000  # Open items of each kind. The next sitting lists more.
MAX_NAME_LENGTH = 100


class Outdated(UserError):
    """A change was made without knowing of the one before it."""


def _new_class(name: str, has_several_labels: bool) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or printable(name) != name:
        raise UserError(f"A class's name needs 1 to {MAX_NAME_LENGTH} printable characters.")
    if separators := set(name) & set(";|," if has_several_labels else ";|"):
        raise UserError(f"A class's name cannot hold {min(separators)}, which separates labels in a manifest.")
    return name


def _outcome(decisions: list[Decision], unapplied: set[str]) -> str:
    """Of the decisions that are in force about one item."""
    item, labels, _ = decisions[-1]
    if item.id in unapplied:
        return "not applied"
    if labels is None and item.kind != SUSPECT:
        return "passed over"
    if item.kind == DETECTION:
        return "real" if labels == item.labels else "of another class" if labels else "false"
    if item.kind == PROPOSAL:
        return "added"
    if not any(decision.changes_the_corpus for decision in decisions):
        return "accepted"
    if edits := [decision.edit for decision in decisions if decision.edit]:
        return "relabelled" if any(edit.added for edit in edits) else "dropped"
    return "dropped" if labels is None else "relabelled"


class Session:
    """Its methods may be called from several threads."""

    def __init__(
        self,
        folder: Folder,
        source: Original,
        journal: Journal,
        suspects: list[Item],
        proposals: list[Item],
        candidates: Candidates | None = None,
    ) -> None:
        """`suspects` and `proposals` are those that are still open, in order."""
        self.folder = folder
        self.source = source
        self.suspects = suspects
        self.proposals = proposals
        self.candidates = candidates
        self.detections = candidates.to_ask(journal.decisions(), MAX_LISTED) if candidates else []
        self._journal = journal
        decided = [decision.item for decision in journal.history]
        listed = [*decided, *suspects[:MAX_LISTED], *proposals[:MAX_LISTED], *self.detections]
        self.items = {item.id: item for item in listed}
        self._deciding = threading.RLock()
        self._writing = threading.Lock()
        self._written: tuple[object, manifest.Manifest] | None = None

    @property
    def history(self) -> list[Decision]:
        with self._deciding:
            return marks.with_edits(self._journal.history, self.source)

    @property
    def revision(self) -> int:
        return self._journal.revision

    @contextmanager
    def at(self, revision: int | None = None) -> Iterator[None]:
        """No other thread decides meanwhile. If a `revision` is given, none may have done so since it."""
        with self._deciding:
            if revision not in (None, self.revision):
                raise Outdated("Another tab has made decisions since this one was loaded. They are shown now.")
            yield

    @property
    def classes(self) -> list[str]:
        """The source's, and then those that were detected or named here."""
        detected = self.candidates.thresholds if self.candidates else {}
        named = (label for decision in self.history for label in decision.labels or ())
        marked = (mark.label for decision in self.history if decision.edit for mark in decision.edit.added)
        return list(dict.fromkeys([*self.source.classes, *detected, *named, *marked]))

    def view(self, item: Item) -> Recording:
        """What is played and drawn for the item."""
        if marks.are_shown(item, self.source):
            return widened(item.recording, marks.CONTEXT_SECONDS)
        return clips.range_of(item)

    def _spelled(self, names: Sequence[str]) -> list[str]:
        spelling = {label_spelling(name): name for name in self.classes}
        for name in names:
            if label_spelling(name) not in spelling:
                spelling[label_spelling(name)] = _new_class(name, self.source.has_several_labels)
        return [spelling[label_spelling(name)] for name in names]

    def _add(self, decision: Decision) -> Decision:
        with self._deciding:
            self._journal.add(decision)
        return decision

    def decide(self, item: Item, names: Sequence[str] | None) -> Decision:
        """None drops the item. It is on the disk when this returns."""
        if names is None:
            return self._add(Decision(item, None))
        if len(names) != 1 and not self.source.has_several_labels:
            raise UserError("This corpus has one label for each recording. Give exactly one.")
        if item.kind != SUSPECT and not item.recording.digest:
            item = item._replace(recording=item.recording._replace(digest=following.digest_of(item.recording)))
        return self._add(Decision(item, tuple(sorted(set(self._spelled(names))))))

    def edit(self, item: Item, removed: Sequence[Event], added: Sequence[Event]) -> Decision:
        """Change the marks around an item of events. With none of either, they are accepted."""
        if not marks.are_shown(item, self.source):
            raise UserError("This item has no marks. Give it labels.")
        seconds = self.source.seconds.get(item.file, 0)
        if not all(0 <= mark.start < min(mark.end, seconds) for mark in added):
            raise UserError(f"A mark must start within the {seconds:.1f} s of its file, and end after it starts.")
        labels = self._spelled([mark.label for mark in added])
        within = [Event(mark.start, min(mark.end, seconds), label) for mark, label in zip(added, labels)]
        return self._add(Decision(item, item.labels, Edit(tuple(removed), tuple(within))))

    def undo(self, item: Item) -> None:
        """Take back the last decision, which must be about this item."""
        with self._deciding:
            self._journal.undo(item.id)

    def checked(self) -> list[Checked]:
        """Each class of the detections."""
        return self.candidates.checked(in_force(self.history)) if self.candidates else []

    def tally(self) -> Counter[str]:
        unapplied = self.write_manifest().unapplied
        by_item = defaultdict(list)
        for decision in in_force(self.history):
            by_item[decision.item.id].append(decision)
        return Counter(_outcome(decisions, unapplied) for decisions in by_item.values())

    def write_manifest(self) -> manifest.Manifest:
        """Calls that wait for another are all served by the next writing."""
        with self._writing:
            decisions = [decision for decision in in_force(self.history) if decision.changes_the_corpus]
            gone = {file for file in {decision.item.file for decision in decisions} if not os.path.exists(file)}
            if self._written is None or self._written[0] != (decisions, gone):
                built = manifest.build(self.source, decisions, self.folder.path)
                self.folder.write(runs.REVIEW_MANIFEST, built.text)
                self._written = ((decisions, gone), built)
            return self._written[1]
