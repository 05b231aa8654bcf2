"""The commands that use a model on new audio."""

import gc
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import tfasc
from tfasc.cli.options import AudioPaths, Channel, Json, ModelArgument, StdinChannels, StdinEncoding, StdinRate
from tfasc.errors import UserError, refuse

TIMELINES = Path("timelines")
# Python's own. A command collects garbage rarely so as to start soon, which does not suit one that runs for days.
USUAL_COLLECTION = (2000, 10, 10)


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    dcase = "dcase"
    dcase2017 = "dcase2017"


def reads_stdin(command: str, paths: list[str], has_layout: bool) -> bool:
    from tfasc.cli.listening import FILE

    is_stdin = FILE in paths
    if is_stdin and len(paths) > 1:
        raise UserError("- stands for stdin, which is read alone. For a file of that name, write ./-")
    if has_layout and not is_stdin:
        raise UserError(f"--sample-rate is for samples without a header on stdin: tfasc {command} MODEL - < FILE")
    return is_stdin


def predict(
    model: ModelArgument,
    paths: AudioPaths,
    as_json: Json = False,
    form: Annotated[Format, typer.Option("--format")] = Format.table,
    min_confidence: Annotated[float, typer.Option(min=0, max=1, help="Answer `unknown` below this.")] = 0.0,
    no_unknown: Annotated[bool, typer.Option("--no-unknown", help="Always name a class.")] = False,
    timeline: Annotated[bool, typer.Option("--timeline", help="Say what is heard when.")] = False,
    steps: Annotated[bool, typer.Option("--steps", help="Print a timeline's probabilities at every step.")] = False,
    anyway: Annotated[bool, typer.Option("--anyway", help="Allow a timeline from a model of isolated clips.")] = False,
    hop: Annotated[float | None, typer.Option(metavar="SECONDS", help="Between a timeline's segments.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="For a timeline's label track, table and picture. By default timelines, but none for stdin."),
    ] = None,
    channel: Channel = None,
    sample_rate: StdinRate = None,
    channels: StdinChannels = None,
    encoding: StdinEncoding = None,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait for each answer of a server.")] = 60,
) -> None:
    """Classify audio files, the audio in folders, or live audio on stdin."""
    from tfasc.audio import pcm
    from tfasc.cli import listening, printing

    form = Format.json if as_json else form
    is_dcase = form in (Format.dcase, Format.dcase2017)
    if timeline and is_dcase:
        raise UserError("A timeline has no DCASE format. Use table, json or csv.")
    if not timeline and (steps or anyway or hop is not None):
        raise UserError("--anyway, --steps and --hop are for --timeline. Add that.")
    if no_unknown and min_confidence:
        raise UserError("--no-unknown always names a class, and --min-confidence would not. Give one of them.")
    layout = pcm.described(sample_rate, channels, encoding)
    is_stdin = reads_stdin("predict", paths, has_layout=bool(layout))
    source = listening.stdin(layout) if is_stdin else None
    unknown = not (no_unknown or is_dcase)
    opened = tfasc.load(model, timeout)
    if anyway:
        opened = opened.anyway()
    if timeline:
        opened.check_timelines()  # Once, and not for each file.
    if is_dcase and opened.decisions:
        raise UserError("The DCASE formats hold one label, and this model gives several. Use table, json or csv.")
    if source and timeline:
        gc.set_threshold(*USUAL_COLLECTION)
        listening.timeline(opened, source, form, opened.decider(min_confidence, unknown), out, hop, steps, channel)
    elif source:
        listening.prediction(opened, source, form, min_confidence, unknown, channel)
    elif timeline:
        refuse(printing.timelines(opened, paths, form, min_confidence, unknown, out or TIMELINES, hop, steps, channel))
    else:
        refuse(printing.predictions(opened, paths, form, min_confidence, unknown, channel))


def serve(
    model: Annotated[str, typer.Argument(help="A run, an export or a .tflite file. A newer one there is taken up.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8501,
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to the network, without a password.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A host name to answer to, as behind a proxy.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The model's name in /v1/models/NAME. By default any.")] = None,
    max_mb: Annotated[float, typer.Option(min=0.001, max=1e6, help="The largest request.")] = 100,
    max_seconds: Annotated[float, typer.Option(min=1, max=48 * 3600, help="The longest audio in a request.")] = 3600,
    max_requests: Annotated[int, typer.Option(min=1, help="How many requests are answered at once.")] = 32,
    max_streams: Annotated[int, typer.Option(min=1, help="How many WebSockets may be open.")] = 16,
) -> None:
    """Serve a model over HTTP, with a page to try it on."""
    from tfasc.inference.opening import path_of
    from tfasc.web import hosting, serving
    from tfasc.web.guards import MEGABYTE
    from tfasc.web.limits import Limits
    from tfasc.web.versions import Versions

    if "://" in model:
        raise UserError(f"{model} is a server already. Give a run, an export or a .tflite file.")
    limits = Limits(round(max_mb * MEGABYTE), max_seconds, max_requests, max_streams)
    with hosting.listen(host, port) as listener:
        versions = Versions(path_of(model))
        gc.set_threshold(*USUAL_COLLECTION)
        with versions.watched():
            hosting.run(serving.application(versions, limits, name), listener, f"Serving {model}", allow_host or ())
