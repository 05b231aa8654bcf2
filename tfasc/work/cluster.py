"""dask.distributed workers that share a file system with the driver."""

import math
import os
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tfasc import __version__
from tfasc.errors import UserError, refuse

CONNECT_SECONDS = 10
PLUGIN = "tfasc-never-pause"


def _check_workers(client: Any, needed: list[Path]) -> None:
    paths = [str(path) for path in needed]

    def shortcomings() -> list[str]:  # Nested, so that it travels by value to a worker that may lack tfasc.
        lacks = [f"cannot see {path}" for path in paths if not os.access(path, os.R_OK)]
        try:
            # The code's own version: an editable install's metadata keeps the one that it was installed at.
            from tfasc import __version__ as of_worker

            if of_worker != __version__:
                lacks.append(f"has tfasc {of_worker}, not {__version__}")
        except ImportError:
            lacks.append("does not have tfasc installed")
        return lacks

    refuse(
        f"The worker at {worker} {lack}. Workers need the same tfasc, and the same files at the same paths."
        for worker, lacks in client.run(shortcomings).items()
        for lack in lacks
    )


@contextmanager
def _never_pausing(client: Any) -> Iterator[None]:
    """Dask pauses a worker at 80% of its memory, until it has spilled results to disk.

    Our tasks leave no results on a worker, so it would stay paused. Unpaused, it is restarted by its nanny if it does
    fill up, and its task is repeated.
    """
    from distributed import WorkerPlugin

    class NeverPause(WorkerPlugin):
        def setup(self, worker: Any) -> None:
            self.earlier = worker.memory_manager.memory_pause_fraction
            worker.memory_manager.memory_pause_fraction = math.inf

        def teardown(self, worker: Any) -> None:
            worker.memory_manager.memory_pause_fraction = self.earlier

    client.register_plugin(NeverPause(), name=PLUGIN)
    try:
        yield
    finally:
        with suppress(OSError, ValueError):  # The scheduler is gone, or another run has taken the plugin out.
            client.unregister_worker_plugin(PLUGIN)


@contextmanager
def connect(address: str, needed: list[Path]) -> Iterator[Executor]:
    """An executor for the scheduler at `address`, once every worker present has shown that it can do the work."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UserError("--scheduler needs Dask. In tfasc's folder, run: pip install '.[cluster]'") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise UserError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    with client:
        client.wait_for_workers(1)
        _check_workers(client, needed)
        executor = client.get_executor(pure=False)
        try:
            with _never_pausing(client), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")  # The report's task holds all the results.
                yield executor
        except KilledWorker as error:
            raise UserError(
                f"One task killed {error.allowed_failures + 1} worker(s) of {address}, perhaps for lack of memory. "
                "Give each worker more, or lower memory_mb, and run the command again: finished work is kept."
            ) from None
        finally:
            executor.shutdown(wait=False)
