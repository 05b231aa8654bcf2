"""dask.distributed workers that share a file system with the driver."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from tfasc.errors import UserError, refuse

CONNECT_SECONDS = 10


@contextmanager
def connect(address: str, needed: list[Path]) -> Iterator[Executor]:
    """An executor for the scheduler at `address`, once every worker present has shown that it can do the work."""
    try:
        from distributed import Client
    except ImportError:
        raise UserError("--scheduler needs Dask. In tfasc's folder, run: pip install '.[cluster]'") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise UserError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    paths, ours = [str(path) for path in needed], version("tfasc")

    def lacks() -> list[str]:  # Nested, so that it travels by value to a worker that may lack tfasc.
        missing = [f"cannot see {path}" for path in paths if not os.access(path, os.R_OK)]
        try:
            return missing + ([] if version("tfasc") == ours else [f"has tfasc {version('tfasc')}, not {ours}"])
        except ImportError:
            return [*missing, "does not have tfasc installed"]

    with client:
        client.wait_for_workers(1)
        refuse(
            f"The worker at {worker} {lack}. Workers need the same tfasc, and the same files at the same paths."
            for worker, found in client.run(lacks).items()
            for lack in found
        )
        executor = client.get_executor(pure=False)
        try:
            yield executor
        finally:
            executor.shutdown(wait=False)
