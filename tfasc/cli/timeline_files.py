"""Timelines as text, as the files that Audacity and Raven open, and as a picture."""

import importlib.util
import itertools
import json
import os
from pathlib import Path

from tfasc.detection import tables
from tfasc.detection.choosing import is_background
from tfasc.detection.written import refusing_bad_names
from tfasc.errors import printable, tell
from tfasc.files import atomic, csv_text, encoded, write_text
from tfasc.inference.predictions import span_json, step_json
from tfasc.inference.timelines import Span, Step, Steps

PICTURE_ENDING = ".png"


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


def _places(stem: Path, texts: dict[str, str]) -> dict[str, Path]:
    """By ending. People edit label tracks, so a file that is there and differs is never replaced."""
    for number in itertools.count(1):
        name = stem.name if number == 1 else f"{stem.name}-{number}"
        paths = {ending: stem.with_name(name + ending) for ending in (*texts, PICTURE_ENDING)}
        are_same = [paths[ending].read_bytes() == encoded(texts[ending]) for ending in texts if paths[ending].exists()]
        if all(are_same) and (are_same or not paths[PICTURE_ENDING].exists()):
            break
    return paths


def write(
    file: str, spans: list[Span], seconds: float, rate: int, folder: Path, stem: str = "", channel: int | None = None
) -> None:
    """An Audacity label track, a Raven selection table and a picture. `stem` is their path below `folder`."""
    raven = tables.RavenTable(rate, channel, of_detections=False)
    selections = [span for span in spans if span.known and not is_background(span.label)]
    texts = {
        tables.TRACK_ENDING: tables.audacity_track(spans),
        tables.RAVEN_ENDING: raven.header() + raven.rows(os.path.abspath(file) if stem else file, seconds, selections),
    }
    with refusing_bad_names(file):
        paths = _places(folder / (stem or file), texts)
        for ending, text in texts.items():
            write_text(paths[ending], text)
    picture = paths.pop(PICTURE_ENDING)
    written = ", ".join(map(str, paths.values()))
    if not importlib.util.find_spec("matplotlib"):  # The light install does without it.
        tell(f"Wrote {written}. The picture needs matplotlib.")
        return
    from tfasc.report import plots

    if not picture.exists():
        with atomic(picture) as partial:
            partial.write_bytes(plots.render(plots.timeline(Path(file).name, spans, seconds), "png"))
    tell(f"Wrote {written}, {picture}.")
