"""`tfasc predict`: results go to stdout as they come, and the files that failed are returned as problems."""

import os
import sys
from pathlib import Path

from tfasc import audio
from tfasc.cli import formats, timeline_files
from tfasc.detection import sources
from tfasc.errors import UserError, printable
from tfasc.inference.model import Model
from tfasc.inference.sounds import expand
from tfasc.inference.timelines import Steps, Warnings
from tfasc.work.progress import bar


def _files(paths: list[str], problems: list[str]) -> list[str]:
    files = []
    for path in paths:
        try:
            files += expand([path])
        except UserError as error:
            problems += error.args
    return files


def predictions(
    model: Model, paths: list[str], form: str, min_confidence: float, unknown: bool, channel: int | None = None
) -> list[str]:
    problems: list[str] = []
    files = _files(paths, problems)
    lines = formats.Lines(form, model, paths, files)
    header = lines.header()
    warnings = {}
    # On a terminal the lines themselves show the progress.
    with bar(quiet=sys.stdout.isatty()) as shown:
        answers = model.predict_each(files, min_confidence=min_confidence, unknown=unknown, channel=channel)
        for prediction in shown.track(answers, len(files), description="Classifying"):
            if prediction.error:
                problems.append(prediction.error)
            else:
                print(header + lines.line(prediction), end="", flush=True)
                header = ""
                warnings[str(prediction.file)] = prediction.warnings
    formats.tell_warnings(warnings)
    return problems


def _steps(model: Model, file: str, hop_seconds: float | None, channel: int | None) -> Steps:
    with bar(quiet=False) as shown:
        task = shown.add_task(printable(Path(file).name), total=audio.duration(Path(file)))
        return model.steps(file, None, hop_seconds, lambda done: shown.update(task, completed=done), channel)


def _stems(paths: list[str], files: list[str]) -> dict[str, str]:
    """Where each file's timeline goes, in folders that mirror the audio's."""
    present = [file for file in files if os.path.exists(file)]
    if not present:
        return {}
    root = sources.common_folder(filter(os.path.exists, paths))
    names = {file: sources.name_below(root, file) for file in present}
    stems = sources.stems(list(set(names.values())))
    return {file: stems[name] for file, name in names.items()}


def timelines(
    model: Model,
    paths: list[str],
    form: str,
    min_confidence: float,
    unknown: bool,
    folder: Path,
    hop_seconds: float | None = None,
    print_steps: bool = False,
    channel: int | None = None,
) -> list[str]:
    problems: list[str] = []
    warnings: dict[str, Warnings] = {}
    files = _files(paths, problems)
    stems = _stems(paths, files)
    for file in files:
        try:
            steps = _steps(model, file, hop_seconds, channel)
        except UserError as error:
            problems += error.args
            continue
        is_first = not warnings
        spans = model.spans(steps, min_confidence, unknown)
        labelled = [span._replace(label=formats.shown_label(span, model.classes)) for span in spans]
        if print_steps:
            text = timeline_files.steps_text(file, steps, model.classes, form, is_first)
        else:
            text = timeline_files.spans_text(file, spans if form == "json" else labelled, form, is_first)
        print(text, end="", flush=True)
        warnings[file] = steps.warnings
        seconds, heard_on = float(steps.edges[-1]), channel or model.channel
        try:
            timeline_files.write(file, labelled, seconds, model.sample_rate, folder, stems[file], heard_on)
        except UserError as error:
            problems += error.args
    formats.tell_warnings(warnings)
    return problems
