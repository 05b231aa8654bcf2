"""`tfasc predict`: results go to stdout as they come, and the files that failed are returned as problems."""

import sys
from collections.abc import Iterator
from pathlib import Path

from tfasc import audio
from tfasc.cli import formats
from tfasc.errors import UserError, printable
from tfasc.inference.model import Model, Prediction, expand
from tfasc.work.progress import bar


def _files(paths: list[str], problems: list[str]) -> list[str]:
    files = []
    for path in paths:
        try:
            files += expand([path])
        except UserError as error:
            problems += error.args
    return files


def predictions(model: Model, paths: list[str], form: str, min_confidence: float) -> list[str]:
    problems: list[str] = []
    files = _files(paths, problems)

    def good() -> Iterator[Prediction]:
        # On a terminal the lines themselves show the progress.
        with bar(quiet=sys.stdout.isatty()) as shown:
            for found in shown.track(
                model.predict_each(files, None, min_confidence), len(files), description="Classifying"
            ):
                if found.error:
                    problems.append(found.error)
                else:
                    yield found

    for line in formats.prediction_lines(good(), form, model.classes, max(map(len, ["file", *files]))):
        print(line, end="", flush=True)
    return problems


def timelines(model: Model, paths: list[str], form: str, min_confidence: float, folder: Path) -> list[str]:
    problems: list[str] = []
    first = True
    for file in _files(paths, problems):
        try:
            with bar(quiet=False) as shown:
                task = shown.add_task(printable(Path(file).name), total=audio.duration(Path(file)))
                spans = model.timeline(file, None, min_confidence, lambda done: shown.update(task, completed=done))  # noqa: B023
        except UserError as error:
            problems += error.args
            continue
        print(formats.timeline_text(file, spans, form, first), end="", flush=True)
        first = False
        track, picture = formats.write_timeline(file, spans, folder)
        print(printable(f"Wrote {track} and {picture}."), file=sys.stderr)
    return problems
