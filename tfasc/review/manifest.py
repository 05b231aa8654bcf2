"""The source with every decision applied, as a manifest that trains as it is."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tfasc.corpora.readers.labelling import UNLABELLED
from tfasc.files import csv_text, fingerprint
from tfasc.findings import Finding, note, warning
from tfasc.recordings import Recording
from tfasc.review import additions, corrections, marks
from tfasc.review.items import DETECTION, SUSPECT, Decision, in_force
from tfasc.review.source import TEST, TRAIN, Original
from tfasc.scoring.decisions import JOINER

LINKS = "links"
FOUND_BY_A_DETECTOR = (
    "Some clips are checked detections, so they hold only sounds that a detector had found, and their audio may be "
    "among the unlabelled too. Expect less recall and more false alarms on new audio than training counts."
)
# A table's reader takes a backslash for a slash, trims cells and needs UTF-8.
UNLISTABLE = re.compile(r"[\\\r\ud800-\udfff]|\s$")


class Manifest(NamedTuple):
    text: str
    rows: int
    findings: list[Finding]
    unapplied: set[str]  # The ids of the decided items that it could not apply.


def _trainable(rows: list[Recording], source: Original, findings: list[Finding]) -> list[Recording]:
    """Folds that tfasc makes need two groups of each class. A new class waits for its second."""
    if source.folds or source.has_several_labels:
        return rows
    groups = defaultdict(set)
    for row in rows:
        groups[row.label].add(row.group or row.file)
    lone = sorted(name for name, of_class in groups.items() if len(of_class) == 1)
    for name in lone:
        message = (
            f"All of the class {name} is from one file or group, so it cannot be both trained and tested. "
            "It stays out of the manifest until you label it in another."
        )
        findings.append(note(message))
    if len(groups) - len(lone) < 2:
        message = "Fewer than two classes are left, so the manifest cannot be trained on."
        findings.append(note(message))
    return [row for row in rows if row.label not in lone]


def _listable(file: str, folder: Path) -> str:
    """A file whose name no table can hold is listed by a link to it."""
    if not UNLISTABLE.search(file.replace(os.sep, "/")):
        return file
    link = folder / LINKS / (fingerprint(file) + UNLISTABLE.sub("", Path(file).suffix))
    if not link.is_symlink():
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(file)
    return str(link)


def _part(row: Recording, source: Original) -> str:
    """Its side of the given split, or the given fold that tests it."""
    if len(source.folds) == 1:
        return TEST if row.folds else TRAIN
    return row.folds[0] if row.folds else ""


def _warning_cells(warnings: list[str], count: int) -> list[str]:
    """One in each of the first rows."""
    cells = warnings if len(warnings) <= count else [" ".join(warnings)]
    return [*cells, *[""] * count][:count]


def _text(rows: list[Recording], source: Original, warnings: list[str], folder: Path) -> str:
    # An empty group below a filled one would be refused, as what merged cells leave.
    rows = sorted(rows, key=lambda row: (bool(row.group), row.file, row.start))
    has_ranges = not all(row.is_whole_file for row in rows)
    columns = {
        "file": [_listable(row.file, folder) for row in rows],
        "labels" if source.has_several_labels else "label": [JOINER.join(row.all_labels) for row in rows],
        "group": [row.group or "" for row in rows],
        "split" if len(source.folds) == 1 else "fold": [_part(row, source) for row in rows],
        "start": [f"{row.start:.15g}" if not row.is_whole_file else "" for row in rows],
        "end": ["" if row.end is None else f"{row.end:.15g}" for row in rows],
        "between": [(source.between or UNLABELLED) if has_ranges else ""] * len(rows),
        "device": [row.device or "" for row in rows],
        "city": [row.city or "" for row in rows],
        "channel": [str(row.channel or "") for row in rows],
        "task": [source.task.value] * len(rows),
        "warning": _warning_cells(warnings, len(rows)),
    }
    filled = [[heading, *cells] for heading, cells in columns.items() if any(cells)]
    return csv_text(zip(*filled))


def build(source: Original, history: Sequence[Decision], folder: Path) -> Manifest:
    """`folder` is the review's. Clips and links are made there."""
    findings = list(source.findings)
    changes = [decision for decision in in_force(marks.with_edits(history, source)) if decision.changes_the_corpus]
    rows, outdated = corrections.apply(source, (each for each in changes if each.item.kind == SUSPECT), findings)
    added, left_out = additions.rows(source, (each for each in changes if each.item.kind != SUSPECT), folder, findings)
    if source.is_in_blocks and added:
        message = "With files added, training splits by file, and no longer into blocks of time."
        findings.append(note(message))
    elif source.is_in_blocks:
        rows = [row._replace(group="") for row in rows]
    rows = _trainable(rows + added, source, findings)
    warnings = [each for each in source.warnings if not (added and each in source.too_few_sources)]
    if added and any(each.item.kind == DETECTION for each in changes) and FOUND_BY_A_DETECTOR not in warnings:
        warnings.append(FOUND_BY_A_DETECTOR)
    return Manifest(
        text=_text(rows, source, warnings, folder),
        rows=len(rows),
        findings=[*findings, *map(warning, warnings)],
        unapplied={item.id for item in [*outdated, *left_out]},
    )
