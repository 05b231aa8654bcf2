"""What a run was trained and tested on, and what its leading system answered. Reading it needs no TensorFlow.

>>> tested = read(Path("runs/mine"))
>>> tested.recordings[0].file, tested.recordings[0].labels, tested.classes[tested.posteriors[0].argmax()]
('/data/park/0413.wav', ('park',), 'beach')
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc import runs
from tfasc.corpora import unrecorded
from tfasc.corpora.record import Entry, Record
from tfasc.errors import UserError
from tfasc.files import is_whole, sealed

ANSWERS = "answers.npz"


class Tested(NamedTuple):
    """The arrays have a row for each of `recordings`, and a column for each of `classes`."""

    record: Record
    system: str  # The deployed one. Without one, the most accurate.
    # From models that did not train on the recording's group: those of the folds that tested it, as their mean. On
    # the training side of a given split they are from its inner splits, and NaN where those have none.
    posteriors: np.ndarray
    answered: np.ndarray  # Whether the system gave each label. All false for a recording that no fold tested.

    @property
    def recordings(self) -> list[Entry]:
        return self.record.recordings

    @property
    def classes(self) -> list[str]:
        return self.record.classes

    def save(self, folder: Path) -> None:
        with sealed(folder) as partial:
            self.record.save(partial)
            arrays = {"system": np.array(self.system), "posteriors": self.posteriors, "answered": self.answered}
            np.savez_compressed(partial / ANSWERS, allow_pickle=False, **arrays)


def read(run: Path) -> Tested:
    """From a run's folder, or from one in its `earlier`."""
    folder = runs.record_folder(run)
    if folder is None:
        raise UserError(
            f"{run} holds no record of its recordings: its training has not finished, or was by an earlier tfasc. "
            f"Train it again: tfasc train --config {run / runs.CONFIG} --out {runs.owner(run)}"
        )
    if not is_whole(folder):
        raise UserError(f"{folder} is damaged or missing. Run the same training again to repair it.")
    with np.load(folder / ANSWERS) as stored:
        return Tested(Record.load(folder), str(stored["system"]), stored["posteriors"], stored["answered"])


def read_answers(run: Path) -> Tested:
    """As `read`, but of a run with no record it gives what predictions.csv holds, and NaN for posteriors."""
    if runs.record_folder(run) is None:
        record, system, predicted, _ = unrecorded.read(run)
        if not record.has_several_labels:
            answered = np.array(predicted)[:, None] == np.array(record.classes)
            return Tested(record, system, np.full(answered.shape, np.nan), answered)
    return read(run)
