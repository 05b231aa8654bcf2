"""What predictions.csv and metrics.json tell of a run that has no record: names, and neither audio nor groups."""

import csv
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from tfasc import runs
from tfasc.config import loading
from tfasc.corpora.folds.splits import Dealing
from tfasc.corpora.readers.manifest import FORMULA_GUARD
from tfasc.corpora.record import Entry, Record
from tfasc.errors import UserError
from tfasc.files import read_json


class Unrecorded(NamedTuple):
    record: Record  # Of the tested recordings, each in a group of its own and with an empty digest.
    system: str
    predicted: list[str]  # For each of them, by the first fold that tested it.
    dealing: Dealing | None  # None unless tfasc made the folds.


def _as_it_was(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return FORMULA_GUARD.sub("", cell)


def _rows_by_name(run: Path, system: str) -> dict[str, list[dict[str, str]]]:
    by_name = defaultdict(list)
    with (run / runs.PREDICTIONS).open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["system"] == system:
                cells = {column: _as_it_was(row[column]) for column in ("fold", "label", "predicted")}
                by_name[_as_it_was(row["file"])].append(cells)
    return by_name


def _dealing(folds_note: str, names: list[str]) -> Dealing | None:
    made = re.match(r"(\d+) stratified folds from seed (\d+)", folds_note)
    return Dealing(folds=int(made[1]), seed=int(made[2]), names=names, is_given=False) if made else None


def _read(run: Path) -> Unrecorded:
    metrics = read_json(run / runs.METRICS)
    corpus = metrics["corpus"]
    accuracies = {name: scores.get("accuracy", 0) for name, scores in metrics["systems"].items()}
    system = metrics["deploy"] or max(accuracies, key=accuracies.__getitem__)
    place = Path(loading.read_tree(run / runs.CONFIG)["corpus"])
    root = place.parent if place.is_file() else place
    by_name = _rows_by_name(run, system)
    recordings = [
        Entry(
            file=str(root / name),
            name=name,
            start=0.0,
            end=None,
            seconds=0.0,
            labels=(rows[0]["label"],),
            group=number,
            folds=tuple(row["fold"] for row in rows),
            digest="",
        )
        for number, (name, rows) in enumerate(by_name.items())
    ]
    if not recordings:
        raise ValueError(f"no row is of {system}")
    return Unrecorded(
        record=Record(recordings, corpus["classes"], corpus.get("multi_label", False), window_seconds=None),
        system=system,
        predicted=[rows[0]["predicted"] for rows in by_name.values()],
        dealing=_dealing(corpus["folds_note"], corpus["folds"]),
    )


def read(run: Path) -> Unrecorded:
    try:
        return _read(run)
    except (OSError, ValueError, KeyError, TypeError, csv.Error, UserError):
        raise UserError(
            f"{run} has no results that can be read: its training has not finished, or {runs.PREDICTIONS}, "
            f"{runs.METRICS} or {runs.CONFIG} was changed. Train it again."
        ) from None
