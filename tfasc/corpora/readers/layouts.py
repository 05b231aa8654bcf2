"""Recognising a corpus's layout, and tidying what its reader lists."""

import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

from tfasc.corpora.listing import Listing, examples, plain_spelling
from tfasc.corpora.readers import columns, folders, labelling, manifest, published, sidecars, tracks
from tfasc.corpora.readers.inventory import Inventory
from tfasc.corpora.readers.tables import read_table
from tfasc.errors import UserError
from tfasc.recordings import Recording

MANIFESTS = ("manifest.csv", "manifest.tsv")
LIST_SUFFIXES = (".txt", ".tsv", ".csv", ".ann")


def _files(listing: Listing) -> list[str]:
    return [recording.file for recording in listing.recordings]


def _read_chosen_table(path: Path, inventory: Inventory, with_groups: bool) -> Listing:
    table = tracks.read_event_list(path) if tracks.is_event_list(path) else read_table(path, columns.is_known)
    listing = manifest.read(table, inventory, with_groups)
    listing.notes += sidecars.overruled(table, listing, inventory)
    return listing


def _passed_over(listing: Listing, inventory: Inventory, table: Path, *also_used: str) -> list[str]:
    name = table.relative_to(inventory.root).as_posix()
    return inventory.passed_over([*_files(listing), name, *also_used], f"that {name} does not list")


def _read_table_file(path: Path, with_groups: bool) -> Listing:
    """The table may lie anywhere, such as in a home folder. So only the folder of its files is searched for others."""
    inventory = Inventory(path.parent)
    listing = _read_chosen_table(path, inventory, with_groups)
    homes = {posixpath.dirname(inventory.relative(file)) for file in _files(listing)}
    if inside := [home for home in homes if not Path(home).is_absolute() and not home.startswith("..")]:
        if common := posixpath.commonpath(inside):
            inventory = Inventory(path.parent, within=common)
        listing.notes += _passed_over(listing, inventory, path)
    return listing


def _read_folder(root: Path, with_groups: bool) -> Listing:
    """In order: manifest.csv or an event list, a published corpus, label tracks, any other table, the folders."""
    inventory = Inventory(root)
    at_top = sorted(path for path in root.iterdir() if path.is_file())
    manifests = [path for path in at_top if path.name.lower() in MANIFESTS]
    event_lists = [path for path in at_top if path.suffix.lower() in LIST_SUFFIXES and tracks.is_event_list(path)]
    if len(event_lists) > 1 and not manifests:
        names = examples([path.name for path in event_lists])
        raise UserError(f"{root} has several lists of events: {names}. Choose one with --data FILE.")
    if manifests := manifests or event_lists:
        listing = _read_chosen_table(manifests[0], inventory, with_groups)
        listing.notes += _passed_over(listing, inventory, manifests[0])
        return listing

    if recognised := published.recognise(root):
        reader, marker = recognised
        listing = reader(inventory, marker)
        fold_lists = [file for file in inventory.files if file.startswith(f"{published.SETUP}/")]
        listing.notes += _passed_over(listing, inventory, marker, *fold_lists)
        return listing

    if track_of := tracks.find(inventory):
        listing = tracks.read(inventory, track_of)
        listing.notes += inventory.passed_over([*track_of, *track_of.values()], "without a label track")
        return listing

    notes: list[str] = []
    if table := sidecars.find(inventory, notes):
        listing = manifest.read(table, inventory, with_groups)
        sidecars.reconcile(table, listing, inventory)
        listing.notes.insert(0, f"The recordings are those that {table.path.name} lists.")
        listing.notes += notes + _passed_over(listing, inventory, table.path)
        return listing

    listing = folders.read(inventory)
    listing.notes += notes + inventory.passed_over(_files(listing), "outside the class folders")
    return listing


def _group_by_setting(listing: Listing, file: str, groups: str) -> str | None:
    """A file's folder, or what the pattern's first parentheses (or else the whole pattern) match in its name."""
    if groups == "folders":
        group = listing.subfolders.get(file) if listing.layout == folders.LAYOUT else posixpath.dirname(file)
        lack = "is in no sub-folder"
    else:
        match = re.search(groups, posixpath.basename(file))
        group = match[1 if match.re.groups else 0] if match else None
        lack = f"does not match {groups}"
    if not group:
        listing.problems.append(f"{file} {lack}, so the setting `groups` gives it no group.")
    return group


def regroup(listing: Listing, groups: str) -> None:
    if any(recording.group for recording in listing.recordings):
        listing.notes.append(f"The setting `groups` is given, so the groups of {listing.layout} are dropped.")
    listing.recordings = [
        recording._replace(group=None if groups == "files" else _group_by_setting(listing, recording.file, groups))
        for recording in listing.recordings
    ]


def _spellings(names: list[str], what: str, notes: list[str]) -> dict[str, str]:
    """Map names that differ only in case, spacing or Unicode form to their commonest spelling."""
    counts = Counter(names)
    alike = defaultdict(list)
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        alike[plain_spelling(name)].append(name)
    chosen = {}
    for spellings in alike.values():
        if len(spellings) > 1:
            notes.append(f"The {what} {' and '.join(map(repr, spellings))} are taken as one.")
        commonest = unicodedata.normalize("NFC", spellings[0].strip())
        chosen.update(dict.fromkeys(spellings, commonest))
    return chosen


def _respell(listing: Listing) -> None:
    labels = _spellings([recording.label for recording in listing.recordings], "labels", listing.notes)
    groups = _spellings([r.group for r in listing.recordings if r.group], "groups", listing.notes)
    for index, recording in enumerate(listing.recordings):
        label = labels[recording.label]
        group = groups.get(recording.group or "")
        if label != recording.label or group != recording.group:
            listing.recordings[index] = recording._replace(label=label, group=group)


def _drop_repeats(listing: Listing) -> None:
    by_id: dict[tuple[str, str], Recording] = {}
    repeated = []
    for recording in listing.recordings:
        first = by_id.setdefault((recording.id, recording.label), recording)
        if first != recording:
            listing.problems.append(
                f"{recording.id} is listed twice, with another group, device or city. Keep one row."
            )
        elif first is not recording:
            repeated.append(recording.id)
    if repeated:
        listing.notes.append(f"{len(repeated):,} repeated row(s) count once: {examples(repeated)}.")
    listing.recordings = list(by_id.values())


def read(path: Path, groups: str | None = None) -> Listing:
    """The listing of a corpus's folder or of a table, sorted by file and then by start. A row has one label.

    `groups` replaces the corpus's own groups: `folders`, a pattern for file names, or `files` for none.
    """
    if path.is_file():
        listing = _read_table_file(path, with_groups=not groups)
    elif path.is_dir():
        listing = _read_folder(path, with_groups=not groups)
    else:
        raise UserError(f"The corpus {path} does not exist. Give its folder with --data.")
    if groups:
        regroup(listing, groups)
    _respell(listing)
    _drop_repeats(listing)
    listing.recordings = labelling.in_order(listing.recordings)
    listing.notes = list(dict.fromkeys(listing.notes))
    return listing
