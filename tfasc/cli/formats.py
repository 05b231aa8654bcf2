"""Predictions as text."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from tfasc.errors import printable, tell
from tfasc.files import csv_text, delimited_text
from tfasc.inference.model import Model
from tfasc.inference.predictions import Prediction, by_warning, prediction_json
from tfasc.inference.timelines import Span, Warnings
from tfasc.scoring.unknown import UNKNOWN

TOP = 3
NO_CLASS = f"{UNKNOWN} (no class)"


def shown_label(answer: Prediction | Span, classes: list[str]) -> str:
    """For formats that have only the label. There, the answer `unknown` must not read as a class of that name."""
    clashes = not answer.known and UNKNOWN in map(str.lower, classes)
    return NO_CLASS if clashes else str(answer.label)


def tell_warnings(warnings_by_file: Mapping[str, Warnings]) -> None:
    for sentence in by_warning(warnings_by_file):
        tell(f"note: {sentence}")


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

    def __init__(self, form: str, model: Model, paths: list[str], files: list[str]) -> None:
        self.form = form
        self.classes = model.classes
        self.several = model.decisions is not None
        self.folders = [Path(os.path.abspath(path)) for path in paths if os.path.isdir(path)]
        self.file_width = max(map(len, ["file", *files]))
        self.label_width = max(len(printable(name)) for name in (*model.classes, UNKNOWN))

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
            return json.dumps(prediction_json(prediction, self.several)) + "\n"
        if self.form == "csv":
            return csv_text([(file, label, f"{prediction.confidence:.6f}", *figures)])
        if self.form == "dcase":
            return delimited_text([(Path(file).name, label, *figures)], "\t")
        if self.form == "dcase2017":
            return delimited_text([(_in_corpus(file, self.folders), label)], "\t")
        likeliest = sorted(probabilities, key=lambda name: -probabilities[name])[:TOP]
        ranked = ", ".join(f"{printable(name)} {probabilities[name]:.0%}" for name in likeliest)
        return self._aligned(file, label, ranked)
