"""What the report shows of a batch, gathered a file at a time: counts by the hour, and a few detections to play."""

import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, datetime

from tfasc.detection import clocks
from tfasc.detection.events import Detection
from tfasc.detection.folder import HeardFile

KEPT = 8  # Of each class's surest detections, and of its most doubtful.
Hour = tuple[date, int]  # By the recorder's clock.
_NOT_A_PLACE = re.compile(r"data\d?|(19|20)\d\d([-_]?[01]\d([-_]?[0-3]\d)?)?", re.IGNORECASE)


def site_of(file: str) -> str:
    """A file's folder, without those that a recorder makes itself: Data, or one for each day."""
    return "/".join(folder for folder in file.split("/")[:-1] if not _NOT_A_PLACE.fullmatch(folder))


def _hours(start: datetime, seconds: float) -> Iterator[tuple[Hour, float]]:
    """Each hour that a recording touches, with its seconds in that hour."""
    done = 0.0
    while seconds - done > 1e-3:
        time = clocks.later(start, done)
        into_hour = 60 * time.minute + time.second + time.microsecond / 1e6
        within = min(3600 - into_hour, seconds - done)
        yield (time.date(), time.hour), within
        done += within


class Tally:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)  # By site.
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)  # By class and site.
        self.listened: dict[str, dict[Hour, float]] = defaultdict(lambda: defaultdict(float))  # Seconds, by site.
        self.hourly: dict[tuple[str, str], Counter[Hour]] = defaultdict(Counter)  # By class and site.
        self.extremes: dict[str, list[Detection]] = defaultdict(list)  # By class, the most doubtful first.
        self.zones: set[str] = set()

    def add(self, heard: HeardFile, detections: list[Detection]) -> None:
        site = site_of(heard.file)
        self.seconds[site] += heard.seconds
        if heard.time:
            self.zones.add(heard.time.tzname() or "")
            for hour, seconds in _hours(heard.time, heard.seconds):
                self.listened[site][hour] += seconds
        for detection in detections:
            self.counts[detection.label][site] += 1
            if detection.time:
                time = datetime.fromisoformat(detection.time)
                self.hourly[detection.label, site][time.date(), time.hour] += 1
            extremes = self.extremes[detection.label]
            bisect.insort(extremes, detection, key=lambda kept: kept.confidence)
            del extremes[KEPT:-KEPT]

    def totals(self) -> Counter[str]:
        return Counter({label: by_site.total() for label, by_site in self.counts.items()})
