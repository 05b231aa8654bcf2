"""When a recording began, by its recorder's clock. A file's date of change says nothing of that."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import BinaryIO, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tfasc.errors import UserError

CHUNK_BYTES, MAX_CHUNKS = 1 << 14, 64
FIRST_YEAR, LAST_YEAR = 1971, 2099  # A clock that was never set says 1970.
WAMD_TIMESTAMP = 5
BEXT_DATE = 320
BWF = "BWF"
SLACK_SECONDS = 60  # A recorder may name a file a moment before it starts.
ZONE_SECONDS, WIDEST_ZONE_SECONDS = 900, 14 * 3600
DIRECTIVES = {
    "Y": r"\d{4}",
    "j": r"\d{3}",
    "f": r"\d{1,6}",
    "z": r"(?:Z|[+-]\d\d:?\d\d)",
    "b": "[A-Za-z]{3}",
    **dict.fromkeys("ymdHMS", r"\d\d"),
}
_AUDIOMOTH = re.compile(
    rb"Recorded at (\d\d:\d\d:\d\d(?:\.\d+)?) (\d\d)/(\d\d)/(\d{4}) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)
_GUANO = re.compile(rb"^\s*Timestamp\s*:\s*(\d{4}-\d\d-\d\d[T ][\d:.+\-Z]+)", re.MULTILINE)
_NAME = re.compile(
    r"(?<!\d)(\d{4})-?(\d\d)-?(\d\d)[_T$ -](\d\d)[-.:]?(\d\d)[-.:]?(\d\d)(?!\d)"
    r"(?P<zone>Z(?![A-Za-z])|(?<=T\d{6})[+-](?:0\d|1[0-4]):?(?:00|30|45)(?!\d))?"
)
_HEXADECIMAL_NAME = re.compile(r"(?=.*[A-F])[56][0-9A-F]{7}")  # An early AudioMoth's seconds since 1970.
_TRIGGERED_NAME = re.compile(r"\d{8}_\d{6}T$")


class HeaderTime(NamedTuple):
    kind: str
    time: str  # In ISO 8601.


class Start(NamedTuple):
    time: datetime | None
    source: str = ""  # Where the time was read.
    warning: str = ""


def _parsed(text: str) -> datetime | None:
    with suppress(ValueError):
        time = datetime.fromisoformat(text)
        if FIRST_YEAR <= time.year <= LAST_YEAR:
            return time
    return None


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """The name and the beginning of each of a WAV's chunks, which may also follow the samples."""
    start = file.read(36)
    position = 12
    for _ in range(MAX_CHUNKS if start[8:12] == b"WAVE" else 0):
        file.seek(position)
        if len(head := file.read(8)) < 8:
            return
        name, length = struct.unpack("<4sI", head)
        if name != b"data":
            yield name, file.read(min(length, CHUNK_BYTES))
        elif start.startswith(b"RF64"):
            length = int.from_bytes(start[28:36], "little")
        position += 8 + length + length % 2


def _guano(chunk: bytes) -> str:
    match = _GUANO.search(chunk)
    return match[1].decode() if match else ""


def _wamd(chunk: bytes) -> str:
    position = 0
    while position + 6 <= len(chunk):
        field, length = struct.unpack_from("<HI", chunk, position)
        position += 6
        if field == WAMD_TIMESTAMP:
            return chunk[position : position + length].decode("latin-1").strip("\0 ")
        position += length
    return ""


def _audiomoth(comment: bytes) -> str:
    match = _AUDIOMOTH.search(comment)
    if not match:
        return ""
    time, day, month, year, sign, hours, minutes = (part.decode() for part in match.groups(b""))
    return f"{year}-{month}-{day}T{time}{sign or '+'}{hours:0>2}:{minutes:0>2}"


def _bext(chunk: bytes) -> str:
    """Any character may stand between the numbers."""
    match = re.match(rb"(\d{4}).(\d\d).(\d\d)(\d\d).(\d\d).(\d\d)", chunk[BEXT_DATE:])
    return (b"%b-%b-%bT%b:%b:%b" % match.groups()).decode() if match else ""


def header_time(path: Path) -> HeaderTime | None:
    """An AudioMoth's comment is also found in a file that was converted, such as a FLAC."""
    with suppress(OSError, OverflowError, ValueError), path.open("rb") as file:
        beginning = file.read(CHUNK_BYTES)
        file.seek(0)
        chunks = dict(_chunks(file))
        stated = {
            "GUANO": _guano(chunks.get(b"guan", b"")),
            "Wildlife Acoustics": _wamd(chunks.get(b"wamd", b"")),
            "AudioMoth": _audiomoth(beginning + chunks.get(b"LIST", b"")),
            BWF: _bext(chunks.get(b"bext", b"")),
        }
        return next((HeaderTime(kind, text) for kind, text in stated.items() if _parsed(text)), None)
    return None


def _name_time(stem: str) -> datetime | None:
    if _HEXADECIMAL_NAME.fullmatch(stem):
        return datetime.fromtimestamp(int(stem, 16), UTC)
    match = _NAME.search(stem)
    return _parsed("{}-{}-{}T{}:{}:{}{}".format(*match.groups(""))) if match else None


def _agree(named: datetime, stated: datetime) -> bool:
    """The name may be in another time zone than the header."""
    seconds = abs(named.replace(tzinfo=None) - stated.replace(tzinfo=None)).total_seconds()
    if stated.tzinfo and seconds <= WIDEST_ZONE_SECONDS:
        seconds = min(seconds % ZONE_SECONDS, -seconds % ZONE_SECONDS)
    return seconds <= SLACK_SECONDS


def _zone_named(name: str) -> tzinfo:
    offset = re.fullmatch(r"(?:UTC|GMT|Z)?(?:([+-])(\d\d?)(?::?(\d\d))?)?", name.strip(), re.IGNORECASE)
    try:
        if not offset:
            return ZoneInfo(name)
        sign, hours, minutes = offset.groups("")
        return datetime.strptime(f"{sign or '+'}{hours:0>2}{minutes:0>2}", "%z").tzinfo or UTC
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UserError(f"There is no time zone {name!r}. Write it as UTC, +02:00 or Europe/Berlin.") from None


def _expression(pattern: str) -> re.Pattern[str]:
    """What finds a `strptime` pattern within a path."""
    used = re.findall("%(.?)", pattern)
    if not set(used) <= DIRECTIVES.keys() or len(set(used)) < len(used):
        codes = " ".join(f"%{code}" for code in DIRECTIVES)
        raise UserError(f"The time pattern {pattern} cannot be read. It may hold each of these once: {codes}")
    has_day = "j" in used or ("d" in used and ("m" in used or "b" in used))
    if not (has_day and "H" in used and ("Y" in used or "y" in used)):
        raise UserError(f"The time pattern {pattern} needs a year, a day and an hour, as in %Y%m%d_%H%M%S.")
    pieces = re.findall("%.|.", pattern)
    body = "".join(DIRECTIVES[piece[1]] if len(piece) == 2 else re.escape(piece) for piece in pieces)
    before = r"(?<!\d)" if pattern.startswith("%") else ""
    return re.compile(before + body)


class TimeReader:
    """`pattern` replaces the usual names and headers. A time without a zone is in `zone`, and others are put in it."""

    def __init__(self, pattern: str | None = None, zone: str | None = None) -> None:
        self._pattern = pattern or ""
        self._expression = _expression(pattern) if pattern else None
        self._zone = _zone_named(zone) if zone else None

    def _by_pattern(self, path: Path, expression: re.Pattern[str]) -> Start:
        """The pattern may reach into the folders. The match nearest to the end counts."""
        for text in reversed(expression.findall(path.as_posix())):
            with suppress(ValueError):
                return Start(datetime.strptime(text, self._pattern), "pattern")
        return Start(None, warning=f"Its name does not fit {self._pattern}, so it has no clock time.")

    def _read(self, path: Path, header: HeaderTime | None) -> Start:
        if self._expression:
            return self._by_pattern(path, self._expression)
        if _TRIGGERED_NAME.search(path.stem):
            return Start(None, warning="An AudioMoth left out its quiet stretches. For clock times, expand it first.")
        named = _name_time(path.stem)
        if not header:
            return Start(named, "name" if named else "")
        stated = datetime.fromisoformat(header.time)
        if not named or _agree(named, stated):
            return Start(stated, header.kind)
        conflict = f"Its name and its {header.kind} header give different times."
        if header.kind == BWF:  # An editor writes the time at which it saved the file.
            return Start(named, "name", f"{conflict} The name's is used.")
        return Start(stated, header.kind, f"{conflict} The header's is used. For the name's, give --time-pattern.")

    def start(self, path: Path, header: HeaderTime | None) -> Start:
        start = self._read(path, header)
        if not start.time or not self._zone:
            return start
        if start.time.tzinfo:
            return start._replace(time=start.time.astimezone(self._zone))
        return start._replace(time=start.time.replace(tzinfo=self._zone))


def later(start: datetime, seconds: float) -> datetime:
    """The clocks may go forward or back in between."""
    if not start.tzinfo:
        return start + timedelta(seconds=seconds)
    return (start.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(start.tzinfo)


def iso(time: datetime | None) -> str | None:
    return time.isoformat(timespec="milliseconds") if time else None
