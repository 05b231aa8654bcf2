"""Delimited text, as corpora publish it and as spreadsheets save it."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from tfasc.errors import UserError

MAX_BYTES = 500_000_000
HEADER_WITHIN_LINES = 50
SEPARATORS = ",;\t|"


def read_text(path: Path) -> str:
    if not path.is_file():
        raise UserError(f"{path} is missing. This corpus's layout needs it.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is too large: the limit is {MAX_BYTES:,} bytes.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8. Save it again as 'CSV UTF-8'.") from None


def read_lines(path: Path) -> list[list[str]]:
    """The whitespace-separated fields of each line that has any."""
    return [fields for line in read_text(path).splitlines() if (fields := line.split("\t" if "\t" in line else None))]


def _key(cell: str) -> str:
    return cell.strip().strip('"').strip().lower()


def read_table(path: Path, required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """(line number, row) below the first line that names the required columns, under any common separator."""
    text = read_text(path)
    lines = io.StringIO(text).readlines()
    headers = (
        (number, separator)
        for number, line in enumerate(lines[:HEADER_WITHIN_LINES])
        for separator in SEPARATORS
        if set(required) <= set(map(_key, line.split(separator)))
    )
    start, separator = next(headers, (None, ","))
    if start is None:
        first = next((line.strip()[:80] for line in lines if line.strip()), "")
        raise UserError(f"{path} needs a header row with the columns {' and '.join(required)}. It starts: {first!r}")
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        header = [_key(cell) for cell in next(reader)]
        if twice := [name for name in header if name and header.count(name) > 1]:
            raise UserError(f"{path} has two columns named {twice[0]}. Remove one.")
        for cells in reader:
            cells = [cell.rstrip("\0").strip() for cell in cells]
            if any(cells[len(header) :]):
                raise UserError(
                    f"{path}, line {start + reader.line_num}, has more cells than the header. "
                    f"Put quotes around a value that contains {separator!r}."
                )
            if any(cells) and [cell.lower() for cell in cells] != header:
                rows.append((start + reader.line_num, dict.fromkeys(header, "") | dict(zip(header, cells))))
    except csv.Error as error:
        raise UserError(f"{path}, line {start + reader.line_num}, cannot be read: {error}.") from None
    return rows
