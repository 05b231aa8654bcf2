"""One progress display for a whole run."""

import html
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

from tfasc.errors import printable

LOG_SECONDS = 30
REFRESH_SECONDS = 0.5


class CellBar:
    """A progress bar in a notebook's cell. It is plain HTML that is replaced in place, so it needs no widgets."""

    def __init__(self) -> None:
        from IPython.display import DisplayHandle  # A notebook has it, and tfasc does not depend on it.

        self._handle = DisplayHandle()
        self._handle.display({"text/plain": ""}, raw=True)
        self._drawn_at = 0.0
        self._stage = ""

    def draw(self, text: str, share: float) -> None:
        stage = text.partition(" ")[0]
        now = time.monotonic()
        if stage == self._stage and now - self._drawn_at < REFRESH_SECONDS:
            return
        self._stage, self._drawn_at = stage, now
        bar = f'<progress value="{share:.3f}"></progress> {html.escape(printable(text))}'
        self._handle.update({"text/html": bar, "text/plain": printable(text)}, raw=True)

    def close(self) -> None:
        self._handle.update({"text/plain": ""}, raw=True)


class Progress:
    """Work is counted in estimated seconds. The time remaining scales what is left by the pace so far."""

    def __init__(self, bar: bars.Progress, cell: CellBar | None = None) -> None:
        self.bar = bar
        self.cell = cell
        self.task = bar.add_task("Starting", total=None, remaining="")
        self.total = self.done = 0.0
        self.started = self.logged = time.monotonic()

    def expect(self, cost: float) -> None:
        if not self.total:
            self.started = time.monotonic()
        self.total += cost

    def checking(self, done: int, total: int) -> None:
        self.bar.update(self.task, description="Checking the audio", completed=done, total=total + 1)
        if self.cell:
            self.cell.draw("Checking the audio", done / (total + 1))

    def show(self, text: str, under_way: float = 0) -> None:
        done = self.done + under_way
        now = time.monotonic()
        seconds_left = round((now - self.started) * (self.total - done) / done) if done else 0
        remaining = f"about {timedelta(seconds=seconds_left)} left" if seconds_left else ""
        self.bar.update(self.task, description=text, completed=done, total=self.total * 1.001, remaining=remaining)
        if self.cell:
            self.cell.draw(f"{text}, {remaining}" if remaining else text, done / (self.total or 1))
        elif not self.bar.console.is_terminal and now - self.logged > LOG_SECONDS:
            self.logged = now
            self.say(f"{text}  {remaining}")

    def say(self, text: str) -> None:
        self.bar.console.print(printable(text), markup=False, highlight=False, emoji=False, soft_wrap=True)


def _in_notebook() -> bool:
    return Console().is_jupyter


def _console(quiet: bool) -> Console:
    """A notebook shows stderr as an error, and claims to be a terminal though it cannot move a cursor."""
    if _in_notebook():
        return Console(quiet=quiet, force_jupyter=False, force_terminal=False)
    return Console(stderr=True, quiet=quiet)


def bar(quiet: bool, *columns: bars.ProgressColumn) -> bars.Progress:
    """A bar on stderr that shows only in a terminal, and leaves nothing behind."""
    console = _console(quiet)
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
    with ExitStack() as stack:
        shown = stack.enter_context(bar(quiet, bars.TimeElapsedColumn(), bars.TextColumn("{task.fields[remaining]}")))
        cell = stack.enter_context(closing(CellBar())) if _in_notebook() and not quiet else None
        yield Progress(shown, cell)
