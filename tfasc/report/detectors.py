"""The results of a model of events, as a table and in sentences."""

from typing import NamedTuple

from tfasc.audio import Excerpt
from tfasc.report import tables
from tfasc.report.tables import Metrics, Table, percent

TRADE_OFF = "To let each class raise N false alarms an hour, train with --set alarms_per_hour=N. A higher N finds more."


class Alarm(NamedTuple):
    """A held-out detection at which no event is marked."""

    excerpt: Excerpt
    name: str
    label: str
    confidence: float
    may_be_real: bool  # Whether it lies in unlabelled audio.


def _recall(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.0f}"


def duration(hours: float) -> str:
    return f"{hours:.3g} hours" if hours >= 1.5 else f"{60 * hours:.3g} minutes"


def _alarm_columns(metrics: Metrics, rows: list[Metrics]) -> dict[str, list[str]]:
    alarms = [f"{row['alarms_per_hour']:.1f}" for row in rows]
    if not metrics["corpus"]["unlabelled_hours"]:
        return {"false alarms an hour": alarms}
    return {"alarms an hour": alarms, "of which may be real": [f"{row['real_per_hour']:.1f}" for row in rows]}


def _table(columns: dict[str, list[str]]) -> Table:
    """Without the columns that are empty."""
    filled = {heading: cells for heading, cells in columns.items() if any(cells)}
    return [list(filled), *map(list, zip(*filled.values()))]


def by_class(metrics: Metrics) -> Table:
    classes = metrics["systems"][tables.leader(metrics)]["by_class"]
    rows = list(classes.values())
    columns = {
        "class": list(classes),
        "threshold": [f"{threshold:g}" for threshold in metrics["thresholds"].values()],
        "recall": [_recall(row["recall"]) for row in rows],
    }
    for level in rows[0]["recall_by_level"]:
        columns[level] = [_recall(row["recall_by_level"][level]) for row in rows]
    return _table(columns | _alarm_columns(metrics, rows))


def by_system(metrics: Metrics) -> Table:
    rows = list(metrics["systems"].values())
    columns = {"system": list(metrics["systems"]), "recall": [_recall(row["recall"]) for row in rows]}
    return _table(columns | _alarm_columns(metrics, rows))


def _what_was_found(system: Metrics) -> str:
    kinds = {row["is_marked"] for row in system["by_class"].values() if row["recall"] is not None}
    mixtures = "held-out examples, when they are mixed into held-out audio, from 5 dB quieter than it to 15 dB louder"
    return " and of ".join(["the marked events"] * (True in kinds) + [mixtures] * (False in kinds))


def figures(metrics: Metrics) -> list[str]:
    """What the leading system found, and what it was tested on."""
    corpus, system = metrics["corpus"], metrics["systems"][tables.leader(metrics)]
    sentences = []
    if system["recall"] is not None:
        low, high = map(percent, system["interval"])
        sentences.append(
            f"It finds {percent(system['recall'])}% (95% interval {low} to {high}) of {_what_was_found(system)}."
        )
    alarms = f"{system['alarms_per_hour']:.1f}"
    heard = duration(system["tested_hours"])
    if corpus["unlabelled_hours"]:
        sentences.append(
            f"In {heard} of held-out audio, a class raises {alarms} alarms an hour. About "
            f"{system['real_per_hour']:.1f} of those may be real events, since that audio has no labels. The report "
            "plays them."
        )
    else:
        sentences.append(
            f"In {heard} of held-out audio, a class raises {alarms} false alarms an hour. Audio with other sounds "
            "will raise more: add some of it with --unlabelled."
        )
    return [*sentences, f"The test used {corpus['folds_note']}."]


def headline(metrics: Metrics) -> list[str]:
    return [*figures(metrics), *tables.warnings(metrics), TRADE_OFF, *metrics["licences"]]
