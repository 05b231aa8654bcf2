"""What `tfasc compare` prints, and the line that training prints of the state that it replaced."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from tfasc.corpora.listing import examples
from tfasc.report import detectors, notebook, terminal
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


def _labels(names: list[str]) -> str:
    return ", ".join(names) or "nothing"


def _shortened(header: list[str], rows: Table) -> list[Table]:
    table = [header, *rows[:MAX_FILES]]
    if len(rows) > MAX_FILES:
        table.append([f"and {len(rows) - MAX_FILES:,} more, which --json lists", *[""] * (len(header) - 1)])
    return [table] if rows else []


def _files(title: str, files: list[dict[str, Any]], labels: dict[str, str]) -> list[Table]:
    """`labels` has the key of each column of labels, by its heading."""
    columns = {**labels, "A answers": "answer_a", "B answers": "answer_b"}
    rows = [[file["name"], *(_labels(file[key]) for key in columns.values())] for file in files]
    return _shortened([title, *columns], rows)


def _dropped(run_a: dict[str, Any]) -> list[Table]:
    fates = {False: "dropped", True: "not tested", None: "dropped or not tested"}
    rows = [[file["name"], _labels(file["labels"]), fates[file["is_in_other"]]] for file in run_a["recordings_alone"]]
    return _shortened(["only A tested", "label", "in B"], sorted(rows, key=lambda row: row[2]))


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
        moves = Counter(
            f"from {_labels(file['labels_a'])} to {_labels(file['labels_b'])}" for file in comparison["relabelled"]
        )
        commonest = examples([f"{count:,} {move}" for move, count in moves.most_common()])
        lines.append(f"Left out: {moves.total():,} recording(s) whose labels differ: {commonest}.")
        lines.append(f"With those, by the labels of B: {_change(comparison['by_labels_b'], measure)}.")
    lines += [*_cautions_of("A", a, measure), *_cautions_of("B", b, measure)]
    if not (a["has_record"] or b["has_record"]):
        lines.append("Neither run knows its groups, so the interval is over recordings, and may be too narrow.")
    if count := comparison["in_other_folds"]:
        lines.append(f"{count:,} recording(s) were tested in different folds, which alone changes some answers.")
    return lines


def _which(a: dict[str, Any], b: dict[str, Any]) -> str:
    return f"A is {a['system']} in {a['run']}, and B is {b['system']} in {b['run']}."


def _detector_classes(sides: dict[str, dict[str, Any]]) -> Table:
    """A cell is empty where a run lacks the class, or tested none of its events."""
    names = sorted({name for run in sides.values() for name in run["classes"]})
    per_hour = "{:.1f}".format

    def cells(run: dict[str, Any], key: str, text: Callable[[float], str]) -> list[str]:
        values = [run["classes"].get(name, {}).get(key) for name in names]
        return ["" if value is None else text(value) for value in values]

    columns = {"class": names}
    for letter, run in sides.items():
        columns[f"recall {letter}"] = cells(run, "recall", percent)
    for letter, run in sides.items():
        columns[f"alarms an hour {letter}"] = cells(run, "alarms_per_hour", per_hour)
    for letter, run in sides.items():
        if run["unlabelled_hours"]:
            columns[f"may be real {letter}"] = cells(run, "real_per_hour", per_hour)
    return [list(columns), *map(list, zip(*columns.values()))]


def _detector_sentence(letter: str, run: dict[str, Any]) -> str:
    alarms = f"{run['alarms_per_hour']:.1f} alarms an hour, in {detectors.duration(run['tested_hours'])} of audio"
    if run["recall"] is None:
        return f"A class of {letter} raises {alarms}."
    low, high = map(percent, run["interval"])
    return f"{letter} finds {percent(run['recall'])}% (95% interval {low} to {high}), and a class raises {alarms}."


def _detector_cautions(a: dict[str, Any], b: dict[str, Any]) -> list[str]:
    lines = []
    for letter, run, other in (("A", a, b), ("B", b, a)):
        if alone := sorted(run["classes"].keys() - other["classes"].keys()):
            lines.append(f"Only {letter} has the class(es) {examples(alone)}.")
    in_both = [name for name in a["classes"] if name in b["classes"]]
    if unlike := [name for name in in_both if a["classes"][name]["is_marked"] != b["classes"][name]["is_marked"]]:
        lines.append(f"For {examples(unlike)}, one recall is of marked events and the other of mixtures.")
    return [
        *lines,
        "Each run was tested on its own held-out audio, so there is no verdict. To judge, score both on the same "
        "marked recordings with tfasc evaluate.",
    ]


def _page_of_detectors(a: dict[str, Any], b: dict[str, Any]) -> notebook.Page:
    lines = [_which(a, b), _detector_sentence("A", a), _detector_sentence("B", b), *_detector_cautions(a, b)]
    return terminal.page([_detector_classes({"A": a, "B": b})], lines)


def page(comparison: Comparison) -> notebook.Page:
    a, b = comparison["a"], comparison["b"]
    if comparison["measure"] == "recall":
        return _page_of_detectors(a, b)
    newly_wrong, newly_right = comparison["newly_wrong"], comparison["newly_right"]
    lines = [
        _which(a, b),
        f"From A to B: {_change(comparison, comparison['measure'])}.",
        f"On the {comparison['recordings']:,} recordings in {comparison['groups']:,} groups that both tested, "
        f"{len(newly_right):,} are newly right and {len(newly_wrong):,} newly wrong.",
        *_cautions(comparison),
    ]
    page_tables = [
        *_classes(comparison),
        *_files("newly wrong", newly_wrong, {"label": "labels_b"}),
        *_files("newly right", newly_right, {"label": "labels_b"}),
        *_files("relabelled", comparison["relabelled"], {"from": "labels_a", "to": "labels_b"}),
        *_dropped(a),
    ]
    return terminal.page(page_tables, lines)
