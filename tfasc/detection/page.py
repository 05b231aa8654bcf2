"""The report of a batch: detections by day and hour for each class and site, and some of them to play."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from tfasc.audio import Excerpt
from tfasc.detection.clips import MARGIN_SECONDS
from tfasc.detection.events import Detection
from tfasc.detection.folder import DetectionFolder
from tfasc.detection.tally import KEPT, Hour, Tally
from tfasc.report import rendering

MAX_CHARTED_CLASSES = 20
MAX_CELLS = 100_000  # In all the charts together, which keeps the page quick. The first class is always drawn.
MAX_PROBLEMS = 20
MAX_IDLE_DAYS = 31  # A longer time without audio is drawn as one row.
CHART_HEIGHT, MIN_ROW, MAX_ROW = 600, 3, 16  # In pixels.


class HourCell(NamedTuple):
    row: int
    hour: int
    strength: float  # From 0 to 1.
    title: str


class SiteChart(NamedTuple):
    site: str
    cells: list[HourCell]


class Playable(NamedTuple):
    detection: Detection
    link: str


class ClassSection(NamedTuple):
    label: str
    detections: int
    sites: int
    threshold: float
    most: int  # Detections in one hour.
    charts: list[SiteChart]
    surest: list[Playable]
    doubtful: list[Playable]


def _days(tally: Tally) -> list[date | None]:
    """The rows of every chart. None stands for a long time without audio."""
    heard = sorted({day for hours in tally.listened.values() for day, _ in hours})
    days: list[date | None] = [*heard[:1]]
    for earlier, day in itertools.pairwise(heard):
        gap = (day - earlier).days
        days += [None, day] if gap > MAX_IDLE_DAYS else [earlier + timedelta(step + 1) for step in range(gap)]
    return days


def _cells(counts: Counter[Hour], listened: dict[Hour, float], rows: dict[date, int], most: int) -> list[HourCell]:
    cells = []
    for (day, hour), count in sorted(counts.items()):
        minutes = listened.get((day, hour), 0) / 60
        title = f"{day} {hour:02}:00: {count:,} in {minutes:.3g} min"
        if day in rows:
            cells.append(HourCell(rows[day], hour, round(math.log1p(count) / math.log1p(most), 2), title))
    return cells


def _playable(detection: Detection, found: DetectionFolder) -> Playable:
    start = max(detection.start - MARGIN_SECONDS, 0)
    excerpt = Excerpt(found.audio / detection.file, start, detection.end + MARGIN_SECONDS)
    return Playable(detection, rendering.link(excerpt, found.path))


def _sections(found: DetectionFolder, tally: Tally, rows: dict[date, int]) -> Iterator[ClassSection]:
    """The commonest class first."""
    drawn = 0
    for number, (label, count) in enumerate(tally.totals().most_common()):
        hourly = {site: tally.hourly.get((label, site), Counter()) for site in sorted(tally.listened)}
        most = max((count for counts in hourly.values() for count in counts.values()), default=1)
        drawn += sum(map(len, hourly.values()))
        charts = []
        if number == 0 or (number < MAX_CHARTED_CLASSES and drawn <= MAX_CELLS):
            charts = [SiteChart(site, _cells(hourly[site], tally.listened[site], rows, most)) for site in hourly]
        extremes = [_playable(detection, found) for detection in tally.extremes[label]]
        doubtful = min(len(extremes) // 2, KEPT)
        yield ClassSection(
            label=label,
            detections=count,
            sites=len(tally.counts[label]),
            threshold=found.thresholds[label],
            most=most,
            charts=charts,
            surest=extremes[doubtful:][::-1],
            doubtful=extremes[:doubtful],
        )


def _outline(listened: dict[Hour, float], rows: dict[date, int]) -> str:
    """An SVG path around the hours that were listened to, in units of an hour and a day."""
    return "".join(f"M{hour} {rows[day]}h1v1h-1z" for day, hour in sorted(listened))


def html(found: DetectionFolder, tally: Tally, problems: list[str]) -> str:
    days = _days(tally)
    rows = {day: row for row, day in enumerate(days) if day}
    row_height = min(max(CHART_HEIGHT // max(len(days), 1), MIN_ROW), MAX_ROW)
    labelled_days = list(enumerate(days))[:: math.ceil(MAX_ROW / row_height)]
    return rendering.html(
        "detections.html",
        f"Detections in {found.audio.name}",
        found.path,
        found=found,
        tally=tally,
        model=found.model or "a server's model",
        sections=list(_sections(found, tally, rows)),
        site_counts=sum(tally.counts.values(), Counter[str]()),
        unheard_classes=[label for label in found.thresholds if label not in tally.counts],
        timeless=sum(heard.time is None for heard in found.files),
        outlines={site: _outline(listened, rows) for site, listened in sorted(tally.listened.items())},
        days=days,
        labelled_days=labelled_days,
        row_height=row_height,
        problems=problems[:MAX_PROBLEMS],
        more_problems=len(problems[MAX_PROBLEMS:]),
    )
