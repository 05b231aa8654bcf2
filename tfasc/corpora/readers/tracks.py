"""Labels by time, as programs save them: Audacity's tracks and Raven's tables beside the audio, and DCASE's lists."""

import csv
import itertools
import posixpath
import re
from collections import defaultdict
from pathlib import Path

from tfasc.audio.finding import SUFFIXES
from tfasc.corpora.listing import Listing, examples
from tfasc.corpora.readers import columns, folders, ranges, tables
from tfasc.corpora.readers.inventory import Inventory
from tfasc.corpora.readers.tables import Line, Sheet
from tfasc.errors import UserError
from tfasc.recordings import Recording

LAYOUT = "label tracks"
POINT_SECONDS = 1.0
SNIFFED_BYTES = 4096
TITLE_LINES = 3
# What may follow the audio's name, with or without its own suffix.
ENDING = re.compile(r"(\.labels|(\.table\.\d+)?\.selections)?\.(txt|ann|tsv|csv)$", re.IGNORECASE)
RAVEN_LABELS = ("annotation", "annotations", "call type", "sound type", "tags")
_NUMBER = r'"?[\d.,:]+(?:[eE][-+]?\d+)?"?'
_ROW_OF_TRACK = re.compile(rf"\s*{_NUMBER}[\t;, ]+{_NUMBER}([\t;, ]|$)")
_ROW_OF_LIST = re.compile(
    rf"(?P<file>[^\t;,]+?\.\w+)\"?[\t;,]([^\t;,\d]+[\t;,])?\s*{_NUMBER}[\t;,]\s*{_NUMBER}[\t;,]\s*\"?[^\W\d]"
)


def _first_lines(path: Path) -> list[str]:
    """Of a file that may be anything, and so is not yet held to UTF-8."""
    with path.open("rb") as file:
        start = file.read(SNIFFED_BYTES).replace(b"\0", b"").decode("utf-8-sig", errors="ignore")
    return [line for line in start.splitlines() if line.strip("\t;, ")]


def _is_title(cells: list[str]) -> bool:
    return not any(cells[1:]) and not _names_audio(cells[0]) and not re.match(_NUMBER, cells[0])


def _lines(path: Path) -> list[Line]:
    """The rows of a table without a header."""
    text = tables.read_text(path)
    lines = text.splitlines()
    separator = next((mark for mark in "\t;" if mark in text), ",")
    rows = []
    for number, line in enumerate(lines, 1):
        if separator == "\t" and not re.search(r'(^|\t)"[\d.,:]+"\t', line):  # Audacity quotes nothing.
            cells = line.split("\t")
        elif separator == "," and re.match(r"\s*[\d.,:]+ +[\d.,:]*\d( |$)", line):
            cells = line.split(maxsplit=2)
        else:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        if any(cell.strip() for cell in cells):
            rows.append((number, [cell.strip() for cell in cells]))
    return list(itertools.dropwhile(lambda row: _is_title(row[1]), rows))


def _as_table(path: Path, rows: list[Line], headings: list[str]) -> Sheet:
    table = Sheet(path, lines=[number for number, _ in rows], columns={heading: [] for heading in headings})
    for number, cells in rows:
        if any(cells[len(headings) :]):
            raise UserError(f"{path}, line {number}, has more cells than {', '.join(headings)}.")
        for column, cell in zip(table.columns.values(), [*cells, *[""] * len(headings)]):
            column.append(cell)
    return table


def _names_audio(cell: str) -> bool:
    return posixpath.splitext(cell)[1].lower() in SUFFIXES


def is_event_list(path: Path) -> bool:
    """Whether it has no header, and rows of a file, perhaps its scene, an onset, an offset and a label."""
    if path.suffix.lower() in tables.WORKBOOKS:
        return False
    lines = _first_lines(path)
    with_events = [line for line in lines if re.search("[\t;,]", line.strip("\t;, "))]
    match = with_events and _ROW_OF_LIST.match(with_events[0])
    return bool(match and _names_audio(match["file"]))


def read_event_list(path: Path) -> Sheet:
    """As a manifest. A file alone on its row has no events."""
    rows = _lines(path)
    first_event = next(cells for _, cells in rows if any(cells[1:]))
    has_scene = not re.fullmatch(_NUMBER, first_event[1])
    headings = ["file", "its scene", "start", "end", "label"] if has_scene else ["file", "start", "end", "label"]
    width = max(len(cells) for _, cells in rows)
    return _as_table(path, rows, [*headings, *(f"column {n + 1}" for n in range(len(headings), width))])


def _is_heading(heading: str) -> bool:
    return columns.is_known(heading) or heading in ("selection", *RAVEN_LABELS)


def _has_header(lines: list[str]) -> bool:
    for line in lines[: tables.HEADER_WITHIN_LINES]:
        roles = {columns.role(cell.strip('" ').lower()) for cell in re.split(f"[{tables.SEPARATORS}]", line)}
        if "start" in roles and roles & {"end", "duration"}:
            return True
    return False


def _is_track(path: Path) -> bool:
    lines = _first_lines(path)
    return any(map(_ROW_OF_TRACK.match, lines[: TITLE_LINES + 1])) or _has_header(lines)


def _headed(path: Path) -> tuple[Sheet, dict[str, str]]:
    """Raven's selection table, or any other with a header. Raven repeats a selection for each view of the sound."""
    table = tables.read_table(path, _is_heading)
    for heading in ("begin file", "begin path"):
        if len(set(table.columns.get(heading, ()))) > 1:
            raise UserError(f"{path} covers several files. Save a table for each file, or write a manifest.")
    if not table.lines:
        return table, {}
    headings = columns.choose(table, with_groups=False)
    labelled = [heading for heading in RAVEN_LABELS if any(table.columns.get(heading, ()))]
    if "label" not in headings and not labelled:
        raise UserError(f"{path} has no filled column named Annotation, Label or Species. Rename the right one.")
    return table, {"label": labelled[0], **headings} if labelled else headings


def _audacity(path: Path, with_frequencies: list[Path]) -> tuple[Sheet, dict[str, str]]:
    rows = _lines(path)
    timed = [(number, cells) for number, cells in rows if cells[0] != "\\"]
    if len(timed) < len(rows):
        with_frequencies.append(path)
    headings = ["start", "end", "label"]
    return _as_table(path, timed, headings), {heading: heading for heading in headings}


def _beside(inventory: Inventory) -> dict[str, list[str]]:
    """For each audio file, the files that are named as its track would be."""
    named = defaultdict(list)
    for file in inventory.files:
        if ENDING.search(file):
            named[ENDING.sub("", file).casefold()].append(file)
    if not named:
        return {}
    beside = {}
    for sound in inventory.audio:
        names = dict.fromkeys([posixpath.splitext(sound)[0].casefold(), sound.casefold()])
        if candidates := [file for name in names for file in named.get(name, ())]:
            beside[sound] = candidates
    return beside


def find(inventory: Inventory) -> dict[str, str]:
    """The track of each audio file that has one. Empty if what lies beside the audio is only notes."""
    beside = _beside(inventory)
    real = {sound: [file for file in files if _is_track(inventory.root / file)] for sound, files in beside.items()}
    if not any(real.values()):
        return {}
    for sound, files in real.items():
        if len(files) > 1:
            raise UserError(f"{inventory.root / sound} has several label tracks: {examples(files)}. Keep one.")
    classes = {place.label for place in folders.places(inventory.audio)} - {None}
    if len(classes) > 1 and 2 * len(beside) < len(inventory.audio):
        raise UserError(
            f"{inventory.root} seems to have class folders, but {len(beside):,} file(s), such as {min(beside)}, have a "
            "label track. Move those tracks out, or else the audio that has none."
        )
    return {sound: (real[sound] or files)[0] for sound, files in beside.items()}


def read(inventory: Inventory, track_of: dict[str, str]) -> Listing:
    """An empty track says that none of the classes is heard in its file."""
    listing = Listing(inventory.root, LAYOUT, [])
    with_frequencies: list[Path] = []
    points = []
    for sound, track in track_of.items():
        path = inventory.root / track
        has_header = _has_header(_first_lines(path))
        table, headings = _headed(path) if has_header else _audacity(path, with_frequencies)
        rows: dict[Recording, int] = {}
        for row, (start, end) in enumerate(ranges.read(table, headings, listing.problems, allow_points=True)):
            label = table.columns[headings["label"]][row]
            if start == end:
                points.append(table.place(row).rstrip(","))
                start, end = max(start - POINT_SECONDS / 2, 0), end + POINT_SECONDS / 2
                listing.points.add(Recording(sound, label, start=start, end=end).id)
            rows.setdefault(Recording(sound, label, start=start, end=end), row)
            if not label:
                listing.problems.append(f"{table.place(row)} has no label. Name it, or remove it.")
        listing.recordings += rows or [Recording(sound, label="")]
        listing.places |= {recording.id: table.place(row) for recording, row in rows.items()}
    if points:
        listing.notes.append(
            f"{len(points):,} point label(s), such as {points[0]}, stand for the {POINT_SECONDS:g} s around them."
        )
    if with_frequencies:
        listing.notes.append(f"The frequencies in {len(with_frequencies):,} label track(s) are not used.")
    ids = [recording.id for recording in listing.recordings]
    listing.folds = folders.folds(ids, folders.places([r.file for r in listing.recordings]), listing.notes)
    return listing
