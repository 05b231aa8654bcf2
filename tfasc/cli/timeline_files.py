"""Timelines as text, as the files that Audacity and Raven open, and as a picture."""

import importlib.util
import json
import sys
from pathlib import Path

from tfasc.errors import printable
from tfasc.files import csv_text
from tfasc.inference.predictions import span_json, step_json
from tfasc.inference.timelines import Span, Step, Steps

ENDINGS = (".labels.txt", ".Table.1.selections.txt", ".png")
RAVEN_HEADER = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\tScore\n"
)


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def spans_header(file: str, form: str, is_first: bool) -> str:
    if form == "table":
        return f"{printable(file)}\nstart      end        confidence  label\n"
    return csv_text([("file", "start", "end", "label", "confidence")]) if form == "csv" and is_first else ""


def span_line(file: str, span: Span, form: str) -> str:
    if form == "json":
        return json.dumps({"file": file, **span_json(span)}) + "\n"
    if form == "csv":
        return csv_text([(file, f"{span.start:.3f}", f"{span.end:.3f}", span.label, f"{span.confidence:.6f}")])
    confidence = f"{span.confidence:.0%}" if span.known else ""
    return f"{_clock(span.start)}  {_clock(span.end)}  {confidence:>10}  {printable(span.label)}\n"


def spans_text(file: str, spans: list[Span], form: str, is_first: bool) -> str:
    if form == "json":
        return json.dumps({"file": file, "timeline": [span_json(span) for span in spans]}) + "\n"
    return spans_header(file, form, is_first) + "".join(span_line(file, span, form) for span in spans)


def steps_header(classes: list[str], form: str, is_first: bool) -> str:
    return csv_text([("file", "start", "end", *classes)]) if form != "json" and is_first else ""


def step_line(file: str, step: Step, classes: list[str], form: str) -> str:
    """As JSON, or else as CSV."""
    if form == "json":
        return json.dumps({"file": file, **step_json(step, classes)}) + "\n"
    figures = [f"{value:.6f}" for value in step.probabilities]
    return csv_text([(file, f"{step.start:.3f}", f"{step.end:.3f}", *figures)])


def steps_text(file: str, steps: Steps, classes: list[str], form: str, is_first: bool) -> str:
    if form == "json":
        return json.dumps({"file": file, "steps": [step_json(step, classes) for step in steps.each()]}) + "\n"
    lines = [step_line(file, step, classes, form) for step in steps.each()]
    return steps_header(classes, form, is_first) + "".join(lines)


def _free_paths(file: str, folder: Path) -> list[Path]:
    """People edit label tracks, so an existing file is never replaced."""
    number = 1
    while True:
        stem = Path(file).stem if number == 1 else f"{Path(file).stem}-{number}"
        paths = [folder / f"{stem}{ending}" for ending in ENDINGS]
        if not any(path.exists() for path in paths):
            return paths
        number += 1


def write(file: str, spans: list[Span], seconds: float, rate: int, folder: Path) -> None:
    """An Audacity label track, a Raven selection table and a picture."""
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
    if not importlib.util.find_spec("matplotlib"):  # The light install does without it.
        print(printable(f"Wrote {track}, {table}. The picture needs matplotlib."), file=sys.stderr)
        return
    from tfasc.report import plots

    picture.write_bytes(plots.render(plots.timeline(Path(file).name, spans, seconds), "png"))
    print(printable(f"Wrote {', '.join(map(str, paths))}."), file=sys.stderr)
