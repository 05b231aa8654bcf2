"""The command line, and the one boundary at which errors become messages."""

import errno
import signal
import sys
from importlib.util import find_spec

from tfasc.cli.commands import app
from tfasc.errors import UserError, tell
from tfasc.runtime import collect_rarely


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
