"""Finding the file that a table's cell means."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from functools import cached_property

from tfasc.corpora.listing import examples, plain_spelling
from tfasc.corpora.readers.inventory import Inventory
from tfasc.corpora.readers.tables import Sheet
from tfasc.findings import Finding, error, note

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


def _endings(file: str) -> set[str]:
    """The ways to name a file: any last part of its path, with or without the extension."""
    path = plain_spelling(file)
    folder, name = posixpath.split(path)
    stem = posixpath.splitext(name)[0]
    names = {name, stem}
    if stem.isdecimal():
        names.add(stem.lstrip("0") or "0")  # A spreadsheet turns 007 into 7.
    folders = folder.split("/") if folder else []
    prefixes = ["".join(f"{part}/" for part in folders[first:]) for first in range(len(folders) + 1)]
    prefixes.append(f"./{prefixes[0]}")  # Marks the whole path.
    return {prefix + name for prefix in prefixes for name in names}


class _Finder:
    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory

    @cached_property
    def by_ending(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for file in self.inventory.audio:
            for ending in _endings(file):
                index[ending].append(file)
        return index

    @cached_property
    def folders(self) -> set[str]:
        return {folder for file in self.inventory.audio for folder in plain_spelling(file).split("/")[:-1]}

    def by_longest_ending(self, path: str) -> list[str]:
        """For a path of another machine. A folder that is here too is never cut off: its file may be missing."""
        parts = path.split("/")
        for first, part in enumerate(parts):
            ending = "/".join(parts[first:])
            if matches := self.by_ending.get(f"./{ending}") or self.by_ending.get(ending):
                is_in_another_folder = first > 0 and parts[first - 1] in self.folders and part not in self.folders
                return [] if is_in_another_folder else matches
        return []

    def matches(self, name: str, label: str) -> list[str]:
        """The files that the name can mean. Among namesakes, one in the folder of the row's label is meant."""
        spellings = (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
        for spelling in dict.fromkeys(spellings):
            if os.path.isfile(os.path.join(self.inventory.root, spelling)):
                return [spelling]
        ending = plain_spelling(self.inventory.relative(name))
        if _ABSOLUTE.match(ending):
            return self.by_longest_ending(ending)
        if ending.startswith("../"):
            return []
        for key in (f"./{ending}", f"{plain_spelling(label)}/{ending}", ending):
            if key in self.by_ending:
                return self.by_ending[key]
        return []


def resolve(
    table: Sheet, cells: list[str], labels: list[str], inventory: Inventory, findings: list[Finding]
) -> list[str]:
    """Each row's file. A name that matches no file is kept, and is reported when the audio is opened."""
    finder = _Finder(inventory)
    files = []
    completed = []
    foreign: dict[str, str] = {}  # A file here -> the path on another machine that was taken for it.
    for row, (cell, label) in enumerate(zip(cells, labels)):
        name = posixpath.normpath(cell.replace("\\", "/")) if cell else ""
        matches = finder.matches(name, label) if name else []
        file = matches[0] if len(matches) == 1 else name
        if len(matches) > 1:
            findings.append(
                error(f"{table.place(row)} names {cell}, which could be {examples(matches)}. Give its full path.")
            )
        elif file != name and _ABSOLUTE.match(name) and foreign.setdefault(file, name.lower()) != name.lower():
            findings.append(
                error(f"{table.place(row)} names {cell}, which is not here, and another row's path ends like it.")
            )
        elif unicodedata.normalize("NFC", file) != unicodedata.normalize("NFC", name):
            completed.append(f"{cell} is {file}")
        files.append(file)
    if completed:
        findings.append(
            note(f"{len(completed):,} name(s) in {table.path.name} are not full paths. For example, {completed[0]}.")
        )
    return files
