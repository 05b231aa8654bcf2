"""Predictions and timelines as text and pictures."""

import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from tfasc.errors import printable
from tfasc.files import csv_text
from tfasc.inference.model import Prediction, Span

TOP = 3


def prediction_lines(predictions: Iterable[Prediction], form: str, classes: list[str], width: int) -> Iterator[str]:
    """`width` is that of the longest file name, for the table. Lines come as the predictions do."""
    label_width = max(len(printable(name)) for name in (*classes, "unknown"))
    headers = {
        "table": f"{'file':{width}}  {'label':{label_width}}  most probable\n",
        "csv": csv_text([("file", "label", "confidence", *classes)]),
        "dcase": csv_text([("filename", "scene_label", *classes)], "\t"),
    }
    for number, p in enumerate(predictions):
        if number == 0:
            yield headers.get(form, "")
        values = [f"{value:.6f}" for value in p.probabilities.values()]
        if form == "json":
            yield json.dumps({"file": p.file, "label": p.label, "probabilities": p.probabilities}) + "\n"
        elif form == "csv":
            yield csv_text([(p.file, p.label, f"{p.confidence:.6f}", *values)])
        elif form == "dcase":
            yield csv_text([(Path(p.file or "").name, p.label, *values)], "\t")
        elif form == "dcase2017":
            yield csv_text([(p.file, p.label)], "\t")
        else:
            top = sorted(p.probabilities.items(), key=lambda item: -item[1])[:TOP]
            ranked = ", ".join(f"{printable(name)} {value:.0%}" for name, value in top)
            yield f"{printable(p.file):{width}}  {printable(p.label):{label_width}}  {ranked}\n"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def timeline_text(file: str, spans: list[Span], form: str, first: bool) -> str:
    if form == "json":
        return json.dumps({"file": file, "timeline": [span._asdict() for span in spans]}) + "\n"
    if form == "csv":
        rows = [(file, f"{s.start:.3f}", f"{s.end:.3f}", s.label, f"{s.confidence:.6f}") for s in spans]
        return csv_text([("file", *Span._fields)] * first + rows)
    lines = [f"{_clock(s.start)}  {_clock(s.end)}  {s.confidence:10.0%}  {printable(s.label)}" for s in spans]
    return "\n".join([printable(file), "start      end        confidence  label", *lines, ""])


def write_timeline(file: str, spans: list[Span], folder: Path) -> tuple[Path, Path]:
    """An Audacity label track and a picture. People edit label tracks, so an existing file is never replaced."""
    from tfasc.report import plots

    folder.mkdir(parents=True, exist_ok=True)
    stems = (Path(file).stem + (f"-{number}" if number > 1 else "") for number in itertools.count(1))
    pairs = ((folder / f"{stem}.labels.txt", folder / f"{stem}.png") for stem in stems)
    track, picture = next(pair for pair in pairs if not any(path.exists() for path in pair))
    track.write_text("".join(f"{s.start:.6f}\t{s.end:.6f}\t{printable(s.label)}\n" for s in spans), encoding="utf-8")
    picture.write_bytes(plots.render(plots.timeline(Path(file).name, spans), "png"))
    return track, picture
