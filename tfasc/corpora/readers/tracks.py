"""A corpus of label tracks, from Audacity, Raven, BirdNET or Sonic Visualiser, and perhaps folders of examples."""

from collections import defaultdict

from tfasc.corpora.listing import Listing, examples, label_spelling, plain_spelling
from tfasc.corpora.readers import channels, columns, filenames, folders, labelling, pairing, ranges, trackfiles
from tfasc.corpora.readers.inventory import Inventory
from tfasc.corpora.readers.tables import DITTO_MARKS, Sheet
from tfasc.errors import UserError
from tfasc.findings import error, note, warning
from tfasc.recordings import FORMULA_GUARD, Recording, TaskKind

LAYOUT = "label tracks"
POINT_SECONDS = 1.0
FILE_OFFSET = "file offset (s)"
ROLES = ("file", "label", "group", "start", "end", "duration", "channel")


def _stacked(tables: list[Sheet]) -> Sheet:
    """All their rows as one table, under the first one's name."""
    headings = dict.fromkeys(heading for table in tables for heading in table.columns)
    cells = {
        heading: [cell for table in tables for cell in table.columns.get(heading, [""] * len(table.lines))]
        for heading in headings
    }
    return Sheet(tables[0].path, [line for table in tables for line in table.lines], cells)


def _headings(
    tables: list[Sheet], named: columns.NamedColumns, listing: Listing
) -> dict[tuple[str, ...], dict[str, str]]:
    """The roles, for each header. Tables with one header are judged together, since each may hold a single site."""
    by_header = defaultdict(list)
    for table in tables:
        if table.lines:
            by_header[tuple(table.columns)].append(table)
    if folders.label_level(named):
        named = {role: heading for role, heading in named.items() if role != "label"}
    headings_of = {}
    for header, alike in by_header.items():
        stacked = _stacked(alike)
        given = dict(named)
        if not alike[0].has_header:
            given = {role: heading for heading in header if (role := columns.role(heading))}
        if "label" not in given and "tags" in header and "label" not in map(columns.role, header):
            given["label"] = "tags"
        # With several headers, one site may have a header of its own.
        sites = [heading for heading in header if columns.role(heading) == "group" and any(stacked.columns[heading])]
        if len(by_header) > 1 and len(sites) == 1:
            given.setdefault("group", sites[0])
        chosen = columns.choose(stacked, given)
        headings = {role: heading for role, heading in chosen.items() if role in ROLES}
        if "label" not in headings:
            raise UserError(
                f"{stacked.path} has no filled column named Annotation, Label or Species. "
                "Name the right one with 'columns={label: HEADING}'."
            )
        if "start" not in headings or not headings.keys() & {"end", "duration"}:
            raise UserError(f"{stacked.path} needs a start and an end on each row, in seconds.")
        if alike[0].has_header:
            used = headings | ({"start in its file": FILE_OFFSET} if FILE_OFFSET in header else {})
            listing.findings += columns.describe(stacked, used, "the label tracks")
        if columns.are_detections(stacked):
            listing.stated_task = TaskKind.EVENTS
        headings_of[header] = headings
    return headings_of


def _files(
    table: Sheet, headings: dict[str, str], audio: str | None, inventory: Inventory, listing: Listing
) -> list[str]:
    """Each row's audio. A table of one file belongs to the audio that it is named after, if any."""
    cells = table.columns[headings["file"]] if "file" in headings else []
    if audio and len(set(cells)) < 2:
        return [audio] * len(table.lines)
    if not cells:
        raise UserError(f"{table.path} is named after no audio file, and has no column Begin File. Rename it.")
    if len(set(cells)) > 1 and headings["file"].startswith("begin") and FILE_OFFSET not in table.columns:
        raise UserError(
            f"{table.path} covers several files, so its times may run on from one to the next. "
            "In Raven, add the measurement File Offset (s)."
        )
    for row, cell in enumerate(cells):
        if not cell:
            raise UserError(f"{table.place(row)} has no file. Fill or remove it.")
    cells = [FORMULA_GUARD.sub("", cell) for cell in cells]
    return filenames.resolve(table, cells, [""] * len(cells), inventory, listing.findings)


def _times(table: Sheet, headings: dict[str, str], listing: Listing) -> list[tuple[float, float | None]]:
    """Raven counts its times through a sequence of files, and gives the start within the file apart."""
    times = ranges.read(table, headings, listing.findings, is_track=True)
    if FILE_OFFSET not in table.columns:
        return times
    offsets = ranges.read(table, {"start": FILE_OFFSET}, listing.findings, is_track=True)
    return [(offset, end and round(offset + end - start, 9)) for (offset, _), (start, end) in zip(offsets, times)]


def _rows(table: Sheet, headings: dict[str, str], files: list[str], listing: Listing) -> list[Recording]:
    """Raven repeats a selection for each view of the sound, and it counts once."""
    labels = [FORMULA_GUARD.sub("", cell) for cell in table.columns[headings["label"]]]
    groups = table.columns[headings["group"]] if "group" in headings else [""] * len(labels)
    group_of = {file: group for file, group in zip(files, groups) if group}
    heard_on = channels.of_rows(table, headings, listing.findings)
    rows = []
    for row, (start, end) in enumerate(_times(table, headings, listing)):
        file, label = files[row], labels[row]
        group = groups[row] if groups[row] and groups[row] not in DITTO_MARKS else group_of.get(file)
        recording = Recording(file, label, group, start=start, end=end, channel=heard_on[row])
        if start == end:
            recording = recording._replace(start=max(start - POINT_SECONDS / 2, 0), end=start + POINT_SECONDS / 2)
            listing.points.add(recording.id)
        if not label or label.lower() in DITTO_MARKS:
            listing.findings.append(error(f"{table.place(row)} has no label. Name it, or remove it."))
            continue
        listing.places.setdefault(recording.id, table.place(row))
        rows.append(recording)
    return list(dict.fromkeys(rows))


def read(inventory: Inventory, audio_of: pairing.AudioOf, named: columns.NamedColumns) -> Listing:
    """An empty track says that none of the classes is heard in its file."""
    listing = Listing(inventory.root, LAYOUT, [])
    tables = {track: trackfiles.read_track(inventory.root / track, named) for track in audio_of}
    headings_of = _headings(list(tables.values()), named, listing)
    track_of: dict[str, str] = {}
    for track, table in tables.items():
        listing.findings += table.findings
        audio = audio_of[track]
        if table.lines:
            headings = headings_of[tuple(table.columns)]
            files = _files(table, headings, audio, inventory, listing)
            listing.recordings += _rows(table, headings, files, listing)
        else:
            files = [audio] if audio else []
            listing.recordings += [Recording(file) for file in files]
        for file in dict.fromkeys(files):
            if track_of.setdefault(file, track) != track:
                raise UserError(
                    f"{inventory.root / file} has several label tracks: {track_of[file]}, {track}. Keep one."
                )
    if not any(row.label for row in listing.recordings):
        listing.stated_task = TaskKind.EVENTS
    if listing.points:
        first = listing.places.get(min(listing.points), "").rstrip(",")
        count = len(listing.points)
        listing.findings.append(
            note(f"{count:,} point label(s), such as {first}, stand for the {POINT_SECONDS:g} s around them.")
        )
    return listing


def add_examples(
    listing: Listing, inventory: Inventory, named: columns.NamedColumns, task: str | None, expects_examples: bool
) -> None:
    """Add the folders that hold no labelled audio, where they are surely classes and not sites without labels yet.

    The task alone adds none: a run stores its task, and must read its corpus again as it first did.
    """
    labelled = {inventory.relative(row.file) for row in listing.recordings}
    folder_of = {file: place.label for file, place in zip(inventory.audio, folders.places(inventory.audio))}
    sites = {folder_of.get(file) for file in labelled} - {None}
    others = {folder for folder in folder_of.values() if folder} - sites
    labels = {label_spelling(row.label) for row in listing.recordings}
    if task not in (None, TaskKind.EVENTS):
        classes = set()
    elif task and (folders.label_level(named) or (expects_examples and not sites)):
        classes = others
    else:
        backgrounds = {name for name in others if plain_spelling(name) in labelling.BACKGROUND_NAMES}
        classes = backgrounds | {name for name in others if label_spelling(name) in labels}
    added = [Recording(file, folder or "") for file, folder in folder_of.items() if folder in classes]
    listing.recordings += added

    as_examples = f"set task=events and 'columns={{label: {columns.FOLDER}}}'"
    are_few = 2 * (len(labelled) + len(added)) < len(folder_of)
    if are_few and len(sites | others) > 1 and not task:
        raise UserError(
            f"{inventory.root} seems to have class folders, but {len(labelled):,} file(s), such as "
            f"{min(labelled, default='none')}, have a label track. To use only the tracks, set task=events, or "
            f"task=single-label for scenes. {pairing.BY_FOLDER} For both, {as_examples}."
        )
    if unused := sorted(others - classes):
        listing.findings.append(
            warning(
                f"No audio in {examples(unused)} has a label track, so it is left out. "
                f"If those folders are classes of examples, {as_examples}."
            )
        )


def add_folds(listing: Listing) -> None:
    ids = [recording.id for recording in listing.recordings]
    placed = folders.places([recording.file for recording in listing.recordings])
    listing.folds = folders.folds(ids, placed, listing.findings)
