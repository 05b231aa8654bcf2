"""Bringing an old run up to date as it is opened. That happens in memory, and its folder stays as it is.

The first release kept no record of its recordings, and told of its folds only in a sentence. Up to 0.2.0, a run named
its plugins only in the heading of its config, and did not say where its groups came from. Nor did it name its task,
and it kept its findings as `caveats` and as the `notes` of its corpus. Its config did not say how the corpus was read,
which those notes do.
"""

import csv
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from tfasc.errors import UserError
from tfasc.files import read_json
from tfasc.findings import as_dicts, note, warning
from tfasc.recordings import FORMULA_GUARD, GIVEN, UNRECORDED, Recording, TaskKind
from tfasc.runs.names import CONFIG, METRICS, PREDICTIONS, RECORDINGS, REVIEW

UNREADABLE = (OSError, ValueError, KeyError, TypeError, csv.Error, yaml.YAMLError)
# What marks the old notes that are warnings today.
OF_THE_FIGURES = re.compile("accuracy is inflated|inflate the accuracy|count as mistakes|[Tt]he published folds")
BETWEEN = re.compile(r"what lies between the ranges is (background|unlabelled)")
RENAMED = re.compile(r"these columns are read: (.+)\.$", re.MULTILINE)
HEADING_AND_ROLE = re.compile(r"(.+?) as the (\w+)(?:, |$)")


class KnownByName(NamedTuple):
    """What the results of a run tell of its tested recordings: their names, and neither their audio nor groups."""

    recordings: list[Recording]  # Each in a group of its own, and with an empty digest.
    classes: list[str]
    has_several_labels: bool
    system: str
    predicted: list[str]  # For each recording, by the first fold that tested it.


def _dealing(state: Path) -> dict[str, Any] | None:
    """None unless tfasc made the folds."""
    try:
        corpus = read_json(state / METRICS)["corpus"]
        made = re.match(r"(\d+) stratified folds from seed (\d+)", corpus["folds_note"])
        names = corpus["folds"]
    except UNREADABLE:
        return None
    return {"folds": int(made[1]), "seed": int(made[2]), "names": names, "is_given": False} if made else None


def _plugins(state: Path) -> list[str]:
    try:
        heading = (state / CONFIG).read_text(encoding="utf-8").partition("\n")[0]
    except UNREADABLE:
        return []
    return heading.split(" --plugin ")[1:]


def _task(state: Path) -> str | None:
    try:
        corpus = read_json(state / METRICS)["corpus"]
    except UNREADABLE:
        return None
    if corpus.get("window_seconds"):
        return TaskKind.EVENTS.value
    return (TaskKind.MULTI_LABEL if corpus.get("multi_label") else TaskKind.SINGLE_LABEL).value


def _findings(deployed: dict[str, Any]) -> list[dict[str, str]]:
    notes = deployed["corpus"].get("notes", ())
    findings = [warning(message) if OF_THE_FIGURES.search(message) else note(message) for message in notes]
    return as_dicts([*findings, *map(warning, deployed.get("caveats", ()))])


def index(state: Path, stored: dict[str, Any]) -> dict[str, Any]:
    """The stored index, with the entries that it lacks. One whose training has not finished lacks most."""
    absent: dict[str, Any] = dict.fromkeys(["key", "deployed", "record", "keep_folds", "written"])
    complete = {**absent, "earlier": [], "publishing": False, **stored}
    if "dealing" not in stored:
        complete["dealing"] = _dealing(state)
    if "plugins" not in stored:
        complete["plugins"] = _plugins(state)
    if "task" not in stored:
        complete["task"] = _task(state)
    if complete["deployed"] and "findings" not in complete["deployed"]:
        complete["deployed"] = {**complete["deployed"], "findings": _findings(complete["deployed"])}
    return complete


def _columns(corpus: dict[str, Any], record: Path | None, is_one_table: bool) -> dict[str, str | None]:
    """The setting that leaves today's readers no question, and no column to use that was not used then."""
    notes = "\n".join(corpus.get("notes", ()))
    listed = read_json(record / RECORDINGS)["recordings"] if record and (record / RECORDINGS).is_file() else {}
    is_table = corpus["layout"] == "manifest"
    columns: dict[str, str | None] = {"channel": None}
    if not is_table or (listed and not any(listed["given_group"])):
        columns["group"] = None
    if not is_one_table:  # The setting holds for a test corpus too, which may have other columns.
        return columns if is_table else {"channel": None}
    if corpus["layout"] == "one folder per class" or "has no label column" in notes:
        columns["label"] = "folder"
    if is_table and BETWEEN.search(notes) and any(listed.get("start", ())):
        columns["start"] = "start"  # Named, it is never taken for a time of day.
    if renamed := RENAMED.search(notes):
        columns |= {role: heading for heading, role in HEADING_AND_ROLE.findall(renamed[1]) if role != "between"}
    return columns


def _reading(state: Path, record: Path | None, settings: dict[str, Any]) -> dict[str, Any]:
    metrics = read_json(state / METRICS)
    corpus = metrics["corpus"]
    place = Path(settings["corpus"]).resolve()
    is_edited = corpus["name"] not in (place.name, place.parent.name)
    if "task" in metrics or is_edited or corpus["name"] == REVIEW:  # A review's manifest tells its own reading.
        return {}
    columns = _columns(corpus, record, is_one_table=not settings.get("test_corpus"))
    noted = BETWEEN.search("\n".join(corpus.get("notes", ())))
    between = noted[1] if noted else None
    if between and settings.get("between") not in (None, between):  # Another `between` may mean another task.
        return {"columns": columns}
    return {"task": _task(state), "between": between, "columns": columns}


def reading(state: Path, record: Path | None, settings: dict[str, Any]) -> dict[str, Any] | None:
    """The settings that read a corpus as this state of a run did, if its config lacks them.

    None if the state was trained on another corpus than that of `settings`.
    """
    try:
        trained_on = yaml.safe_load((state / CONFIG).read_bytes())["corpus"]
        if Path(trained_on).resolve() != Path(settings["corpus"]).expanduser().resolve():
            return None
        return _reading(state, record, settings)
    except UNREADABLE:
        return None


def group_origins(path: Path, given_groups: list[str | None]) -> list[str]:
    """Those in a record's file of them, or else what its given groups tell."""
    if path.exists():
        return read_json(path)
    return [GIVEN if group else UNRECORDED for group in given_groups]


def channels(columns: dict[str, list[Any]]) -> list[int | None]:
    """Those in a record's columns. Up to 0.2.0, all channels were mixed."""
    return columns.get("channel", [None] * len(columns["file"]))


def _rows_by_name(state: Path, system: str) -> dict[str, list[dict[str, str]]]:
    by_name = defaultdict(list)
    with (state / PREDICTIONS).open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["system"] == system:
                cells = {key: FORMULA_GUARD.sub("", row[key]) for key in ("file", "fold", "label", "predicted")}
                by_name[cells["file"]].append(cells)
    if not by_name:
        raise ValueError(f"no row is of {system}")
    return by_name


def _named(state: Path) -> KnownByName:
    metrics = read_json(state / METRICS)
    accuracies = {name: scores.get("accuracy", 0) for name, scores in metrics["systems"].items()}
    system = metrics["deploy"] or max(accuracies, key=accuracies.__getitem__)
    corpus = Path(yaml.safe_load((state / CONFIG).read_bytes())["corpus"])
    root = corpus.parent if corpus.is_file() else corpus
    by_name = _rows_by_name(state, system)
    recordings = [
        Recording(
            file=str(root / name),
            label=rows[0]["label"],
            group_origin=UNRECORDED,
            name=name,
            group_number=number,
            folds=tuple(row["fold"] for row in rows),
        )
        for number, (name, rows) in enumerate(by_name.items())
    ]
    return KnownByName(
        recordings=recordings,
        classes=metrics["corpus"]["classes"],
        has_several_labels=metrics["corpus"].get("multi_label", False),
        system=system,
        predicted=[rows[0]["predicted"] for rows in by_name.values()],
    )


def named(state: Path) -> KnownByName:
    """In place of a record."""
    try:
        return _named(state)
    except UNREADABLE:
        raise UserError(
            f"{state} has no results that can be read: its training has not finished, or {PREDICTIONS}, "
            f"{METRICS} or {CONFIG} was changed. Train it again."
        ) from None
