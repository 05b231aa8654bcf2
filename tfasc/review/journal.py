"""Every decision, undoing and move, a line each. Lines are only added, and each is on the disk before it counts."""

import json
import os
from pathlib import Path
from typing import Any

from tfasc import runs
from tfasc.errors import UserError
from tfasc.findings import Finding, note
from tfasc.review.items import Decision, Edit, Item, in_force


class Journal:
    def __init__(self, folder: Path) -> None:
        self.path = folder / runs.REVIEW_DECISIONS
        self.history: list[Decision] = []  # In order, without those that were undone.
        self.revision = 0  # The number of lines, by which a page knows whether it has seen them all.
        self.findings: list[Finding] = []
        content = self.path.read_bytes() if self.path.exists() else b""
        lines = content.split(b"\n")
        self._length = len(content)
        self._separator = b"\n" if lines[-1] else b""
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    self._replay(json.loads(line))
            except (ValueError, KeyError, TypeError, IndexError):
                if number < len(lines):
                    raise UserError(f"{self.path}, line {number}, is damaged. Correct or remove that line.") from None
                message = f"The last line of {self.path} was cut short while it was saved, and does not count."
                self.findings.append(note(message))
                self._length -= len(line)
                self._separator = b""

    def _replay(self, entry: dict[str, Any]) -> None:
        if "moved" in entry:
            now = {earlier_id: Item.from_dict(fields) for earlier_id, fields in dict(entry["moved"]).items()}
            self.history = [each._replace(item=now.get(each.item.id, each.item)) for each in self.history]
        elif "undo" not in entry:
            labels = None if entry["labels"] is None else tuple(entry["labels"])
            edit = Edit.from_dict(entry["edit"]) if "edit" in entry else None
            self.history.append(Decision(Item.from_dict(entry["item"]), labels, edit))
        elif self.history[-1].item.id == entry["undo"]:
            self.history.pop()
        else:
            raise ValueError("It undoes another decision than the last.")
        self.revision += 1

    def _append(self, entry: dict[str, Any]) -> None:
        """In ASCII, which keeps a file name that is not valid Unicode."""
        line = self._separator + json.dumps(entry).encode() + b"\n"
        with self.path.open("ab") as file:
            file.truncate(self._length)  # What a crash or a full disk left of a line.
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._length += len(line)
        self._separator = b""
        self._replay(entry)

    def add(self, decision: Decision) -> None:
        self._append({"item": decision.item.as_dict(), **decision.as_dict()})

    def move(self, items: dict[str, Item]) -> None:
        """`items` are as they are now, by the ids that they had."""
        self._append({"moved": {earlier_id: item.as_dict() for earlier_id, item in items.items()}})

    def undo(self, item_id: str) -> None:
        if not self.history or self.history[-1].item.id != item_id:
            raise UserError("That is not the last decision. Another tab may have made one since: reload the page.")
        self._append({"undo": item_id})

    def decisions(self) -> list[Decision]:
        return in_force(self.history)
