"""The results table and its headline, as cells, Markdown and LaTeX."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfasc.errors import printable
from tfasc.findings import Severity, from_dicts, messages
from tfasc.scoring.metrics import ATTRIBUTES, main_figure

Table = list[list[str]]  # The first row is the header.
Metrics = dict[str, Any]
RATES = ("precision", "recall", "f1")
MAX_FOLD_COLUMNS = 10
SIZE_HEADINGS = {"parameters": "parameters", "bytes": "bytes", "macs_per_second": "MACs a second"}
SIZES_NOTE = (
    "Parameters, bytes (in float32) and multiply-accumulates (MACs) for a second of audio are the classifiers' alone. "
    "They leave out the features, and so any pretrained network. MACs that were not counted are blank."
)
LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}"}
LATEX |= {">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"}


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def points(difference: float) -> str:
    """In percentage points, with its sign."""
    return f"{100 * difference:+z.1f}"


def measure(system: Metrics) -> str:
    """What its main figure is called."""
    return "accuracy" if "accuracy" in system else "F1"


def leader(metrics: Metrics) -> str:
    """The deployed system, which was named before any test. Without one, the most accurate."""
    return metrics["deploy"] or max(metrics["systems"], key=lambda name: main_figure(metrics["systems"][name]))


def interval_caveat(system: Metrics) -> list[str]:
    if not system["interval_widened"]:
        return []
    return [
        f"The interval is widened, as only {system['interval_groups']:,} groups were tested: it claims no more than "
        "a perfect score on that many would prove."
    ]


def unknown_sentence(system: Metrics) -> list[str]:
    if "unknown_share" not in system:
        return []
    return [
        f"{percent(system['unknown_share'])}% of the tested recordings are called unknown. Counting those as mistakes, "
        f"the accuracy is {percent(system['accuracy_with_unknown'])}%."
    ]


def in_the_field(metrics: Metrics) -> list[str]:
    """How the leading system fares on other recorders, and how often it says that it does not know."""
    system = metrics["systems"][leader(metrics)]
    sentences = []
    figures = [f"{percent(main_figure(scores))}% ({heading})" for heading, scores in system["conditions"].items()]
    if figures:
        sentences.append(f"As other recorders would hear it, the {measure(system)} is {', '.join(figures)}.")
    if metrics["recorder"] != "any":
        sentences.append("It is trained for this corpus's recorder and level alone. For others, set recorder=any.")
    return sentences + unknown_sentence(system)


def tested_on(metrics: Metrics) -> str:
    system = metrics["systems"][leader(metrics)]
    altered = ", as they are and altered by computer" if system["conditions"] else ""
    return (
        f"It was tested on recordings of this corpus{altered}. It was not tested on recordings from "
        "elsewhere, or on sounds outside its classes: tfasc evaluate does both."
    )


def warnings(holder: Metrics) -> list[str]:
    """Of a run's metrics, an evaluation or a deployed model: the findings that bear on its figures."""
    return [f"Warning: {message}" for message in messages(from_dicts(holder["findings"]), Severity.WARNING)]


def headline(metrics: Metrics) -> list[str]:
    """The answer, and then what a reader must know to trust it."""
    name, corpus = leader(metrics), metrics["corpus"]
    system = metrics["systems"][name]
    low, high = map(percent, system["interval"])
    figures = f"{percent(main_figure(system))}% {measure(system)} (95% interval {low} to {high})"
    counted = f"{corpus['recordings']:,} recordings in {len(corpus['classes'])} classes"
    if corpus["multi_label"]:
        figures = f"{percent(system['mean_average_precision'])}% mean average precision, and {figures}"
        counted = f"Multi-label: {corpus['recordings']:,} recordings, each with any of {len(corpus['classes'])} classes"
    if corpus["unbalanced"]:
        figures = (
            f"{percent(system['balanced_accuracy'])}% balanced accuracy, where the largest class is "
            f"{percent(corpus['majority_share'])}% of the corpus; {figures}"
        )
    role = "deployed" if metrics["deploy"] else "the highest row"
    lines = [
        f"{name} ({role}): {figures}.",
        f"{counted}, on {corpus['folds_note']}.",
    ]
    if metrics["optimistic"]:
        lines.append("These settings were tuned on this corpus, so its accuracy is optimistic.")
    return [*lines, *warnings(metrics), *in_the_field(metrics), *interval_caveat(system), *metrics["licences"]]


def _rows(metrics: Metrics) -> dict[str, list[Metrics]]:
    """The systems in each row. What was repeated over seeds shares one."""
    row_of = {name: row for row, repeat in metrics["repeats"].items() for name in repeat["systems"]}
    rows = defaultdict(list)
    for name, system in metrics["systems"].items():
        rows[row_of.get(name, name)].append(system)
    return rows


def results(metrics: Metrics) -> Table:
    """A row for each system. What was repeated over seeds is one row of means, with the spread of its accuracy."""
    rows = _rows(metrics)
    folds = metrics["corpus"]["folds"]

    def column(key: str, text: Callable[[Any], str] = percent) -> list[str]:
        cells = []
        for systems in rows.values():
            values = [system[key] for system in systems if key in system]
            cells.append(text(np.mean(values, axis=0)) if values else "")
        return cells

    columns = {"system": list(rows)}
    if metrics["corpus"]["unbalanced"]:
        columns["balanced"] = column("balanced_accuracy")
    if 1 < len(folds) <= MAX_FOLD_COLUMNS:
        for number, fold in enumerate(folds):
            columns[f"fold {fold}"] = column("folds", lambda by_fold: percent(by_fold[number]))  # noqa: B023
    is_multi_label = metrics["corpus"]["multi_label"]
    accuracies = column("f1" if is_multi_label else "accuracy")
    columns["F1" if is_multi_label else "accuracy"] = [
        f"{accuracy} ± {percent(metrics['repeats'][row]['spread'])}" if row in metrics["repeats"] else accuracy
        for row, accuracy in zip(rows, accuracies)
    ]
    columns["95% interval"] = column("interval", lambda ends: "-".join(map(percent, ends)))
    if is_multi_label:
        columns["mAP"] = column("mean_average_precision")
    for level in ("segment", "clip"):
        cells = column(f"{level}_accuracy")
        if any(cell not in ("", accuracy) for cell, accuracy in zip(cells, accuracies)):
            columns[f"{level}s"] = cells
    columns["log loss"] = column("log_loss", "{:.2f}".format)
    for heading in metrics["systems"][leader(metrics)]["conditions"]:
        by_row = [[main_figure(system["conditions"][heading]) for system in systems] for systems in rows.values()]
        columns[f"{heading}/" if heading in columns else heading] = [
            percent(float(np.mean(values))) for values in by_row
        ]
    if "unknown_share" in metrics["systems"][leader(metrics)]:
        columns["called unknown"] = column("unknown_share")
    if metrics["baseline"]:
        columns[f"p above {percent(metrics['baseline'])}"] = column("p_above_baseline", "{:.3f}".format)
    return [list(columns), *map(list, zip(*columns.values()))]


def with_sizes(metrics: Metrics) -> Table:
    """`results`, and then what each system takes to store and to run."""
    header, *rows = results(metrics)
    table = [[*header, *SIZE_HEADINGS.values()]]
    for row, systems in zip(rows, _rows(metrics).values()):
        counts = [systems[0]["size"][key] for key in SIZE_HEADINGS]
        table.append([*row, *("" if count is None else f"{count:,}" for count in counts)])
    return table


def by_condition(system: Metrics) -> list[Table]:
    """One table, or none if the system was tested under no condition."""
    if not system["conditions"]:
        return []
    has_unknown = "unknown_share" in system
    header = ["condition", measure(system), "95% interval", "calibration error"]
    table = [[*header, "called unknown"] if has_unknown else header]
    for heading, scores in [("as recorded", system), *system["conditions"].items()]:
        interval = "-".join(map(percent, scores["interval"]))
        row = [heading, percent(main_figure(scores)), interval, f"{scores['calibration_error']:.3f}"]
        table.append([*row, percent(scores["unknown_share"])] if has_unknown else row)
    return [table]


def by_class(scores: Metrics) -> list[Table]:
    """With several labels, one table of each class's figures."""
    if "f1" not in scores:
        return []
    table = [["class", "count", "average precision", "precision", "recall", "F1"]]
    for name, figures in scores["by_class"].items():
        average = percent(figures["average_precision"]) if figures["count"] else ""
        table.append([name, str(figures["count"]), average, *(percent(figures[key]) for key in RATES)])
    return [table]


def by_attribute(system: Metrics) -> list[Table]:
    """Accuracy and log loss by device and by city, where the corpus names them."""
    tables = []
    for attribute in ATTRIBUTES:
        rows = [
            [value, str(scores["count"]), percent(scores["accuracy"]), f"{scores['log_loss']:.2f}"]
            for value, scores in system.get(f"by_{attribute}", {}).items()
        ]
        if rows:
            tables.append([[attribute, "recordings", "accuracy", "log loss"], *rows])
    return tables


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", printable(text))


def markdown(table: Table, notes: Sequence[str] = ()) -> str:
    rows = [" | ".join(map(markdown_text, row)) for row in table]
    rows.insert(1, " | ".join(["---"] + ["---:"] * (len(table[0]) - 1)))
    lines = [f"| {row} |\n" for row in rows]
    paragraphs = [f"\n{markdown_text(note)}\n" for note in notes]
    return "".join(lines + paragraphs)


def _latex_text(cell: str) -> str:
    return "".join(f"\\{letter}" if letter in "&%$#_{}" else LATEX.get(letter, letter) for letter in printable(cell))


def latex(table: Table, notes: Sequence[str] = ()) -> str:
    """The notes are comments, for the caption."""
    header, *rows = (" & ".join(map(_latex_text, row)) + r" \\" for row in table)
    begin = rf"\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}"
    comments = [f"% {printable(note)}" for note in notes]
    return "\n".join([begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", *comments, ""])
