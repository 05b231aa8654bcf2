"""The command that fits a model to another recorder."""

import json
from typing import Annotated

import typer

from tfasc.cli.options import Json, Plugin, Workers
from tfasc.errors import printable, tell


def adapt(
    run: Annotated[str, typer.Argument(help="The folder of a training.")],
    audio: Annotated[str, typer.Argument(metavar="DIR", help="A few minutes of audio from the recorder.")],
    out: Annotated[str, typer.Option(metavar="NEW_RUN", help="The new run's folder.")],
    train: Annotated[bool, typer.Option(help="Whether to train again if the recorder has lost a wide band.")] = True,
    workers: Workers = None,
    plugin: Plugin = None,
    as_json: Json = False,
) -> None:
    """Fit a run's model to another recorder, from that recorder's audio, without labels."""
    from tfasc.api import adapting

    result = adapting.adapt(run, audio, out, train=train, plugins=plugin or (), workers=workers)
    print(json.dumps(result.summary) if as_json else "\n".join(map(printable, result.summary["sentences"])))
    tell(f"The response is drawn in {result.out / adapting.PICTURE}.")
