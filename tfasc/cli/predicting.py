"""The commands that use a model on new audio."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import tfasc
from tfasc.cli.options import Json, Model
from tfasc.errors import UserError, refuse


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    dcase = "dcase"
    dcase2017 = "dcase2017"


def predict(
    model: Model,
    paths: Annotated[list[str], typer.Argument(metavar="FILE_OR_DIR...")],
    as_json: Json = False,
    form: Annotated[Format, typer.Option("--format")] = Format.table,
    min_confidence: Annotated[float, typer.Option(min=0, max=1, help="Answer `unknown` below this.")] = 0.0,
    no_unknown: Annotated[bool, typer.Option("--no-unknown", help="Always name a class.")] = False,
    timeline: Annotated[bool, typer.Option("--timeline", help="Say what is heard when.")] = False,
    steps: Annotated[bool, typer.Option("--steps", help="Print a timeline's probabilities at every step.")] = False,
    hop: Annotated[float | None, typer.Option(metavar="SECONDS", help="Between a timeline's segments.")] = None,
    out: Annotated[Path, typer.Option(help="Where a timeline's label track, table and picture go.")] = Path(
        "timelines"
    ),
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait for each answer of a server.")] = 60,
) -> None:
    """Classify audio files, and the audio in folders."""
    from tfasc.cli import printing

    form = Format.json if as_json else form
    is_dcase = form in (Format.dcase, Format.dcase2017)
    if timeline and is_dcase:
        raise UserError("A timeline has no DCASE format. Use table, json or csv.")
    if not timeline and (steps or hop is not None):
        raise UserError("--steps and --hop are for --timeline. Add that.")
    if no_unknown and min_confidence:
        raise UserError("--no-unknown always names a class, and --min-confidence would not. Give one of them.")
    unknown = not (no_unknown or is_dcase)
    opened = tfasc.load(model, timeout)
    if is_dcase and opened.decisions:
        raise UserError("The DCASE formats hold one label, and this model gives several. Use table, json or csv.")
    if timeline:
        refuse(printing.timelines(opened, paths, form, min_confidence, unknown, out, hop, steps))
    else:
        refuse(printing.predictions(opened, paths, form, min_confidence, unknown))
