"""What the commands print: results, searches, and the feature store's contents."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from tfasc.config.member import value_text
from tfasc.data.store import FeatureFolder
from tfasc.errors import printable
from tfasc.report import detectors, notebook, tables
from tfasc.report.tables import Metrics, Table, percent
from tfasc.scoring.results import Outcome

WEAKEST_CLASSES = 3


def aligned(table: Table) -> str:
    """Plain columns that are never wrapped or cut, so that a narrow terminal or a pipe loses no digit."""
    rows = [[printable(cell) for cell in row] for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*rows)]

    def line(row: list[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths)]
        return "  ".join([row[0] + gaps[0], *(gap + cell for gap, cell in zip(gaps[1:], row[1:]))])

    return "\n".join([line(rows[0]), line(["-" * width for width in widths]), *map(line, rows[1:])])


def page(page_tables: Iterable[Table], lines: Iterable[str], lead: Sequence[str] = ()) -> notebook.Page:
    page_tables, lines = list(page_tables), list(lines)
    blocks = ["\n".join(map(printable, lead)), *map(aligned, page_tables), "\n".join(map(printable, lines))]
    return notebook.Page("\n\n".join(filter(None, blocks)), page_tables, lines, lead)


def _task(metrics: Metrics) -> str:
    count = len(metrics["corpus"]["classes"])
    classes = "1 class" if count == 1 else f"{count:,} classes"
    if metrics["task"] == "events":
        return f"Task: find {classes} of sound in long audio, and say when each event starts and ends."
    if metrics["corpus"]["multi_label"]:
        return f"Task: give each recording any number of labels, out of {classes}."
    return f"Task: give each recording one label, out of {classes}."


def _main_figure(metrics: Metrics) -> list[str]:
    corpus, system = metrics["corpus"], metrics["systems"][tables.leader(metrics)]
    low, high = map(percent, system["interval"])
    interval = f"(95% interval {low} to {high})"
    if corpus["multi_label"]:
        return [
            f"Its F1, which counts both missed and wrong labels, is {percent(system['f1'])}% {interval}.",
            f"Its mean average precision is {percent(system['mean_average_precision'])}%.",
        ]
    if corpus["unbalanced"]:
        return [
            f"In the average class, it labels {percent(system['balanced_accuracy'])}% of the recordings correctly "
            "(balanced accuracy).",
            f"Plain accuracy is {percent(system['accuracy'])}% {interval}, but that favours large classes, and the "
            f"largest has {percent(corpus['majority_share'])}% of the recordings.",
        ]
    return [f"It labels {percent(system['accuracy'])}% of the recordings correctly {interval}."]


def _tested_on(corpus: Metrics) -> str:
    return (
        f"Each test was on recordings that the model had not trained on. The corpus has {corpus['recordings']:,}, "
        f"and the tests used {corpus['folds_note']}."
    )


def _weakest(metrics: Metrics) -> list[str]:
    """The tested classes that score lowest, unless all score the same."""
    by_class = metrics["systems"][tables.leader(metrics)]["by_class"]
    if metrics["task"] == "events":
        unit = "found"
        scores = {name: row["recall"] for name, row in by_class.items() if row["recall"] is not None}
    else:
        key, unit = ("f1", "F1") if metrics["corpus"]["multi_label"] else ("recall", "correct")
        scores = {name: row[key] for name, row in by_class.items() if row["count"]}
    best = max(scores.values(), default=0)
    weaker = sorted((score, name) for name, score in scores.items() if score < best)
    named = [f"{name} ({100 * score:.0f}% {unit})" for score, name in weaker[:WEAKEST_CLASSES]]
    return [f"It is weakest on {', '.join(named)}."] if named else []


def _which_row(metrics: Metrics) -> str:
    role = "deployed" if metrics["deploy"] else "the highest row, and not deployed"
    return f"These figures are of {tables.leader(metrics)} ({role}). The table has every system."


def _every_system(metrics: Metrics) -> list[Table]:
    if metrics["task"] == "events":
        return [detectors.by_system(metrics)]
    system = metrics["systems"][tables.leader(metrics)]
    by_condition = tables.by_condition(system) if len(system["conditions"]) > 1 else []
    return [tables.results(metrics), *tables.by_class(system), *by_condition, *tables.by_attribute(system)]


def results(metrics: Metrics, with_table: bool, next_steps: Sequence[str]) -> notebook.Page:
    """The end of training: the task, how well it is done and by what test, reasons for doubt, and what to do next."""
    if metrics["task"] == "events":
        figures = detectors.figures(metrics)
        remarks = [detectors.TRADE_OFF]
    else:
        figures = [*_main_figure(metrics), _tested_on(metrics["corpus"])]
        system = metrics["systems"][tables.leader(metrics)]
        remarks = [*tables.in_the_field(metrics), *tables.interval_caveat(system)]
    lead = [_task(metrics), *figures, *_weakest(metrics)]
    if with_table:
        lead.append(_which_row(metrics))
    warnings = tables.warnings(metrics)
    if metrics["optimistic"]:
        warnings.append("Warning: These recordings also chose the settings, so the figures are optimistic.")
    lines = [*warnings, *remarks, *metrics["licences"], *next_steps]
    by_class = [detectors.by_class(metrics)] if metrics["task"] == "events" else []
    return page([*by_class, *(_every_system(metrics) if with_table else [])], lines, lead)


def _of_one_label(scores: Metrics) -> tuple[list[Table], list[str]]:
    by_class = [["class", "accuracy"], *([name, percent(value)] for name, value in scores["class_accuracy"].items())]
    low, high = map(percent, scores["interval"])
    lines = [
        f"It labels {percent(scores['accuracy'])}% of {scores['recordings']:,} recordings correctly (95% interval "
        f"{low} to {high}). The largest class has {percent(scores['majority_share'])}% of them.",
        f"In the average class, it labels {percent(scores['balanced_accuracy'])}% correctly (balanced accuracy). "
        f"The log loss is {scores['log_loss']:.2f}.",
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
