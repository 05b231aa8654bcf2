"""Recognising a corpus's layout, and tidying what its reader lists."""

import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from tfasc.corpora.listing import Listing, examples, label_spelling, plain_spelling
from tfasc.corpora.readers import (
    channels,
    columns,
    folders,
    labelling,
    manifest,
    pairing,
    published,
    sidecars,
    trackfiles,
    tracks,
)
from tfasc.corpora.readers.inventory import Inventory
from tfasc.corpora.readers.tables import Sheet, read_table
from tfasc.errors import UserError
from tfasc.files import read_json
from tfasc.findings import Finding, error, note, warning
from tfasc.recordings import FORMULA_GUARD, Recording, TaskKind

MANIFESTS = ("manifest.csv", "manifest.tsv")
LIST_SUFFIXES = (".txt", ".tsv", ".csv", ".ann")


def _files(listing: Listing) -> list[str]:
    return [recording.file for recording in listing.recordings]


def _locate_detections(table: Sheet) -> None:
    """`tfasc detect` names each file from the folder of audio, which it records beside its table."""
    record = table.path.with_name("detections.json")
    if columns.are_detections(table) and "file" in table.columns and record.is_file():
        audio = Path(read_json(record)["audio"])
        cells = table.columns["file"]
        table.columns["file"] = [cell and (audio / FORMULA_GUARD.sub("", cell)).as_posix() for cell in cells]


def _read_chosen_table(path: Path, inventory: Inventory, named: columns.NamedColumns, task: str | None) -> Listing:
    is_event_list = trackfiles.is_event_list(path)
    table = trackfiles.read_event_list(path) if is_event_list else read_table(path, columns.known_with(named))
    _locate_detections(table)
    listing = manifest.read(table, inventory, named, task)
    listing.findings += sidecars.overruled(table, listing, inventory)
    return listing


def _passed_over(listing: Listing, inventory: Inventory, table: Path, *also_used: str) -> list[Finding]:
    name = table.relative_to(inventory.root).as_posix()
    return inventory.passed_over([*_files(listing), name, *also_used], f"that {name} does not list")


def _read_table_file(path: Path, named: columns.NamedColumns, task: str | None) -> Listing:
    """The table may lie anywhere, such as in a home folder. So only the folder of its files is searched for others."""
    inventory = Inventory(path.parent)
    if trackfiles.is_raven_table(path):
        listing = tracks.read(inventory, pairing.of_one(inventory, path.name), named)
    else:
        listing = _read_chosen_table(path, inventory, named, task)
    homes = {posixpath.dirname(inventory.relative(file)) for file in _files(listing)}
    if inside := [home for home in homes if not Path(home).is_absolute() and not home.startswith("..")]:
        if common := posixpath.commonpath(inside):
            inventory = Inventory(path.parent, within=common)
        listing.findings += _passed_over(listing, inventory, path)
    return listing


def _unused_columns(named: columns.NamedColumns) -> list[Finding]:
    if headings := [name for name in named.values() if name and name not in (columns.FOLDER, columns.SUBFOLDER)]:
        return [warning(f"The setting `columns` is not used: no table of yours is read for {', '.join(headings)}.")]
    return []


def _read_folder(
    root: Path, named: columns.NamedColumns, task: str | None, groups: str | None, expects_examples: bool
) -> Listing:
    """In order: manifest.csv or an event list, a published corpus, label tracks, any other table, the folders."""
    inventory = Inventory(root)
    at_top = sorted(path for path in root.iterdir() if path.is_file())
    manifests = [path for path in at_top if path.name.lower() in MANIFESTS]
    event_lists = [path for path in at_top if path.suffix.lower() in LIST_SUFFIXES and trackfiles.is_event_list(path)]
    if len(event_lists) > 1 and not manifests:
        names = examples([path.name for path in event_lists])
        raise UserError(f"{root} has several lists of events: {names}. Choose one with --data FILE.")
    if manifests := manifests or event_lists:
        listing = _read_chosen_table(manifests[0], inventory, named, task)
        listing.findings += _passed_over(listing, inventory, manifests[0])
        return listing

    if recognised := published.recognise(root):
        reader, marker = recognised
        listing = reader(inventory, marker)
        fold_lists = [file for file in inventory.files if file.startswith(f"{published.SETUP}/")]
        listing.findings += _passed_over(listing, inventory, marker, *fold_lists) + _unused_columns(named)
        return listing

    are_folders_the_labels = bool(folders.label_level(named))
    may_have_tracks = task == TaskKind.EVENTS or not are_folders_the_labels
    if may_have_tracks and (audio_of := pairing.find(inventory, all_may_be_empty=task == TaskKind.EVENTS)):
        listing = tracks.read(inventory, audio_of, named)
        tracks.add_examples(listing, inventory, named, task, expects_examples)
        tracks.add_folds(listing)
        listing.findings += sidecars.beside_tracks(inventory, audio_of)
        listing.findings += inventory.passed_over([*audio_of, *_files(listing)], "without a label track")
        return listing

    findings: list[Finding] = []
    if table := sidecars.find(inventory, named, findings):
        listing = manifest.read(table, inventory, named, task)
        sidecars.reconcile(table, listing, inventory)
        listing.findings.insert(0, note(f"The recordings are those that {table.path.name} lists."))
        listing.findings += findings + _passed_over(listing, inventory, table.path)
        return listing

    if not are_folders_the_labels:
        pairing.check_unread(inventory, labelled=set())
    if groups == "folders":  # It says that the sub-folders are not the classes.
        named = {"label": columns.FOLDER, **named}
    listing = folders.read(inventory, named)
    listing.findings += findings + inventory.passed_over(_files(listing), "outside the class folders")
    listing.findings += _unused_columns(named)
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
        listing.findings.append(error(f"{file} {lack}, so the setting `groups` gives it no group."))
    return group


def regroup(listing: Listing, groups: str) -> None:
    if listing.layout == manifest.LAYOUT or any(recording.group for recording in listing.recordings):
        listing.findings.append(note(f"The setting `groups` is given, so the groups of {listing.layout} are dropped."))
    listing.recordings = [
        recording._replace(group=None if groups == "files" else _group_by_setting(listing, recording.file, groups))
        for recording in listing.recordings
    ]


def _spellings(names: list[str], what: str, key: Callable[[str], str], findings: list[Finding]) -> dict[str, str]:
    """Map names of one key to their commonest spelling."""
    counts = Counter(names)
    alike = defaultdict(list)
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        alike[key(name)].append(name)
    chosen = {}
    for spellings in alike.values():
        if len(spellings) > 1:
            findings.append(note(f"The {what} {' and '.join(map(repr, spellings))} are taken as one."))
        commonest = unicodedata.normalize("NFC", spellings[0].strip())
        chosen.update(dict.fromkeys(spellings, commonest))
    return chosen


def _respell(listing: Listing) -> None:
    labels = _spellings(
        [recording.label for recording in listing.recordings], "labels", label_spelling, listing.findings
    )
    groups = _spellings([r.group for r in listing.recordings if r.group], "groups", plain_spelling, listing.findings)
    in_any_case = defaultdict(list)
    for label in sorted(set(labels.values())):
        in_any_case[plain_spelling(label)].append(label)
    if alike := [" and ".join(names) for names in in_any_case.values() if len(names) > 1]:
        listing.findings.append(
            warning(f"These labels differ only in case, and are kept apart as symbols: {examples(alike)}.")
        )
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
            listing.findings.append(
                error(f"{recording.id} is listed twice, with another group, device or city. Keep one row.")
            )
        elif first is not recording:
            repeated.append(recording.id)
    if repeated:
        listing.findings.append(note(f"{len(repeated):,} repeated row(s) count once: {examples(repeated)}."))
    listing.recordings = list(by_id.values())


def read(
    path: Path,
    groups: str | None = None,
    *,
    named: columns.NamedColumns | None = None,
    task: str | None = None,
    channel: int | None = None,
    mono_suffices: bool = False,
    expects_examples: bool = False,
) -> Listing:
    """The rows of a corpus's folder or of a table, sorted by file and then by start. A row has one label.

    `groups` replaces the corpus's own groups: `folders`, a pattern for file names, or `files` for none.
    `named` is the setting `columns`. With `mono_suffices`, a mono file stands for any `channel`.
    `expects_examples` says that unlabelled audio is given, as it is with folders of examples.
    """
    named = dict(named or {})
    if groups:
        named["group"] = None
    if path.is_file():
        listing = _read_table_file(path, named, task)
    elif path.is_dir():
        listing = _read_folder(path, named, task, groups, expects_examples)
    else:
        raise UserError(f"The corpus {path} does not exist. Give its folder with --data.")
    if groups:
        regroup(listing, groups)
    _respell(listing)
    channels.settle(listing, channel, mono_suffices)
    _drop_repeats(listing)
    listing.recordings = labelling.in_order(listing.recordings)
    listing.findings = list(dict.fromkeys(listing.findings))
    return listing
