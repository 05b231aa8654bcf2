"""What the commands print: results, a corpus's contents, and the feature store's."""

from collections.abc import Iterable

from rich.cells import cell_len

from tfasc.config.member import value_text
from tfasc.data.store import Entry
from tfasc.errors import printable
from tfasc.experiment.tuning import Outcome
from tfasc.report import tables
from tfasc.report.tables import Metrics, Table, percent


def aligned(table: Table) -> str:
    """Plain columns that are never wrapped or cut, so that a narrow terminal or a pipe loses no digit."""
    rows = [[printable(cell) for cell in row] for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*rows)]

    def line(row: list[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths)]
        return "  ".join([row[0] + gaps[0], *(gap + cell for gap, cell in zip(gaps[1:], row[1:]))])

    return "\n".join([line(rows[0]), line(["-" * width for width in widths]), *map(line, rows[1:])])


def page(found: Iterable[Table], lines: Iterable[str]) -> str:
    return "\n\n".join([*map(aligned, found), "\n".join(map(printable, lines))])


def results(metrics: Metrics) -> str:
    by_condition = tables.conditions(metrics["systems"][tables.leader(metrics)])
    return page([tables.results(metrics), *by_condition], tables.headline(metrics))


def evaluation(scores: Metrics) -> str:
    by_class = [["class", "accuracy"], *([name, percent(value)] for name, value in scores["class_accuracy"].items())]
    low, high = map(percent, scores["interval"])
    lines = [
        f"{percent(scores['balanced_accuracy'])}% balanced accuracy on {scores['recordings']:,} recordings, where the "
        f"largest class is {percent(scores['majority_share'])}%.",
        f"{percent(scores['accuracy'])}% accuracy (95% interval {low} to {high}), log loss {scores['log_loss']:.2f}.",
    ]
    if count := scores["left_out"]["trained_on"]:
        lines.append(f"Left out: {count:,} recording(s) that the model was trained on.")
    if count := scores["left_out"]["unknown_class"]:
        lines.append(f"Left out: {count:,} of classes that the model lacks ({', '.join(scores['unknown_classes'])}).")
    return page([by_class, *tables.conditions(scores)], lines)


def store_contents(entries: list[Entry], verb: str) -> str:
    rows = [[entry.folder.name, f"{entry.size / 1e6:,.1f}", f"{entry.idle_days:.0f}"] for entry in entries]
    total = f"{verb} {sum(entry.size for entry in entries) / 1e6:,.1f} MB in {len(entries)} folder(s) of features."
    return page([[["features", "MB", "days unused"], *rows]] if rows else [], [total])


def searches(outcomes: dict[str, Outcome]) -> str:
    """Each member's trials, with the chosen one marked."""
    found = []
    for name, (trials, best) in outcomes.items():
        rows = [
            [
                f"{number}{' (best)' * (number == trials.index(best) + 1)}",
                *map(value_text, trial["values"].values()),
                *([str(trial["epochs"])] if best["epochs"] else []),
                percent(trial["accuracy"]),
                f"{trial['log_loss']:.3f}",
            ]
            for number, trial in enumerate(trials, 1)
        ]
        found.append([[name, *best["values"], *["epochs"] * bool(best["epochs"]), "inner accuracy", "log loss"], *rows])
    return page(
        found,
        ["These scores chose the settings, so they overstate them. `tfasc train` on the search gives honest ones."],
    )
