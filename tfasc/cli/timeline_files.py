"""Timelines as text, as the files that Audacity and Raven open, and as a picture."""

import itertools
import json
from pathlib import Path

from tfasc.errors import printable
from tfasc.files import csv_text
from tfasc.inference.timelines import Span, Steps

ENDINGS = (".labels.txt", ".Table.1.selections.txt", ".png")
RAVEN_HEADER = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\tScore\n"
)


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def spans_text(file: str, spans: list[Span], form: str, is_first: bool) -> str:
    if form == "json":
        timeline = [{**span._asdict(), "known": span.known} for span in spans]
        return json.dumps({"file": file, "timeline": timeline}) + "\n"
    if form == "csv":
        header = [("file", "start", "end", "label", "confidence")] if is_first else []
        rows = [(file, f"{span.start:.3f}", f"{span.end:.3f}", span.label, f"{span.confidence:.6f}") for span in spans]
        return csv_text([*header, *rows])
    lines = [f"{_clock(s.start)}  {_clock(s.end)}  {s.confidence:10.0%}  {printable(s.label)}" for s in spans]
    return "\n".join([printable(file), "start      end        confidence  label", *lines, ""])


def steps_text(file: str, steps: Steps, classes: list[str], form: str, is_first: bool) -> str:
    """As JSON, or else as CSV."""
    by_step = list(zip(itertools.pairwise(steps.edges.tolist()), steps.probabilities.tolist()))
    if form == "json":
        entries = [
            {"start": start, "end": end, "probabilities": dict(zip(classes, row))} for (start, end), row in by_step
        ]
        return json.dumps({"file": file, "steps": entries}) + "\n"
    header = [("file", "start", "end", *classes)] if is_first else []
    rows = [(file, f"{start:.3f}", f"{end:.3f}", *(f"{value:.6f}" for value in row)) for (start, end), row in by_step]
    return csv_text([*header, *rows])


def _free_paths(file: str, folder: Path) -> list[Path]:
    """People edit label tracks, so an existing file is never replaced."""
    number = 1
    while True:
        stem = Path(file).stem if number == 1 else f"{Path(file).stem}-{number}"
        paths = [folder / f"{stem}{ending}" for ending in ENDINGS]
        if not any(path.exists() for path in paths):
            return paths
        number += 1


def write(file: str, spans: list[Span], seconds: float, rate: int, folder: Path) -> list[Path]:
    """An Audacity label track, a Raven selection table and a picture."""
    from tfasc.report import plots

    folder.mkdir(parents=True, exist_ok=True)
    track, table, picture = paths = _free_paths(file, folder)
    labels = [f"{span.start:.6f}\t{span.end:.6f}\t{printable(span.label)}\n" for span in spans]
    track.write_text("".join(labels), encoding="utf-8")
    selections = [
        f"{number}\tSpectrogram 1\t1\t{span.start:.6f}\t{span.end:.6f}\t0.0\t{rate / 2:.1f}\t"
        f"{printable(span.label)}\t{span.confidence:.4f}\n"
        for number, span in enumerate(spans, 1)
    ]
    table.write_text(RAVEN_HEADER + "".join(selections), encoding="utf-8")
    picture.write_bytes(plots.render(plots.timeline(Path(file).name, spans, seconds), "png"))
    return paths
