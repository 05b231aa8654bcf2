"""The results table and its headline, as cells, Markdown and LaTeX."""

import re
from typing import Any

import numpy as np

from tfasc.errors import printable

Table = list[list[str]]  # The first row is the header.
Metrics = dict[str, Any]
MAX_FOLD_COLUMNS = 10
LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}"}
LATEX |= {">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"}


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def leader(metrics: Metrics) -> str:
    """The deployed system, which was named before any test. Without one, the most accurate."""
    return metrics["deploy"] or max(metrics["systems"], key=lambda name: metrics["systems"][name]["accuracy"])


def headline(metrics: Metrics) -> list[str]:
    """The answer, and then what a reader must know to trust it."""
    name, corpus = leader(metrics), metrics["corpus"]
    system = metrics["systems"][name]
    low, high = map(percent, system["interval"])
    figures = f"{percent(system['accuracy'])}% accuracy (95% interval {low} to {high})"
    if corpus["unbalanced"]:
        figures = (
            f"{percent(system['balanced_accuracy'])}% balanced accuracy, where the largest class is "
            f"{percent(corpus['majority_share'])}% of the corpus; {figures}"
        )
    role = "deployed" if metrics["deploy"] else "the highest row"
    lines = [
        f"{name} ({role}): {figures}.",
        f"{corpus['recordings']:,} recordings in {len(corpus['classes'])} classes, on {corpus['folds_note']}.",
    ]
    if metrics["optimistic"]:
        lines.append("These settings were tuned on this corpus, so its accuracy is optimistic.")
    return lines + metrics["licences"]


def results(metrics: Metrics) -> Table:
    """A row for each system. What was repeated over seeds is one row of means, with the spread of its accuracy."""
    folds, systems = metrics["corpus"]["folds"], metrics["systems"]
    row_of = {name: row for row, repeat in metrics["repeats"].items() for name in repeat["systems"]}
    rows: dict[str, list[dict[str, Any]]] = {}
    for name, system in systems.items():
        rows.setdefault(row_of.get(name, name), []).append(system)

    def column(key: str, text: Any = percent) -> list[str]:
        return [text(np.mean([s[key] for s in own], axis=0)) if key in own[0] else "" for own in rows.values()]

    spreads = [f" ± {percent(metrics['repeats'][row]['spread'])}" if row in metrics["repeats"] else "" for row in rows]
    columns = {"system": list(rows)}
    if metrics["corpus"]["unbalanced"]:
        columns["balanced"] = column("balanced_accuracy")
    for number, fold in enumerate(folds if 1 < len(folds) <= MAX_FOLD_COLUMNS else ()):
        columns[f"fold {fold}"] = column("folds", lambda values, number=number: percent(values[number]))
    columns["accuracy"] = [mean + spread for mean, spread in zip(column("accuracy"), spreads)]
    columns["95% interval"] = column("interval", lambda ends: "-".join(map(percent, ends)))
    for level in ("segment", "clip"):
        if any(cell not in ("", whole) for cell, whole in zip(column(f"{level}_accuracy"), column("accuracy"))):
            columns[f"{level}s"] = column(f"{level}_accuracy")
    columns["log loss"] = column("log_loss", "{:.2f}".format)
    if metrics["baseline"]:
        columns[f"p above {percent(metrics['baseline'])}"] = column("p_above_baseline", "{:.3f}".format)
    return [list(columns), *map(list, zip(*columns.values()))]


def conditions(system: Metrics) -> list[Table]:
    """Accuracy and log loss by device and by city, where the corpus names them."""
    return [
        [[kind, "recordings", "accuracy", "log loss"]]
        + [[name, str(s["count"]), percent(s["accuracy"]), f"{s['log_loss']:.2f}"] for name, s in scores.items()]
        for kind in ("device", "city")
        if (scores := system.get(f"by_{kind}"))
    ]


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", printable(text))


def markdown(table: Table) -> str:
    lines = [" | ".join(map(markdown_text, row)) for row in table]
    lines.insert(1, " | ".join(["---"] + ["---:"] * (len(table[0]) - 1)))
    return "".join(f"| {line} |\n" for line in lines)


def latex(table: Table) -> str:
    def text(cell: str) -> str:
        return "".join(f"\\{c}" if c in "&%$#_{}" else LATEX.get(c, c) for c in printable(cell))

    header, *rows = (" & ".join(map(text, row)) + r" \\" for row in table)
    begin = rf"\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}"
    return "\n".join([begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])
