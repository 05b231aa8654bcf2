"""Running a stage of independent tasks, on local workers or a cluster."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tfasc import runtime
from tfasc.work import worker
from tfasc.work.pool import Pool
from tfasc.work.progress import Progress
from tfasc.work.worker import Seat


class Task(NamedTuple):
    work: Callable[[], Any]
    cost: float  # Roughly its seconds on one core.
    network: bool = False  # Whether it trains one, and so gains from a GPU or from spare cores.
    on_gpu: bool = False  # Whether it gains from a GPU, though it trains no network.
    status: Path | None = None  # A file in which it keeps the share of its work that is done.

    def cost_done(self) -> float:
        """Of a task that is under way."""
        if self.status:
            with suppress(OSError, ValueError):
                return self.cost * float(self.status.read_text())
        return 0.0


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
    """Sends tasks to the cluster if there is one, and else to local pools, which start when first needed."""

    def __init__(
        self,
        *,
        cores: int,
        planned_networks: float,
        log: Path,
        prepare: Callable[[], None],
        progress: Progress,
        cluster: Executor | None,
    ) -> None:
        super().__init__()
        self.cores = cores
        self.planned_networks = planned_networks
        self.log = log
        self.prepare = prepare  # What a worker does before each task.
        self.progress = progress
        self.cluster = cluster

    @cached_property
    def _core_pool(self) -> Executor:
        pool = self.enter_context(Pool([Seat()] * self.cores, self.log))
        if self.cores > 1:
            # Even the smallest run ends with two tasks, the model and the report. This one has a second worker start
            # TensorFlow beside the first, and not at the end.
            pool.submit(worker.call, None, runtime.start_tensorflow)
        return pool

    @cached_property
    def _gpus(self) -> int:
        return self._core_pool.submit(worker.call, None, runtime.count_gpus).result()

    @cached_property
    def _network_pool(self) -> Executor:
        seats = network_seats(self.cores, self._gpus, self.planned_networks)
        return self._core_pool if seats[0] == Seat() else self.enter_context(Pool(seats, self.log))

    def _executor(self, task: Task) -> Executor:
        if self.cluster:
            return self.cluster
        return self._network_pool if task.network or (task.on_gpu and self._gpus) else self._core_pool

    def _submit(self, task: Task) -> Future:
        return self._executor(task).submit(worker.call, self.prepare, task.work)

    def announce(self, tasks: Sequence[Task]) -> None:
        """Count tasks into the time remaining, before they are run."""
        self.progress.expect(sum(task.cost for task in tasks))

    def run(self, title: str, tasks: Sequence[Task], on_done: Callable[[], None] | None = None) -> list[Any]:
        """The results of announced tasks, in their order. The longest start first."""
        longest_first = sorted(range(len(tasks)), key=lambda number: -tasks[number].cost)
        numbers = {self._submit(tasks[number]): number for number in longest_first}
        results: list[Any] = [None] * len(tasks)
        pending = set(numbers)
        while pending:
            finished, pending = wait(pending, timeout=0.5, return_when=FIRST_COMPLETED)
            for future in finished:
                results[numbers[future]] = future.result()
                self.progress.done += tasks[numbers[future]].cost
            if finished and on_done:
                on_done()
            under_way = sum(tasks[numbers[future]].cost_done() for future in pending)
            self.progress.show(f"{title} {len(tasks) - len(pending)}/{len(tasks)}", under_way)
        return results
