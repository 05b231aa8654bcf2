"""The table of commands. In each, heavy imports wait until they are needed."""

from typing import Annotated

import typer

import tfasc
from tfasc.cli import predicting, reviewing, scoring, storage, training

app = typer.Typer(
    help="Acoustic scene classification: from a folder of recordings to a served model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"tfasc {tfasc.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


app.command()(training.check)
app.command()(training.train)
app.command()(training.tune)
app.command()(predicting.predict)
app.command()(predicting.serve)
app.command()(scoring.evaluate)
app.command()(scoring.compare)
app.command()(reviewing.review)
app.command()(storage.export)
app.command()(storage.features)
app.command()(storage.download)
app.command()(storage.cache)
