"""Running a stage of independent tasks, on local workers or a cluster."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tfasc.work import worker
from tfasc.work.pool import Pool
from tfasc.work.progress import Progress
from tfasc.work.worker import Seat


class Task(NamedTuple):
    function: str  # module:function
    arguments: tuple
    cost: float  # Roughly its seconds on one core.
    network: bool = False  # Whether it trains one, and so gains from a GPU or from spare cores.
    status: Path | None = None  # A file in which it keeps the share of its work that is done.


def network_seats(cores: int, gpus: int, planned: float) -> list[Seat]:
    """One for each GPU, or else each core. Spare cores become threads.

    The count of threads changes a network's last digits, so it depends on the whole plan and not on what is left.
    """
    count = gpus or int(max(min(cores, planned), 1))
    threads = max(cores // count, 1)
    if not gpus and threads == 1:
        return [Seat()] * cores
    return [Seat(threads, number if gpus else None) for number in range(count)]


class Scheduler(ExitStack):
    def __init__(
        self, cores: int, planned: float, log: Path, plugins: list[Path], progress: Progress, cluster: Executor | None
    ) -> None:
        super().__init__()
        self.cores, self.planned, self.log, self.plugins = cores, planned, log, plugins
        self.progress, self.cluster = progress, cluster

    @cached_property
    def plain(self) -> Executor:
        return self.enter_context(Pool([Seat()] * self.cores, self.log))

    @cached_property
    def for_networks(self) -> Executor:
        gpus = self.plain.submit(worker.call, [], "tfasc.runtime:count_gpus").result()
        seats = network_seats(self.cores, gpus, self.planned)
        return self.plain if seats[0] == Seat() else self.enter_context(Pool(seats, self.log))

    def _submit(self, task: Task) -> Future:
        executor = self.cluster or (self.for_networks if task.network else self.plain)
        return executor.submit(worker.call, self.plugins, task.function, *task.arguments)

    def run(self, title: str, tasks: Sequence[Task], on_done: Callable[[], None] | None = None) -> list[Any]:
        """The tasks' results, in their order. Their cost must have been announced to the progress display."""
        futures = {self._submit(task): task for task in tasks}
        pending = set(futures)
        while pending:
            finished, pending = wait(pending, timeout=0.5, return_when=FIRST_COMPLETED)
            for future in finished:
                future.result()
                self.progress.done += futures[future].cost
            if finished and on_done:
                on_done()
            under_way = 0.0
            for task in map(futures.__getitem__, pending):
                with suppress(OSError, ValueError):
                    under_way += task.cost * float(task.status.read_text()) if task.status else 0
            self.progress.show(f"{title} {len(tasks) - len(pending)}/{len(tasks)}", under_way)
        return [future.result() for future in futures]
