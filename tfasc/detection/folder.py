"""The folder that `tfasc detect` writes, and its record of which model heard which audio."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from tfasc import runs
from tfasc.detection import choosing, events, steps
from tfasc.detection.events import Detection
from tfasc.errors import UserError
from tfasc.files import Place, write_json
from tfasc.scoring.decisions import Decisions

FORMAT = 1
RECORD = "detections.json"
TABLE, FILES, RAVEN, REPORT = "detections.csv", "files.csv", "detections.selections.txt", "report.html"
STEPS, CLIPS, TRACKS, EDITED = ".steps", "clips", "tracks", "edited"


class HeardFile(NamedTuple):
    file: str  # Below the folder of audio.
    seconds: float
    time: datetime | None  # Of its start.
    steps: str  # Where its steps are kept.


class DetectionFolder(NamedTuple):
    """What `open_folder` gives."""

    path: Path
    audio: Path  # The absolute folder below which each `file` lies.
    model: str  # The absolute path of its file or its SavedModel. Empty for one on a server.
    fingerprint: str  # What `steps.model_fingerprint` gives for that model.
    classes: list[str]  # All of the model's.
    decisions: Decisions | None
    channel: int | None  # The one that was heard. None for all, mixed.
    thresholds: dict[str, float]  # Of the classes in the table.
    files: list[HeardFile]  # Without those that could not be heard.

    def detections_in(self, heard: HeardFile, thresholds: dict[str, float]) -> list[Detection]:
        kept = self.path / STEPS / heard.steps
        try:
            spans = events.spans(steps.read(kept, len(self.classes)), self.classes, self.decisions, thresholds)
        except steps.DAMAGE:
            raise UserError(f"The steps of {heard.file} in {self.path} are lost. Run tfasc detect again.") from None
        return [events.detection(heard.file, span, heard.time) for span in spans]

    def detections(self, threshold: choosing.Threshold = None, classes: choosing.Classes = None) -> Iterator[Detection]:
        """The rows of detections.csv, or those that another threshold or other classes give. No audio is read.

        >>> doubtful = list(open_folder("found").detections(threshold=0.05))
        """
        wanted = list(self.thresholds) if classes is None else classes
        given = self.thresholds if threshold is None else threshold
        thresholds = choosing.thresholds(self.classes, self.decisions, wanted, given)
        return (detection for heard in self.files for detection in self.detections_in(heard, thresholds))

    def save(self) -> None:
        record: dict[str, Any] = {"format": FORMAT, **self._asdict()}
        del record["path"]
        record["audio"] = str(self.audio)
        record["decisions"] = self.decisions and self.decisions._asdict()
        record["files"] = [{**heard._asdict(), "time": heard.time and heard.time.isoformat()} for heard in self.files]
        write_json(self.path / RECORD, record)


def open_folder(path: Place) -> DetectionFolder:
    """Open the --out folder of `tfasc detect`.

    >>> found = open_folder("found")
    >>> [found.audio / detection.file for detection in found.detections()]
    """
    path = Path(path).expanduser()
    if not (path / RECORD).is_file():
        raise UserError(f"{path} has no {RECORD}. Give the --out folder of a `tfasc detect` that has finished.")
    record = runs.read_versioned(path / RECORD, FORMAT)
    return DetectionFolder(
        path=path,
        audio=Path(record["audio"]),
        model=record["model"],
        fingerprint=record["fingerprint"],
        classes=record["classes"],
        decisions=record["decisions"] and Decisions(**record["decisions"]),
        channel=record["channel"],
        thresholds=record["thresholds"],
        files=[
            HeardFile(**{**heard, "time": heard["time"] and datetime.fromisoformat(heard["time"])})
            for heard in record["files"]
        ],
    )
