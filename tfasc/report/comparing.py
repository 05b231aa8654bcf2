"""What `tfasc compare` prints, and the line that training prints of the state that it replaced."""

from typing import Any

from tfasc.corpora.listing import examples
from tfasc.report import notebook, terminal
from tfasc.report.tables import Table, percent, points

Comparison = dict[str, Any]
MAX_FILES = 15
VERDICTS = {
    "better": "better",
    "worse": "worse",
    "unclear": "no clear difference",
    "same": "the same answers",
}


def _change(figures: Comparison, measure: str) -> str:
    scores = f"{measure} {percent(figures['score_a'])}% to {percent(figures['score_b'])}%"
    verdict = VERDICTS[figures["verdict"]]
    if figures["verdict"] == "same":
        return f"{scores}, {verdict}"
    low, high = map(points, figures["interval"])
    return f"{scores}, {points(figures['difference'])} points (95% interval {low} to {high}): {verdict}"


def one_line(comparison: Comparison) -> str:
    cautions = []
    if comparison["relabelled"]:
        cautions.append(f"{len(comparison['relabelled']):,} relabelled are left out")
    if comparison["in_other_folds"]:
        cautions.append(f"{comparison['in_other_folds']:,} changed fold")
    if comparison["a"]["classes_alone"] or comparison["b"]["classes_alone"]:
        cautions.append("the classes differ")
    if comparison["a"]["optimistic"] or comparison["b"]["optimistic"]:
        cautions.append("tuned settings are optimistic")
    aside = f" ({'; '.join(cautions)})" if cautions else ""
    change = _change(comparison, comparison["measure"])
    return f"Since the last training, on the {comparison['recordings']:,} recordings that both tested{aside}: {change}."


def _classes(comparison: Comparison) -> list[Table]:
    measure = "recall" if comparison["measure"] == "accuracy" else "F1"
    header = ["class that moved", "recordings", f"{measure} A", f"{measure} B", "change", "newly right", "newly wrong"]
    rows = [
        [
            name,
            str(moved["count"]),
            percent(moved["score_a"]),
            percent(moved["score_b"]),
            points(moved["score_b"] - moved["score_a"]),
            str(moved["newly_right"]),
            str(moved["newly_wrong"]),
        ]
        for name, moved in comparison["classes"].items()
    ]
    return [[header, *rows]] if rows else []


def _files(title: str, files: list[dict[str, Any]]) -> list[Table]:
    table = [[title, "label", "A answers", "B answers"]]
    for file in files[:MAX_FILES]:
        cells = [", ".join(file[key]) or "nothing" for key in ("labels_b", "answer_a", "answer_b")]
        table.append([file["name"], *cells])
    if len(files) > MAX_FILES:
        table.append([f"and {len(files) - MAX_FILES:,} more, which --json lists", "", "", ""])
    return [table] if files else []


def _cautions_of(letter: str, run: dict[str, Any], measure: str) -> list[str]:
    lines = []
    if run["tested_alone"]:
        lines.append(f"Left out: {run['tested_alone']:,} recording(s) that only {letter} tested.")
    if run["classes_alone"]:
        effect = "An answer of such a class counts as a mistake" if measure == "accuracy" else "Those are left out"
        lines.append(f"Only {letter} has the class(es) {examples(run['classes_alone'])}. {effect}.")
    if run["optimistic"]:
        lines.append(f"The settings of {letter} were tuned on this corpus, so its figure is optimistic.")
    if not run["is_deployed"]:
        lines.append(f"{letter} deploys no system, so its highest row is taken, which favours it.")
    if not run["has_record"]:
        lines.append(f"{letter} has no record of its audio, so recordings are paired by their names.")
    return lines


def _cautions(comparison: Comparison) -> list[str]:
    a, b, measure = comparison["a"], comparison["b"], comparison["measure"]
    lines = []
    if comparison["relabelled"]:
        names = [file["name"] for file in comparison["relabelled"]]
        lines.append(f"Left out: {len(names):,} recording(s) whose labels differ: {examples(names)}.")
        lines.append(f"With those, by the labels of B: {_change(comparison['by_labels_b'], measure)}.")
    lines += [*_cautions_of("A", a, measure), *_cautions_of("B", b, measure)]
    if not (a["has_record"] or b["has_record"]):
        lines.append("Neither run knows its groups, so the interval is over recordings, and may be too narrow.")
    if count := comparison["in_other_folds"]:
        lines.append(f"{count:,} recording(s) were tested in different folds, which alone changes some answers.")
    return lines


def page(comparison: Comparison) -> notebook.Page:
    newly_wrong, newly_right = comparison["newly_wrong"], comparison["newly_right"]
    a, b = comparison["a"], comparison["b"]
    lines = [
        f"A is {a['system']} in {a['run']}, and B is {b['system']} in {b['run']}.",
        f"From A to B: {_change(comparison, comparison['measure'])}.",
        f"On the {comparison['recordings']:,} recordings in {comparison['groups']:,} groups that both tested, "
        f"{len(newly_right):,} are newly right and {len(newly_wrong):,} newly wrong.",
        *_cautions(comparison),
    ]
    page_tables = [*_classes(comparison), *_files("newly wrong", newly_wrong), *_files("newly right", newly_right)]
    return terminal.page(page_tables, lines)
