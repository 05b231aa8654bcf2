"""One sitting: the items that are listed, the decisions about them, and the manifest kept up to date."""

import threading
import unicodedata
from collections import Counter
from collections.abc import Sequence

from tfasc import runs
from tfasc.corpora.listing import label_spelling
from tfasc.errors import UserError, printable
from tfasc.review import following, manifest
from tfasc.review.folder import Folder
from tfasc.review.items import PROPOSAL, Decision, Item
from tfasc.review.journal import Journal
from tfasc.review.source import Original

MAX_LISTED = 1000  # Open items of each kind. The next sitting lists more.
MAX_NAME_LENGTH = 100


def _new_class(name: str, has_several_labels: bool) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or printable(name) != name:
        raise UserError(f"A class's name needs 1 to {MAX_NAME_LENGTH} printable characters.")
    if marks := set(name) & set(";|," if has_several_labels else ";|"):
        raise UserError(f"A class's name cannot hold {min(marks)}, which separates labels in a manifest.")
    return name


def _outcome(decision: Decision, unapplied: set[str]) -> str:
    if decision.item.id in unapplied:
        return "not applied"
    if decision.item.kind == PROPOSAL:
        return "passed over" if decision.labels is None else "added"
    if not decision.changes_the_corpus:
        return "accepted"
    return "dropped" if decision.labels is None else "relabelled"


class Session:
    """Its methods may be called from several threads."""

    def __init__(
        self, folder: Folder, source: Original, journal: Journal, suspects: list[Item], proposals: list[Item]
    ) -> None:
        """`suspects` and `proposals` are those that are still open, in order."""
        self.folder = folder
        self.source = source
        self.suspects = suspects
        self.proposals = proposals
        self._journal = journal
        listed = [*(decision.item for decision in journal.history), *suspects[:MAX_LISTED], *proposals[:MAX_LISTED]]
        self.items = {item.id: item for item in listed}
        self._deciding = threading.Lock()
        self._writing = threading.Lock()
        self._written: tuple[list[Decision], manifest.Manifest] | None = None

    @property
    def history(self) -> list[Decision]:
        with self._deciding:
            return list(self._journal.history)

    @property
    def classes(self) -> list[str]:
        """The source's, and then those that were named here."""
        named = (label for decision in self.history for label in decision.labels or ())
        return list(dict.fromkeys([*self.source.classes, *named]))

    def _labels(self, names: Sequence[str]) -> tuple[str, ...]:
        several = self.source.has_several_labels
        if len(names) != 1 and not several:
            raise UserError("This corpus has one label for each recording. Give exactly one.")
        spelling = {label_spelling(name): name for name in self.classes}
        for name in names:
            if label_spelling(name) not in spelling:
                spelling[label_spelling(name)] = _new_class(name, several)
        return tuple(sorted({spelling[label_spelling(name)] for name in names}))

    def decide(self, item: Item, names: Sequence[str] | None) -> Decision:
        """None drops the item. It is on the disk when this returns."""
        if item.kind == PROPOSAL and names is not None and not item.recording.digest:
            item = item._replace(recording=item.recording._replace(digest=following.digest_of(item.recording)))
        decision = Decision(item, None if names is None else self._labels(names))
        with self._deciding:
            self._journal.add(decision)
        return decision

    def undo(self, item: Item) -> None:
        """Take back the last decision, which must be about this item."""
        with self._deciding:
            self._journal.undo(item.id)

    def tally(self) -> Counter[str]:
        unapplied = self.write_manifest().unapplied
        with self._deciding:
            return Counter(_outcome(decision, unapplied) for decision in self._journal.decisions())

    def write_manifest(self) -> manifest.Manifest:
        """Calls that wait for another are all served by the next writing."""
        with self._writing:
            with self._deciding:
                decisions = [decision for decision in self._journal.decisions() if decision.changes_the_corpus]
            if self._written is None or self._written[0] != decisions:
                built = manifest.build(self.source, decisions, self.folder.path)
                self.folder.write(runs.REVIEW_MANIFEST, built.text)
                self._written = (decisions, built)
            return self._written[1]
