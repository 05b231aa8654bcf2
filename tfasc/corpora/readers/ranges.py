"""The time ranges of a table."""

import re

from tfasc.corpora.readers.tables import Sheet
from tfasc.findings import Finding, error

_TIME = re.compile(r"((?:\d+:){0,2})(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?\s*s?")
_CLOCK = re.compile(r"([01]?\d|2[0-4])(:[0-5]\d){1,2}")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[,.]\d{3}")
_SURE_THOUSANDS = re.compile(r",(?=\d{3}\.\d)|\.(?=\d{3},\d)|(?<=\d)\s(?=\d{3})")


def seconds(cell: str) -> float | None:
    """From `90.5`, `90,5`, `1:30.5` or `0:01:30.5`. None if the cell is not a time."""
    ungrouped = _SURE_THOUSANDS.sub("", cell)
    match = _TIME.fullmatch(ungrouped.lower().replace(",", "."))
    if not match:
        return None
    clock, number, exponent = match.groups("")
    minutes = 0
    for unit in clock.split(":")[:-1]:
        minutes = minutes * 60 + int(unit)
    return round(minutes * 60 + float(number + exponent), 9)


def _has_decimal_commas(cells: list[str]) -> bool:
    """Whether some cell's comma cannot be a thousands separator."""
    return any("," in cell.rpartition(".")[2] and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in cells)


def could_be_clock_times(starts: list[str], ends: list[str], files: list[str]) -> bool:
    """Whether the cells read as times of day too. Ranges of long files do not, once one starts in the first minute."""
    if not all(map(_CLOCK.fullmatch, starts + ends)):
        return False
    is_early = [int(start.partition(":")[0]) == 0 for start in starts]
    return not all(is_early) if len(set(files)) == len(files) else not any(is_early)


def read(
    table: Sheet, headings: dict[str, str], findings: list[Finding], is_track: bool = False
) -> list[tuple[float, float | None]]:
    """Each row's start and end. An empty cell stands for the start or the end of the file.

    In a track, it is refused, and a range may be a point.
    """
    given = {role: table.columns[headings[role]] for role in ("start", "end", "duration") if role in headings}
    if not given:
        return [(0.0, None)] * len(table.lines)
    decimal_mark = "," if any(map(_has_decimal_commas, given.values())) else "."

    def time(role: str, row: int) -> float | None:
        cell = given[role][row] if role in given else ""
        if not cell:
            if is_track and role in given:
                findings.append(error(f"{table.place(row)} has no {role}. Fill or remove it."))
            return None
        value = seconds(cell)
        if value is None:
            findings.append(error(f"{table.place(row)} has the {role} {cell!r}. Give seconds, or h:mm:ss."))
        elif decimal_mark not in cell and _MAYBE_THOUSANDS.fullmatch(cell):
            findings.append(
                error(
                    f"{table.place(row)} has the {role} {cell!r}, which can be read in two ways. "
                    f"Write {cell[:-4]}{decimal_mark}{cell[-3:]} or {cell[:-4]}{cell[-3:]}."
                )
            )
        return value

    ranges = []
    for row in range(len(table.lines)):
        start = time("start", row) or 0.0
        duration = time("duration", row)
        end = time("end", row) if duration is None else round(start + duration, 9)
        is_point = is_track and end == start
        if end is not None and end <= start and not is_point:
            findings.append(
                error(f"{table.place(row)} ends at {end:g} s, which is not after its start at {start:g} s.")
            )
        ranges.append((start, end))
    return ranges
