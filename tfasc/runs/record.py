"""What a run was trained and tested on, and what its leading system answered.

>>> record = read(Path("runs/mine"))
>>> record.recordings[0].file, record.recordings[0].labels, record.classes[record.posteriors[0].argmax()]
('/data/park/0413.wav', ('park',), 'beach')
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfasc.errors import UserError
from tfasc.files import is_whole, read_json, sealed, write_json
from tfasc.findings import Finding, passing_note
from tfasc.recordings import Recording
from tfasc.runs import migration
from tfasc.runs.index import require
from tfasc.runs.names import CONFIG, RECORDINGS
from tfasc.runs.states import owner, record_folder

GROUP_ORIGINS, ANSWERS = "group_origins.json", "answers.npz"
# The columns of RECORDINGS, by the field of a recording that each holds.
COLUMNS = {
    **{name: name for name in ("file", "name", "start", "end", "seconds", "digest", "source", "device", "city")},
    "group_number": "group",
    "group": "given_group",
}


class Record(NamedTuple):
    """The arrays have a row for each of `recordings`, and a column for each of `classes`."""

    recordings: list[Recording]  # As `Corpus.described` gives them.
    classes: list[str]
    has_several_labels: bool
    window_seconds: float | None  # If the recordings are windows on events.
    system: str  # The deployed one. Without one, the most accurate.
    # From models that did not train on the recording's group: those of the folds that tested it, as their mean. On
    # the training side of a given split they are from its inner splits, and NaN where those have none.
    posteriors: np.ndarray
    answered: np.ndarray  # Whether the system gave each label. All false for a recording that no fold tested.

    @property
    def knows_its_audio(self) -> bool:
        """Otherwise it knows its recordings only by name, and neither their groups nor their posteriors."""
        return bool(self.recordings[0].digest)

    def save(self, folder: Path) -> None:
        columns = {column: [getattr(each, field) for each in self.recordings] for field, column in COLUMNS.items()}
        columns["labels"] = [recording.all_labels for recording in self.recordings]
        columns["channel"] = [recording.channel for recording in self.recordings]
        columns["folds"] = [recording.folds for recording in self.recordings]
        corpus = {
            "recordings": columns,
            "classes": self.classes,
            "has_several_labels": self.has_several_labels,
            "window_seconds": self.window_seconds,
        }
        arrays = {"system": np.array(self.system), "posteriors": self.posteriors, "answered": self.answered}
        with sealed(folder) as partial:
            # ASCII keeps a file name that is not valid Unicode.
            (partial / RECORDINGS).write_text(json.dumps(corpus), encoding="ascii")
            write_json(partial / GROUP_ORIGINS, [recording.group_origin for recording in self.recordings])
            np.savez_compressed(partial / ANSWERS, allow_pickle=False, **arrays)


def _recordings(folder: Path, columns: dict[str, list[Any]]) -> list[Recording]:
    fields = {field: columns[column] for field, column in COLUMNS.items()}
    fields["label"] = [labels[0] if labels else "" for labels in columns["labels"]]
    fields["labels"] = [tuple(labels) for labels in columns["labels"]]
    fields["folds"] = [tuple(folds) for folds in columns["folds"]]
    fields["channel"] = migration.channels(columns)
    fields["group_origin"] = migration.group_origins(folder / GROUP_ORIGINS, fields["group"])
    return [Recording(**dict(zip(fields, row))) for row in zip(*fields.values())]


def _folder(state: Path) -> Path | None:
    require(state)
    return record_folder(state)


def read(state: Path) -> Record:
    """From a run's folder, or from one in its `earlier`."""
    folder = _folder(state)
    if folder is None:
        raise UserError(
            f"{state} holds no record of its recordings: its training has not finished, or was by an earlier tfasc. "
            f"Train it again: tfasc train --config {state / CONFIG} --out {owner(state)}"
        )
    if not is_whole(folder):
        raise UserError(f"{folder} is damaged or missing. Run the same training again to repair it.")
    corpus = read_json(folder / RECORDINGS)
    corpus["recordings"] = _recordings(folder, corpus["recordings"])
    with np.load(folder / ANSWERS) as stored:
        return Record(
            **corpus, system=str(stored["system"]), posteriors=stored["posteriors"], answered=stored["answered"]
        )


def read_answers(state: Path) -> Record:
    """As `read`, but of a run with no record it gives what predictions.csv holds, and NaN for posteriors."""
    named = None if _folder(state) else migration.named(state)
    if named is None or named.has_several_labels:
        return read(state)
    answered = np.array(named.predicted)[:, None] == np.array(named.classes)
    return Record(
        recordings=named.recordings,
        classes=named.classes,
        has_several_labels=False,
        window_seconds=None,
        system=named.system,
        posteriors=np.full(answered.shape, np.nan),
        answered=answered,
    )


def read_recordings(state: Path, findings: list[Finding]) -> list[Recording]:
    """As many as can be known, if only by name."""
    try:
        return read(state).recordings
    except UserError:
        message = f"{state} has no whole record of its audio, so only files that have not moved are known again."
        findings.append(passing_note(message))
    try:
        return migration.named(state).recordings
    except UserError:
        return []
