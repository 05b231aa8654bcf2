"""Which channel of each file is heard: the one that the setting `channel` names, or that its rows do."""

import re
from collections import defaultdict
from pathlib import Path

from tfasc import audio
from tfasc.corpora.listing import Listing, examples
from tfasc.corpora.readers.tables import Sheet
from tfasc.errors import UserError
from tfasc.findings import Finding, error, warning
from tfasc.recordings import Recording

_CHANNEL = re.compile(r"0*([1-9]\d{0,3})([.,]0*)?")
MIX = "To mix the channels, set 'columns={channel: null}'."


def of_rows(table: Sheet, headings: dict[str, str], findings: list[Finding]) -> list[int | None]:
    if "channel" not in headings:
        return [None] * len(table.lines)
    channels = []
    for row, cell in enumerate(table.columns[headings["channel"]]):
        match = _CHANNEL.fullmatch(cell)
        if cell and not match:
            findings.append(error(f"{table.place(row)} has the channel {cell!r}. Count them from 1. {MIX}"))
        channels.append(int(match[1]) if match else None)
    return channels


def _of_file(listing: Listing, rows: list[Recording]) -> int | None:
    """Raven repeats a selection for each channel in view. If it does so for all of them, they are mixed."""
    named = {row.channel for row in rows if row.channel}
    if len(named) < 2:
        return min(named, default=None)
    if len({(row.id, row.label, row.channel) for row in rows}) == len(named) * len({(r.id, r.label) for r in rows}):
        return None
    settings = " or ".join(f"channel={channel}" for channel in sorted(named))
    raise UserError(
        f"The labels of {listing.root / rows[0].file} lie on different channels, and a model hears one. "
        f"To use one channel and its labels, set {settings}. {MIX}"
    )


def _is_mono(path: Path) -> bool:
    try:
        with audio.open_sound(path) as sound:
            return sound.channels == 1
    except UserError:  # Checking the audio reports it, with all the other problems.
        return False


def _choose(listing: Listing, channel: int, mono_suffices: bool) -> None:
    """Rows of other channels are left out. If no row names this one, the table's channel was only a default."""
    files = {row.file for row in listing.recordings}
    mono = {file for file in files if mono_suffices and _is_mono(listing.root / file)}
    rows = [row._replace(channel=None) if row.file in mono else row for row in listing.recordings]
    kept = [row for row in rows if row.channel in (None, channel)]
    repeated = {(row.id, row.label) for row in kept}
    others = [row.id for row in rows if (row.id, row.label) not in repeated]
    if others and not any(row.channel == channel for row in rows):
        kept = rows
        listing.findings.append(warning(f"The labels were made on another channel, and are used for {channel}."))
    elif others:
        listing.findings.append(
            warning(f"{len(others):,} label(s) on other channels than {channel} are left out: {examples(others)}.")
        )
    listing.keep([row if row.file in mono else row._replace(channel=channel) for row in kept])


def settle(listing: Listing, channel: int | None, mono_suffices: bool) -> None:
    """Give all rows of a file one channel. A file without any, such as of an empty track, takes the others' one."""
    if channel:
        _choose(listing, channel, mono_suffices)
        return
    named = {row.channel for row in listing.recordings if row.channel}
    if not named:
        return
    rows_of = defaultdict(list)
    for row in listing.recordings:
        rows_of[row.file].append(row)
    channel_of = {file: _of_file(listing, rows) for file, rows in rows_of.items()}
    if len(named) == 1:
        channel_of |= {row.file: min(named) for row in listing.recordings if not row.label}
    listing.recordings = [row._replace(channel=channel_of[row.file]) for row in listing.recordings]
