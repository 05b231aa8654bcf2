"""Tables, as corpora publish them and as spreadsheets save them."""

import csv
import datetime
import io
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bs4.dammit import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook, CellError

from tfasc.errors import UserError
from tfasc.findings import Finding, note

MAX_BYTES = 500_000_000
HEADER_WITHIN_LINES = 50
SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", *WORKBOOKS)
DITTO_MARKS = {'"', "''", "〃", "”", "ditto"}
_END_OF_TEXT = "\x03"  # It ends up in a cell whose quote is never closed.

IsKnown = Callable[[str], bool]  # Whether a lower-case heading is one that the caller looks for.
Line = tuple[int, list[str]]  # A line's number, and its cells.


@dataclass
class Sheet:
    path: Path
    lines: list[int]  # The line number of each row.
    columns: dict[str, list[str]]  # Lower-case heading -> a cell for each row.
    findings: list[Finding] = field(default_factory=list)
    has_header: bool = True  # Otherwise its headings are tfasc's.

    def place(self, row: int) -> str:
        """How a message about a row starts."""
        return f"{self.path}, line {self.lines[row]},"


class _Header(NamedTuple):
    known: int  # How many of its headings are known.
    row: int


def _check_size(path: Path) -> None:
    if not path.is_file():
        raise UserError(f"{path} is missing. This corpus's layout needs it.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is too large: the limit is {MAX_BYTES:,} bytes.")


def read_text(path: Path) -> str:
    """In the encoding that its BOM gives, or else UTF-8, or else Windows-1252. Its lines end in a line feed."""
    _check_size(path)
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text.rstrip("\0\r\n"):
        raise UserError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it again as 'CSV UTF-8'.")
    return io.StringIO(text, newline=None).read()


def read_lines(path: Path) -> list[list[str]]:
    """The fields of each line that has any: separated by tabs, or by spaces if it has no tab."""
    lines = [line for line in read_text(path).splitlines() if line.strip()]
    return [line.split("\t" if "\t" in line else None) for line in lines]


def heading_of(cell: str) -> str:
    return cell.strip().strip('"').strip().lower()


def _find_header(rows: Iterable[list[str]], is_known: IsKnown) -> _Header:
    """The first of the rows with the most known headings. Titles may come before it."""
    best = _Header(known=0, row=0)
    for row, cells in enumerate(rows):
        known = sum(map(is_known, set(map(heading_of, cells))))
        if known > best.known:
            best = _Header(known, row)
    return best


def _quoted_row(lines: list[str], first: int, separator: str, width: int) -> tuple[list[str], int] | None:
    """The cells of the row that begins on this line, and its number of lines. None if its quotes are only text.

    Raven quotes nothing, and people type ditto marks. Such a quote would swallow the rows up to the next one.
    """
    following = (lines[index] for index in range(first, len(lines)))
    reader = csv.reader(itertools.chain(following, [_END_OF_TEXT]), delimiter=separator, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    for cell in cells:
        holds_a_row = "\n" in cell and cell.count(separator) >= max(width - 1, 1)
        holds_cells = separator == "\t" and separator in cell and ("\n" in cell or lines[first].count("\t") < width)
        if holds_a_row or holds_cells or cell.endswith(_END_OF_TEXT):
            return None
    return cells, reader.line_num


def unquoted(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def split_rows(lines: list[str], separator: str, first: int = 0) -> Iterator[Line]:
    """The rows from the line of index `first` on. The lines keep their line feeds."""
    width = lines[first].count(separator) + 1 if lines else 0
    index = first
    while index < len(lines):
        line = lines[index]
        quoted = _quoted_row(lines, index, separator, width) if '"' in line else None
        cells, length = quoted or (list(map(unquoted, line.split(separator))), 1)
        yield index + 1, [cell.rstrip("\0").strip() for cell in cells]
        index += length


def _text_lines(path: Path, is_known: IsKnown) -> Iterator[Line]:
    """From the header on, under the separator that shows the most known headings."""
    lines = io.StringIO(read_text(path)).readlines()
    headers = {
        separator: _find_header((line.split(separator) for line in lines[:HEADER_WITHIN_LINES]), is_known)
        for separator in SEPARATORS
    }
    separator = max(headers, key=lambda separator: headers[separator].known)
    return split_rows(lines, separator, first=headers[separator].row)


def _cell_text(value: object) -> str:
    """What was typed: a workbook stores the number 7 as 7.0."""
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value).strip()


def _sheet_rows(workbook: CalamineWorkbook, name: str, tells_merges: bool) -> list[list[str]]:
    """A cell that is merged down several rows gives its value to each of them."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=tells_merges)
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[_cell_text(value) for value in row] for row in values]
    merges = sheet.merged_cell_ranges if tells_merges else []
    for (top, column), (bottom, _) in merges:
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row):
                row[column] = rows[top][column]
    return rows


def _workbook_lines(path: Path, is_known: IsKnown, findings: list[Finding]) -> Iterator[Line]:
    """From the header on, in the one sheet that shows the most known headings."""
    _check_size(path)
    tells_merges = path.suffix.lower() != ".ods"
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = {name: _sheet_rows(workbook, name, tells_merges) for name in workbook.sheet_names}
    except CalamineError as cause:
        raise UserError(f"{path} cannot be read as a workbook: {cause}. Save it again, or as 'CSV UTF-8'.") from None
    headers = {name: _find_header(rows[:HEADER_WITHIN_LINES], is_known) for name, rows in sheets.items() if rows}
    if not headers:
        return
    chosen = max(headers, key=lambda name: headers[name].known)
    usable = [name for name, header in headers.items() if header.known > 1]
    if len(usable) > 1:
        raise UserError(f"{path} has a table on each of the sheets {', '.join(usable)}. Put all rows on one sheet.")
    if others := [name for name in headers if name != chosen]:
        findings.append(
            note(f"In {path.name}, the sheet {chosen} is read. These sheets are not used: {', '.join(others)}.")
        )
    skipped = headers[chosen].row
    yield from enumerate(sheets[chosen][skipped:], skipped + 1)


def read_table(path: Path, is_known: IsKnown) -> Sheet:
    """The rows below the header, without empty ones and repeats of the header. Every cell is text."""
    findings: list[Finding] = []
    is_workbook = path.suffix.lower() in WORKBOOKS
    lines = _workbook_lines(path, is_known, findings) if is_workbook else _text_lines(path, is_known)
    filled = (line for line in lines if any(line[1]))
    _, first = next(filled, (0, []))
    header = [heading_of(cell) for cell in first]
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise UserError(f"{path} has two columns named {twice[0]}. Remove one.")

    numbers, rows = [], []
    for number, cells in filled:
        if any(cells[len(header) :]):
            raise UserError(
                f"{path}, line {number}, has more cells than the header. "
                "Put quotes around a value that contains the separator."
            )
        if [cell.lower() for cell in cells] != header:
            numbers.append(number)
            rows.append(cells + [""] * (len(header) - len(cells)))

    columns = {}
    for index, name in enumerate(header):
        cells = [row[index] for row in rows]
        if name or any(cells):
            columns[name or f"unnamed column {index + 1}"] = cells
    return Sheet(path, numbers, columns, findings)


def read_columns(path: Path, *names: str) -> list[tuple[str, ...]]:
    """The cells of each row under the given headings, all of which must be there."""
    table = read_table(path, lambda heading: heading in names)
    if missing := [name for name in names if name not in table.columns]:
        raise UserError(f"{path} needs a header row with the columns {', '.join(names)}. It lacks {missing[0]}.")
    return list(zip(*(table.columns[name] for name in names)))
