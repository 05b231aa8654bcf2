"""Audio on stdin, perhaps from a microphone and without end, and `tfasc predict MODEL -`."""

import contextlib
import math
import os
import signal
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import FrameType

from tfasc import audio
from tfasc.cli import formats, timeline_files
from tfasc.errors import UserError
from tfasc.inference import timelines
from tfasc.inference.model import Model
from tfasc.inference.predictions import Decider
from tfasc.inference.timelines import Span, Step, Warnings

FILE = "-"
PIPE_BYTES = 1 << 20  # The most that Linux allows by default: 12 s of 16-bit mono at 44.1 kHz.


def stdin(pcm: audio.Pcm | None) -> audio.OpenFile:
    """Call it before the model is opened. A recorder drops what it cannot write meanwhile, so its pipe is widened."""
    if sys.stdin is None or sys.stdin.isatty():
        raise UserError("- stands for audio on stdin, and there is none. Pipe some in: arecord | tfasc ... MODEL -")
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):  # It may be a file.
            fcntl.fcntl(sys.stdin, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    return audio.OpenFile(sys.stdin.buffer, "stdin", pcm)


def is_pipe() -> bool:
    """If not, stdin is a file, which was recorded earlier."""
    return not sys.stdin.seekable()


def _end_audio_on_interrupt() -> None:
    """Ctrl-C ends a pipe's audio, so that what has arrived is answered. A second one ends the command."""

    def end_audio(number: int, frame: FrameType | None) -> None:
        signal.signal(number, signal.default_int_handler)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), sys.stdin.fileno())

    if is_pipe():
        signal.signal(signal.SIGINT, end_audio)
        signal.signal(signal.SIGTERM, end_audio)


def prediction(
    model: Model, source: audio.OpenFile, form: str, min_confidence: float, unknown: bool, channel: int | None = None
) -> None:
    _end_audio_on_interrupt()
    answer = model.predict(source, min_confidence=min_confidence, unknown=unknown, channel=channel)
    lines = formats.Lines(form, model, [], [FILE])
    print(lines.header() + lines.line(replace(answer, file=FILE)), end="", flush=True)
    formats.tell_warnings({"stdin": answer.warnings})


def live_steps(
    model: Model, source: audio.OpenFile, hop_seconds: float | None = None, channel: int | None = None
) -> Iterator[Step]:
    """Each as it comes, until the audio ends or is interrupted. A warning is told when it first applies."""
    _end_audio_on_interrupt()
    told: Warnings = {}
    for step in model.stream_steps(source, hop_seconds=hop_seconds, channel=channel):
        fresh = {name: warning for name, warning in step.warnings.items() if told.get(name) != warning}
        formats.tell_warnings({"stdin": fresh})
        told = step.warnings
        yield step


def timeline(
    model: Model,
    source: audio.OpenFile,
    form: str,
    decider: Decider,
    folder: Path | None,
    hop_seconds: float | None,
    print_steps: bool,
    channel: int | None = None,
) -> None:
    """A line for each answer, as it comes. Nothing is kept unless there is a `folder` to write the timeline to."""
    least_seconds = model.hop(hop_seconds) / model.sample_rate / audio.REMAINDER_SHARE
    seconds = 0.0
    rows_end = math.inf  # A scrap at the end only repeats the last answer, and gets no row in a table.

    def printed_steps() -> Iterator[Step]:
        nonlocal seconds, rows_end
        for step in live_steps(model, source, hop_seconds, channel):
            if not seconds:
                header = timeline_files.steps_header(model.classes, form, is_first=True)
                print(header if print_steps else timeline_files.spans_header(FILE, form, is_first=True), end="")
            elif step.end - step.start < least_seconds and form != "json":
                rows_end = step.start
            if print_steps and step.start < rows_end:
                print(timeline_files.step_line(FILE, step, model.classes, form), end="", flush=True)
            seconds = step.end
            yield step

    def printed_spans() -> Iterator[Span]:
        for span in decider.spans(printed_steps()):
            labelled = span._replace(label=formats.shown_label(span, model.classes))
            if not print_steps and span.start < rows_end:
                print(timeline_files.span_line(FILE, span if form == "json" else labelled, form), end="", flush=True)
            yield labelled

    if folder is None:
        for _ in printed_spans():
            pass
        return
    folder.mkdir(parents=True, exist_ok=True)  # Now, and not after a night of listening.
    spans = timelines.merged(printed_spans())
    timeline_files.write("stdin", spans, seconds, model.sample_rate, folder)
