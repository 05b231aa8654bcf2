"""Tables that lie beside the audio under any name: finding the one to use, and holding it against the folders."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Container
from pathlib import PurePosixPath

from tfasc.corpora.listing import Listing, examples, plain_spelling
from tfasc.corpora.readers import columns, folders, tables
from tfasc.corpora.readers.inventory import Inventory
from tfasc.corpora.readers.tables import Sheet
from tfasc.errors import UserError
from tfasc.findings import Finding, error, note, warning

USUAL_NAMES = {"annotation", "annotations", "groups", "label", "labels", "manifest", "meta", "metadata"}
UNREAD_FORMATS = (".json", ".jsonl", ".parquet")
SNIFFED_BYTES = 100_000
REMEDY = "Correct the table, move it out of the corpus, or give it as --data to follow it."


def _may_be_table(file: str) -> bool:
    """Any table at the top. Further down, or in a format with other uses, only one with a usual name."""
    folder, name = posixpath.split(file.lower())
    stem, suffix = posixpath.splitext(name)
    if suffix in tables.SUFFIXES:
        return not folder or folder in USUAL_NAMES or stem in USUAL_NAMES
    return suffix in (".txt", *UNREAD_FORMATS) and stem in USUAL_NAMES


def _mentions_audio(file: str, inventory: Inventory) -> bool:
    """Whether a file that cannot be read as a table holds an extension of the corpus's audio."""
    with (inventory.root / file).open("rb") as stream:
        start = stream.read(SNIFFED_BYTES).replace(b"\0", b"").lower()
    suffixes = {posixpath.splitext(sound)[1].lower() for sound in inventory.audio} - {""}
    return any(suffix.encode(errors="replace") in start for suffix in suffixes)


def _names_audio(table: Sheet, inventory: Inventory) -> bool:
    """Whether some column holds the names of the corpus's audio files."""
    names = {posixpath.basename(sound) for sound in inventory.audio}
    stems = {posixpath.splitext(name)[0] for name in names}
    names |= {stem for stem in stems if not stem.isdecimal()}
    for cells in table.columns.values():
        if 2 * sum(posixpath.basename(cell.replace("\\", "/")) in names for cell in cells) > len(cells):
            return True
    return False


def _open(file: str, inventory: Inventory, named: columns.NamedColumns, findings: list[Finding]) -> Sheet | None:
    """The table, if it lists recordings. One that seems to, but cannot be read, is refused."""
    path = inventory.root / file
    name = PurePosixPath(file.lower())
    otherwise = "To go without it, move it out of the corpus."
    try:
        if name.suffix in UNREAD_FORMATS:
            raise UserError(f"{path} is in a format that tfasc does not read. Save it as CSV.")
        table = tables.read_table(path, columns.known_with(named))
    except UserError as cause:
        is_usual = name.stem in USUAL_NAMES and name.suffix in tables.SUFFIXES
        if is_usual or name.suffix in tables.WORKBOOKS or _mentions_audio(file, inventory):
            raise UserError(f"{cause} {otherwise}") from None
        findings.append(note(f"{file} is not used: it cannot be read as a table, and seems to name no audio file."))
        return None
    if folders.label_level(named) and "group" in named and columns.are_all_declined(table, named):
        findings.append(note(f"{file} is not used, as the setting `columns` says."))
        return None
    if columns.lists_recordings(table, named):
        return table
    if columns.has_files(table, named):
        if "group" not in named:
            columns.check_ids(table, {"file": columns.file_heading(table)})
        findings.append(
            note(
                f"{file} is not used: none of its columns ({', '.join(table.columns)}) "
                "is a label, group, fold or split."
            )
        )
    elif _names_audio(table, inventory):
        raise UserError(
            f"{path} names recordings, but has no column named file. Give it that heading, or set "
            f"'columns={{file: HEADING}}'. {otherwise}"
        )
    else:
        findings.append(note(f"{file} is not used: it has no column of files."))
    return None


def find(inventory: Inventory, named: columns.NamedColumns, findings: list[Finding]) -> Sheet | None:
    """The one table in the corpus's folder that lists recordings. Notes name the other tables."""
    opened = {file: _open(file, inventory, named, findings) for file in inventory.files if _may_be_table(file)}
    usable = {file: table for file, table in opened.items() if table}
    if len(usable) > 1:
        raise UserError(
            f"{inventory.root} has several tables that list recordings: {examples(list(usable))}. Choose one with "
            "--data TABLE, or join them into manifest.csv. To test on a second one, add --set test_corpus=TABLE."
        )
    return next(iter(usable.values()), None)


def beside_tracks(inventory: Inventory, tracks: Container[str]) -> list[Finding]:
    """Tracks give the labels, so another table's groups or folds would be lost."""
    others = [file for file in inventory.files if file not in tracks and _may_be_table(file)]
    if naming := [file for file in others if _mentions_audio(file, inventory)]:
        return [warning(f"The label tracks are read, and not the labels, groups or folds in {examples(naming)}.")]
    return []


def _labels_by_folder(listing: Listing, place_of: dict[str, folders.PathParts]) -> dict[str, Counter[str]]:
    """How often each class folder's files have each label. Empty if the folders are not classes, but sites, say."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for recording in listing.recordings:
        if folder := place_of[recording.file].label:
            counts[plain_spelling(folder)][plain_spelling(recording.label)] += 1
    labels = {label for count in counts.values() for label in count}
    one_label_each = len(counts) > 1 and all(len(count) == 1 for count in counts.values())
    return counts if one_label_each or labels & counts.keys() else {}


def _mislabelled(listing: Listing, place_of: dict[str, folders.PathParts]) -> list[str]:
    """The recordings whose label is not that of their class's folder."""
    counts = _labels_by_folder(listing, place_of)
    labels = {label for count in counts.values() for label in count}
    # A table may call a whole folder by another name, such as a number.
    expected = {folder: folder if folder in labels else count.most_common(1)[0][0] for folder, count in counts.items()}
    wrong = []
    for recording in listing.recordings:
        label = plain_spelling(recording.label)
        if expected.get(plain_spelling(place_of[recording.file].label or ""), label) != label:
            wrong.append(f"{recording.id} ({recording.label})")
    return wrong


def _places(listing: Listing, inventory: Inventory) -> dict[str, folders.PathParts]:
    files = [recording.file for recording in listing.recordings]
    return dict(zip(files, folders.places([inventory.relative(file) for file in files])))


def reconcile(table: Sheet, listing: Listing, inventory: Inventory) -> None:
    """Add the folders' split or folds to the table's listing. Where the two disagree, neither is preferred."""
    place_of = _places(listing, inventory)
    if wrong := _mislabelled(listing, place_of):
        listing.findings.append(
            error(
                f"{table.path} gives {len(wrong):,} recording(s) another label than their folder: "
                f"{examples(wrong)}. {REMEDY}"
            )
        )

    unlisted = set(inventory.unlisted(place_of))
    missing = [file for file in inventory.audio if file in unlisted and "/" in file]
    if missing and table.path.stem.lower() != "manifest" and _labels_by_folder(listing, place_of):
        listing.findings.append(
            error(
                f"{table.path} lacks {len(missing):,} recording(s) in the class folders: {examples(missing)}. {REMEDY}"
            )
        )

    if not listing.problems:
        _reconcile_folds(table, listing, place_of)


def _reconcile_folds(table: Sheet, listing: Listing, place_of: dict[str, folders.PathParts]) -> None:
    ids = [recording.id for recording in listing.recordings]
    placed = [place_of[recording.file] for recording in listing.recordings]
    findings: list[Finding] = []
    folds = folders.folds(ids, placed, findings)
    if not listing.folds:
        labels = {plain_spelling(recording.label) for recording in listing.recordings}
        folders.check_classes(listing.root, [p for p in set(placed) if plain_spelling(p.label or "") not in labels])
        listing.folds = folds
        listing.findings += findings
    elif folds and {frozenset(fold.test) for fold in folds} != {frozenset(fold.test) for fold in listing.folds}:
        listing.findings.append(error(f"{table.path} gives another split or other folds than the folders do. {REMEDY}"))


def overruled(table: Sheet, listing: Listing, inventory: Inventory) -> list[Finding]:
    """Notes on what the folders and other tables say, when the user has chosen this table over them."""
    findings = []
    place_of = _places(listing, inventory)
    if wrong := _mislabelled(listing, place_of):
        findings.append(
            note(f"{len(wrong):,} label(s) in {table.path.name} overrule the file's folder: {examples(wrong)}.")
        )
    if not listing.folds and len({(place.part, place.fold) for place in place_of.values()}) > 1:
        findings.append(
            note(
                f"Some folders are named like splits or folds, but {table.path.name} decides. "
                "To keep them, give it a split or a fold column."
            )
        )
    others = [path.name for path in sorted(inventory.root.iterdir()) if path.suffix.lower() in tables.SUFFIXES]
    if others := [name for name in others if name != table.path.name and not name.startswith((".", "~$"))]:
        findings.append(note(f"{table.path.name} lists the corpus, so these tables are not used: {', '.join(others)}."))
    return findings
