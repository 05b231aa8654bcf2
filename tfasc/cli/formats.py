"""Predictions and timelines as text and pictures."""

import itertools
import json
import os
from pathlib import Path

from tfasc.errors import printable
from tfasc.files import csv_text, delimited_text
from tfasc.inference.model import Prediction, Span
from tfasc.scoring.unknown import UNKNOWN

TOP = 3
NO_CLASS = f"{UNKNOWN} (no class)"


def shown_label(answer: Prediction | Span, classes: list[str]) -> str:
    """For formats that have only the label. There, the answer `unknown` must not read as a class of that name."""
    clashes = not answer.known and UNKNOWN in map(str.lower, classes)
    return NO_CLASS if clashes else str(answer.label)


def _in_corpus(file: str, folders: list[Path]) -> str:
    """The file's path from its corpus, such as audio/1.wav, as the DCASE 2017 lists have it.

    The corpus is the folder that holds the file's `audio` folder, or else the folder that the user named.
    """
    path = Path(os.path.abspath(file))
    if path.parent.name == "audio":
        return f"audio/{path.name}"
    for folder in folders:
        if path.is_relative_to(folder):
            return path.relative_to(folder).as_posix()
    return Path(file).as_posix()


class Lines:
    """Predictions in one format. `paths` are as the user gave them, and `files` are what those hold."""

    def __init__(self, form: str, classes: list[str], paths: list[str], files: list[str]) -> None:
        self.form = form
        self.classes = classes
        self.folders = [Path(os.path.abspath(path)) for path in paths if os.path.isdir(path)]
        self.file_width = max(map(len, ["file", *files]))
        self.label_width = max(len(printable(name)) for name in (*classes, UNKNOWN))

    def _aligned(self, file: object, label: object, rest: str) -> str:
        return f"{printable(file):{self.file_width}}  {printable(label):{self.label_width}}  {rest}\n"

    def header(self) -> str:
        headers = {
            "table": self._aligned("file", "label", "most probable"),
            "csv": csv_text([("file", "label", "confidence", *self.classes)]),
            "dcase": delimited_text([("filename", "scene_label", *self.classes)], "\t"),
        }
        return headers.get(self.form, "")

    def line(self, prediction: Prediction) -> str:
        file = str(prediction.file)
        label = shown_label(prediction, self.classes)
        probabilities = prediction.probabilities
        figures = [f"{value:.6f}" for value in probabilities.values()]
        if self.form == "json":
            answer = {"file": file, "label": prediction.label, "known": prediction.known}
            novelty = {} if prediction.novelty is None else {"novelty": prediction.novelty}
            return json.dumps({**answer, **novelty, "probabilities": probabilities}) + "\n"
        if self.form == "csv":
            return csv_text([(file, label, f"{prediction.confidence:.6f}", *figures)])
        if self.form == "dcase":
            return delimited_text([(Path(file).name, label, *figures)], "\t")
        if self.form == "dcase2017":
            return delimited_text([(_in_corpus(file, self.folders), label)], "\t")
        likeliest = sorted(probabilities, key=lambda name: -probabilities[name])[:TOP]
        ranked = ", ".join(f"{printable(name)} {probabilities[name]:.0%}" for name in likeliest)
        return self._aligned(file, label, ranked)


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def timeline_text(file: str, spans: list[Span], form: str, first: bool) -> str:
    if form == "json":
        return (
            json.dumps({"file": file, "timeline": [{**span._asdict(), "known": span.known} for span in spans]}) + "\n"
        )
    if form == "csv":
        rows = [(file, f"{s.start:.3f}", f"{s.end:.3f}", s.label, f"{s.confidence:.6f}") for s in spans]
        header = [("file", "start", "end", "label", "confidence")] if first else []
        return csv_text([*header, *rows])
    lines = [f"{_clock(s.start)}  {_clock(s.end)}  {s.confidence:10.0%}  {printable(s.label)}" for s in spans]
    return "\n".join([printable(file), "start      end        confidence  label", *lines, ""])


def write_timeline(file: str, spans: list[Span], folder: Path) -> tuple[Path, Path]:
    """An Audacity label track and a picture. People edit label tracks, so an existing file is never replaced."""
    from tfasc.report import plots

    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        stem = Path(file).stem if number == 1 else f"{Path(file).stem}-{number}"
        track, picture = folder / f"{stem}.labels.txt", folder / f"{stem}.png"
        if not track.exists() and not picture.exists():
            break
    track.write_text("".join(f"{s.start:.6f}\t{s.end:.6f}\t{printable(s.label)}\n" for s in spans), encoding="utf-8")
    picture.write_bytes(plots.render(plots.timeline(Path(file).name, spans), "png"))
    return track, picture
