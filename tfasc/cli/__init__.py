"""The table of commands, and the one boundary at which errors become messages. Heavy imports wait in each command."""

import errno
import signal
import sys
from importlib.util import find_spec
from typing import Annotated

import typer

import tfasc
from tfasc.cli import adapting, detecting, predicting, reviewing, scoring, storage, training
from tfasc.errors import UserError, tell
from tfasc.runtime import collect_rarely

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
app.command()(adapting.adapt)
app.command()(predicting.predict)
app.command()(detecting.detect)
app.command()(predicting.serve)
app.command()(scoring.evaluate)
app.command()(scoring.compare)
app.command()(reviewing.review)
app.command()(storage.export)
app.command()(storage.features)
app.command()(storage.download)
app.command()(storage.cache)


def main(*command: str) -> None:
    collect_rarely()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app([*command, *sys.argv[1:]], prog_name="tfasc")
    except UserError as error:
        for problem in error.args:
            tell(f"error: {problem}")
        sys.exit(2)
    except ModuleNotFoundError as error:
        if find_spec("tensorflow"):
            raise
        tell(f"error: This needs {error.name}, and the light install runs only .tflite files. For all: pip install .")
        sys.exit(2)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        advice = " Free some space and run the command again: finished work is kept." if is_full else ""
        tell(f"error: {error.filename or 'A file'} cannot be used: {error.strerror or error}.{advice}")
        sys.exit(2)
