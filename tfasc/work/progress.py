"""One progress display for a whole run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

from tfasc.errors import printable

LOG_SECONDS = 30


class Progress:
    """Work is counted in estimated seconds. The time remaining scales what is left by the pace so far."""

    def __init__(self, bar: bars.Progress) -> None:
        self.bar = bar
        self.task = bar.add_task("Starting", total=None, remaining="")
        self.total = self.done = 0.0
        self.started = self.logged = time.monotonic()

    def expect(self, cost: float) -> None:
        if not self.total:
            self.started = time.monotonic()
        self.total += cost

    def checking(self, done: int, total: int) -> None:
        self.bar.update(self.task, description="Checking the audio", completed=done, total=total + 1)

    def show(self, text: str, under_way: float = 0) -> None:
        done = self.done + under_way
        now = time.monotonic()
        seconds_left = round((now - self.started) * (self.total - done) / done) if done else 0
        remaining = f"about {timedelta(seconds=seconds_left)} left" if seconds_left else ""
        self.bar.update(self.task, description=text, completed=done, total=self.total * 1.001, remaining=remaining)
        if not self.bar.console.is_terminal and now - self.logged > LOG_SECONDS:
            self.logged = now
            self.say(f"{text}  {remaining}")

    def say(self, text: str) -> None:
        self.bar.console.print(printable(text), markup=False, highlight=False, emoji=False, soft_wrap=True)


def bar(quiet: bool, *columns: bars.ProgressColumn) -> bars.Progress:
    """A bar on stderr that shows only in a terminal, and leaves nothing behind."""
    console = Console(stderr=True, quiet=quiet)
    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        *columns or [bars.TimeRemainingColumn()],
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
        disable=quiet or not console.is_terminal,
    )


@contextmanager
def display(quiet: bool) -> Iterator[Progress]:
    with bar(quiet, bars.TimeElapsedColumn(), bars.TextColumn("{task.fields[remaining]}")) as shown:
        yield Progress(shown)
