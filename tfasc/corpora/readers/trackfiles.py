"""Files of labels by time: knowing them by their content, and reading each as a table."""

import io
import itertools
import posixpath
import re
from pathlib import Path
from typing import NamedTuple

from tfasc.audio.finding import SUFFIXES
from tfasc.corpora.readers import columns, ranges, tables
from tfasc.corpora.readers.tables import Line, Sheet
from tfasc.errors import UserError
from tfasc.findings import note

SNIFFED_BYTES = 4096
TITLE_LINES = 3
REGION_HEADINGS = ["time", "value", "duration", "label"]  # Sonic Visualiser's.
_NUMBER = r'"?[\d.,:]+(?:[eE][-+]?\d+)?"?'
_ROW_OF_TRACK = re.compile(rf"\s*{_NUMBER}[\t;, ]+{_NUMBER}([\t;, ]|$)|[\t;,]{_NUMBER}[\t;,]|{_NUMBER}[\t;,]{{2}}\w")
_LABELLED_ROW = re.compile(rf"\s*{_NUMBER}\t{_NUMBER}\t[^\t]+(\t{_NUMBER})?$|({_NUMBER}[;, ]){{2,3}}\"?[^\W\d]")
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
    lines = io.StringIO(text).readlines()
    separator = next((mark for mark in "\t;" if mark in text), ",")
    rows = []
    for number, line in enumerate(lines, 1):
        if separator == "\t" and not re.search(r'(^|\t)"[\d.,:]+"\t', line):  # Audacity quotes nothing.
            cells = [tables.unquoted(cell) for cell in line.split("\t")]
        elif separator == "," and re.match(r"\s*[\d.,:]*\d +[\d.,:]*\d( |$)", line):
            cells = line.split(maxsplit=2)
        else:
            _, cells = next(tables.split_rows([line], separator))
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
    for number, cells in rows:
        start, end = [*cells, "", "", ""][len(headings) - 3 : len(headings) - 1]
        if end and not start:
            raise UserError(f"{path}, line {number}, has no start. Fill or remove it.")
    width = max(len(cells) for _, cells in rows)
    return _as_table(path, rows, [*headings, *(f"column {n + 1}" for n in range(len(headings), width))])


def _header(lines: list[str]) -> list[str]:
    """The headings of a table of ranges, or none."""
    for line in lines[: tables.HEADER_WITHIN_LINES]:
        headings = [tables.heading_of(cell) for cell in re.split(f"[{tables.SEPARATORS}]", line)]
        roles = set(map(columns.role, headings))
        if ("start" in roles and roles & {"end", "duration"}) or set(REGION_HEADINGS) <= set(headings):
            return headings
    return []


def is_raven_table(path: Path) -> bool:
    return path.suffix.lower() not in tables.WORKBOOKS and "begin time (s)" in _header(_first_lines(path))


class TrackContent(NamedTuple):
    """What the beginning of a file shows."""

    is_empty: bool
    has_ranges: bool
    has_labels: bool  # Without them, its numbers may be anything.
    names_files: bool


def content(path: Path) -> TrackContent:
    lines = _first_lines(path)
    if header := _header(lines):
        roles = set(map(columns.role, header))
        return TrackContent(False, has_ranges=True, has_labels="label" in roles, names_files="file" in roles)
    has_ranges = any(map(_ROW_OF_TRACK.match, lines[: TITLE_LINES + 1]))
    has_labels = has_ranges and 2 * sum(bool(_LABELLED_ROW.match(line)) for line in lines) >= len(lines)
    return TrackContent(not lines, has_ranges, has_labels, names_files=False)


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(f"-?{_NUMBER}", cell))


def _headings_of(path: Path, rows: list[Line]) -> list[str]:
    """Audacity has three cells. BirdNET adds a confidence, and Sonic Visualiser has its label last."""
    wide = [cells for _, cells in rows if any(cells[3:])]
    if not wide:
        return ["start", "end", "label"]
    has_numbers = [all(_is_number(cells[column]) for cells in wide) for column in range(4)]
    if has_numbers[2:] == [False, True]:
        return ["start", "end", "common name", "confidence"]
    times = [(ranges.seconds(cells[0]), ranges.seconds(cells[1])) for cells in wide]
    could_be_ends = all(start is not None and end is not None and start < end for start, end in times)
    if has_numbers[2:] == [True, False] and not could_be_ends:
        return REGION_HEADINGS
    raise UserError(
        f"{path} has four cells in a row, and no header to say what they are. Add one, such as "
        f"start,end,label,confidence or {','.join(REGION_HEADINGS)}."
    )


def read_track(path: Path, named: columns.NamedColumns) -> Sheet:
    """With headings that `columns` knows, if it has none of its own."""
    if _header(_first_lines(path)):
        known = columns.known_with(named)
        table = tables.read_table(path, lambda heading: known(heading) or heading in REGION_HEADINGS)
    else:
        rows = _lines(path)
        timed = [(number, cells) for number, cells in rows if cells[0] != "\\"]
        table = _as_table(path, timed, _headings_of(path, timed))
        table.has_header = False
        if len(timed) < len(rows):
            table.findings.append(note("The frequencies in the label tracks are not used."))
    if table.columns.keys() >= set(REGION_HEADINGS) and "start" not in table.columns:
        table.columns["start"] = table.columns.pop("time")
    return table
