"""What the commands print: results, searches, and the feature store's contents."""

from collections.abc import Iterable

from rich.cells import cell_len

from tfasc.config.member import value_text
from tfasc.data.store import FeatureFolder
from tfasc.errors import printable
from tfasc.report import detectors, notebook, tables
from tfasc.report.tables import Metrics, Table, percent
from tfasc.scoring.results import Outcome


def aligned(table: Table) -> str:
    """Plain columns that are never wrapped or cut, so that a narrow terminal or a pipe loses no digit."""
    rows = [[printable(cell) for cell in row] for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*rows)]

    def line(row: list[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths)]
        return "  ".join([row[0] + gaps[0], *(gap + cell for gap, cell in zip(gaps[1:], row[1:]))])

    return "\n".join([line(rows[0]), line(["-" * width for width in widths]), *map(line, rows[1:])])


def page(page_tables: Iterable[Table], lines: Iterable[str]) -> notebook.Page:
    page_tables, lines = list(page_tables), list(lines)
    text = "\n\n".join([*map(aligned, page_tables), "\n".join(map(printable, lines))])
    return notebook.Page(text, page_tables, lines)


def results(metrics: Metrics) -> notebook.Page:
    if metrics["task"] == "events":
        return page([detectors.by_class(metrics)], detectors.headline(metrics))
    system = metrics["systems"][tables.leader(metrics)]
    by_condition = tables.by_condition(system) if len(system["conditions"]) > 1 else []
    return page(
        [tables.results(metrics), *tables.by_class(system), *by_condition, *tables.by_attribute(system)],
        tables.headline(metrics),
    )


def _of_one_label(scores: Metrics) -> tuple[list[Table], list[str]]:
    by_class = [["class", "accuracy"], *([name, percent(value)] for name, value in scores["class_accuracy"].items())]
    low, high = map(percent, scores["interval"])
    lines = [
        f"{percent(scores['balanced_accuracy'])}% balanced accuracy on {scores['recordings']:,} recordings, where the "
        f"largest class is {percent(scores['majority_share'])}%.",
        f"{percent(scores['accuracy'])}% accuracy (95% interval {low} to {high}), log loss {scores['log_loss']:.2f}.",
        *tables.unknown_sentence(scores),
        *tables.interval_caveat(scores),
    ]
    return [by_class, *tables.by_condition(scores), *tables.by_attribute(scores)], lines


def _of_several_labels(scores: Metrics) -> tuple[list[Table], list[str]]:
    low, high = map(percent, scores["interval"])
    figures = (
        f"{percent(scores['mean_average_precision'])}% mean average precision on {scores['recordings']:,} recordings, "
        f"and {percent(scores['f1'])}% F1 (95% interval {low} to {high})."
    )
    return [*tables.by_class(scores), *tables.by_condition(scores)], [figures, *tables.interval_caveat(scores)]


def _found(scores: Metrics) -> str:
    alarms = f"{scores['false_alarms_per_hour']:.1f} false alarms an hour, of all classes together"
    if not scores["events"]:
        return f"no event is marked, and it raises {alarms}."
    return f"it finds {percent(scores['recall'])}% of {scores['events']:,} events, with {alarms}."


def _f1s(scores: Metrics) -> str:
    by_segment, by_event = (percent(scores[kind]["f1"]) for kind in ("segment_based", "event_based"))
    return f" {by_segment}% segment-based F1, and {by_event}% event-based F1." if scores["events"] else ""


def _of_events(scores: Metrics) -> tuple[list[Table], list[str]]:
    by_class = [["class", "events", "recall", "false alarms an hour", "segment-based F1", "event-based F1"]]
    for name, figures in scores["by_class"].items():
        recall, f1s = "", ["", ""]
        if figures["events"]:
            recall = percent(figures["recall"])
            f1s = [percent(scores[kind]["by_class"][name]["f1"]) for kind in ("segment_based", "event_based")]
        by_class.append([name, str(figures["events"]), recall, f"{figures['false_alarms_per_hour']:.1f}", *f1s])
    heard = f"{scores['recordings']:,} recordings, {detectors.duration(scores['hours'])}"
    as_heard = [(heard, scores), *scores["conditions"].items()]
    return [by_class], [f"{heading}: {_found(each)}{_f1s(each)}" for heading, each in as_heard]


def evaluation(scores: Metrics) -> notebook.Page:
    if "segment_based" in scores:
        page_tables, lines = _of_events(scores)
    else:
        page_tables, lines = _of_one_label(scores) if "accuracy" in scores else _of_several_labels(scores)
    lacking = ", ".join(scores["unknown_classes"])
    if count := scores["left_out"]["trained_on"]:
        lines.append(f"Left out: {count:,} recording(s) that the model was trained on.")
    if count := scores["left_out"]["unknown_class"]:
        lines.append(f"Left out: {count:,} of classes that the model lacks ({lacking}).")
    elif lacking:
        lines.append(f"Left out: the labels that the model lacks ({lacking}).")
    if "other_classes_unknown_share" in scores:
        lines.append(f"It calls {percent(scores['other_classes_unknown_share'])}% of those unknown.")
    return page(page_tables, [*lines, *tables.warnings(scores)])


def store_contents(entries: list[FeatureFolder], verb: str) -> str:
    rows = [[entry.folder.name, f"{entry.size / 1e6:,.1f}", f"{entry.idle_days:.0f}"] for entry in entries]
    total = f"{verb} {sum(entry.size for entry in entries) / 1e6:,.1f} MB in {len(entries)} folder(s) of features."
    return page([[["features", "MB", "days unused"], *rows]] if rows else [], [total])


def _trials(name: str, outcome: Outcome) -> Table:
    epochs_header = ["epochs"] if outcome.best["epochs"] else []
    table = [[name, *outcome.best["values"], *epochs_header, "inner accuracy", "log loss"]]
    for number, trial in enumerate(outcome.trials, 1):
        title = f"{number} (best)" if trial == outcome.best else str(number)
        values = map(value_text, trial["values"].values())
        epochs = [str(trial["epochs"])] if epochs_header else []
        table.append([title, *values, *epochs, percent(trial["accuracy"]), f"{trial['log_loss']:.3f}"])
    return table


def searches(outcomes: dict[str, Outcome]) -> notebook.Page:
    """Each member's trials, with the chosen one marked."""
    caveat = "These scores chose the settings, so they overstate them. `tfasc train` on the search gives honest ones."
    return page([_trials(name, outcome) for name, outcome in outcomes.items()], [caveat])
