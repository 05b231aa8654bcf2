"""Detections as the text that spreadsheets, Raven and Audacity open."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tfasc.detection.events import Detection
from tfasc.errors import printable
from tfasc.files import csv_text, inert
from tfasc.inference.timelines import Span

TRACK_ENDING, RAVEN_ENDING = ".labels.txt", ".Table.1.selections.txt"
RAVEN_HEADINGS = ("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)")


def detection_rows(detections: Iterable[Detection]) -> str:
    return csv_text(
        (row.file, f"{row.start:.3f}", f"{row.end:.3f}", row.label, f"{row.confidence:.4f}", row.time)
        for row in detections
    )


def audacity_track(spans: Iterable[Span | Detection]) -> str:
    return "".join(f"{span.start:.6f}\t{span.end:.6f}\t{printable(span.label)}\n" for span in spans)


def _raven_line(cells: Iterable[object]) -> str:
    """Raven reads no quotes. People also open its tables in spreadsheets, so no cell is a formula."""
    return "\t".join(str(inert(printable(cell))) for cell in cells) + "\n"


class RavenTable:
    """A selection table, a file at a time. Raven opens the files in it as one sound, so its times run on.

    One of `detections` has clock times, by which it is known for a detector's when it is read back.
    """

    def __init__(self, sample_rate: int, channel: int | None, of_detections: bool) -> None:
        self._view = ("Spectrogram 1", channel or 1)
        self._band = ("0.0", f"{sample_rate / 2:.1f}")
        self._of_detections = of_detections
        self._selections = 0
        self._seconds = 0.0

    def header(self) -> str:
        score, *clock = ("Confidence", "Time") if self._of_detections else ("Score",)
        return _raven_line([*RAVEN_HEADINGS, "Annotation", score, "Begin Path", "File Offset (s)", *clock])

    def rows(self, path: Path | str, seconds: float, spans: Sequence[Span] | Sequence[Detection]) -> str:
        lines = []
        for span in spans:
            self._selections += 1
            times = (f"{self._seconds + span.start:.6f}", f"{self._seconds + span.end:.6f}")
            answer = (span.label, f"{span.confidence:.4f}")
            source = (path, f"{span.start:.6f}")
            clock = [span.time or ""] if isinstance(span, Detection) else []
            lines.append(_raven_line([self._selections, *self._view, *times, *self._band, *answer, *source, *clock]))
        if spans:
            self._seconds += seconds
        return "".join(lines)
