"""report.html for a model of events."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from tfasc.report import detectors, plots, rendering, tables
from tfasc.report.detectors import Alarm
from tfasc.report.tables import Metrics

ALARMS_PER_CLASS = 25
CLASSES_PER_PICTURE = 10
MARGIN_SECONDS = 0.5  # That are played before an alarm, and after it.


def _clip(alarm: Alarm, run: Path) -> dict[str, Any]:
    start, end = alarm.excerpt.start, alarm.excerpt.end or 0
    played = alarm.excerpt._replace(start=max(start - MARGIN_SECONDS, 0), end=end + MARGIN_SECONDS)
    return {**alarm._asdict(), "name": f"{alarm.name}, {start:.1f} to {end:.1f} s", "link": rendering.link(played, run)}


def _surest(alarms: list[Alarm], run: Path) -> dict[str, tuple[int, list[dict[str, Any]]]]:
    """By class, how many there are, and the first of them."""
    by_class = defaultdict(list)
    for alarm in sorted(alarms, key=lambda alarm: (alarm.label, -alarm.confidence)):
        by_class[alarm.label].append(alarm)
    return {
        name: (len(each), [_clip(alarm, run) for alarm in each[:ALARMS_PER_CLASS]]) for name, each in by_class.items()
    }


def html(metrics: Metrics, alarms: list[Alarm], run: Path) -> str:
    leader = tables.leader(metrics)
    tested = [item for item in metrics["systems"][leader]["by_class"].items() if item[1]["recall"] is not None]
    groups = [dict(tested[start : start + CLASSES_PER_PICTURE]) for start in range(0, len(tested), CLASSES_PER_PICTURE)]
    return rendering.html(
        "detector.html",
        title=f"{metrics['corpus']['name']}: a detector",
        folder=run,
        percent=tables.percent,
        metrics=metrics,
        leader=leader,
        headline=detectors.headline(metrics),
        by_class=detectors.by_class(metrics),
        by_system=detectors.by_system(metrics),
        curves=[plots.picture(plots.recall_against_alarms(group)) for group in groups],
        alarms=_surest(alarms, run),
    )
