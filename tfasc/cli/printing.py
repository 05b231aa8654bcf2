"""`tfasc predict`: results go to stdout as they come, and the files that failed are returned as problems."""

import sys
from pathlib import Path

from tfasc import audio
from tfasc.cli import formats
from tfasc.errors import UserError, printable
from tfasc.inference.model import Model, Span, expand
from tfasc.work.progress import bar


def _files(paths: list[str], problems: list[str]) -> list[str]:
    files = []
    for path in paths:
        try:
            files += expand([path])
        except UserError as error:
            problems += error.args
    return files


def predictions(model: Model, paths: list[str], form: str, min_confidence: float, unknown: bool) -> list[str]:
    problems: list[str] = []
    files = _files(paths, problems)
    lines = formats.Lines(form, model.classes, paths, files)
    header = lines.header()
    # On a terminal the lines themselves show the progress.
    with bar(quiet=sys.stdout.isatty()) as shown:
        answers = model.predict_each(files, min_confidence=min_confidence, unknown=unknown)
        for prediction in shown.track(answers, len(files), description="Classifying"):
            if prediction.error:
                problems.append(prediction.error)
            else:
                print(header + lines.line(prediction), end="", flush=True)
                header = ""
    return problems


def _timeline(model: Model, file: str, min_confidence: float, unknown: bool) -> list[Span]:
    with bar(quiet=False) as shown:
        task = shown.add_task(printable(Path(file).name), total=audio.duration(Path(file)))
        return model.timeline(file, None, min_confidence, lambda done: shown.update(task, completed=done), unknown)


def timelines(
    model: Model, paths: list[str], form: str, min_confidence: float, unknown: bool, folder: Path
) -> list[str]:
    problems: list[str] = []
    first = True
    for file in _files(paths, problems):
        try:
            spans = _timeline(model, file, min_confidence, unknown)
        except UserError as error:
            problems += error.args
            continue
        labelled = [span._replace(label=formats.shown_label(span, model.classes)) for span in spans]
        print(formats.timeline_text(file, spans if form == "json" else labelled, form, first), end="", flush=True)
        first = False
        track, picture = formats.write_timeline(file, labelled, folder)
        print(printable(f"Wrote {track} and {picture}."), file=sys.stderr)
    return problems
