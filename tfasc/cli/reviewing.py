"""The command that opens a run's doubtful labels, and new audio, for listening."""

import sys
import threading
import webbrowser
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tfasc.cli.options import Set
from tfasc.cli.scoring import only_settings
from tfasc.errors import printable, tell

if TYPE_CHECKING:
    from tfasc.review.session import Session


def _sum_up(session: "Session") -> None:
    written = session.write_manifest()
    tally = session.tally()
    if not tally:
        return
    for finding in written.findings:
        tell(str(finding))
    if tally["dropped"] or tally["relabelled"]:
        tell(
            "note: Dropping or relabelling what the model gets wrong raises the accuracy even where the model is no "
            "better. Judge it on audio that you did not review."
        )
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in tally.items())
    tell(f"So far: {counts}. The manifest has {written.rows:,} rows. To train on it:")
    tell(session.folder.training_command())


def review(
    run: Annotated[Path, typer.Argument(help="The --out folder of `tfasc train`.")],
    unlabelled: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Propose the segments of this audio most worth labelling.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Write the rankings to RUN/review, and open no page.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="By default any free one.")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the page's address.")] = False,
    assignments: Set = None,
) -> None:
    """Listen to a run's suspect labels and to new audio, and correct them into a manifest."""
    settings = only_settings(assignments, "review", ("columns", "channel"))
    from tfasc.review import opening
    from tfasc.web import hosting
    from tfasc.web.review import application
    from tfasc.work import progress

    with ExitStack() as stack:
        listener = None if as_csv else stack.enter_context(hosting.listen(port=port))
        with progress.display(quiet=False) as shown:
            pool = unlabelled.expanduser() if unlabelled else None
            session = stack.enter_context(opening.opened(run.expanduser(), pool, shown, settings))
            session.write_manifest()
        if listener is None:
            print(printable(opening.write_suspects(session)))
            if unlabelled:
                print(printable(opening.write_proposals(session)))
        else:
            if sys.stdout.isatty() and not no_browser:
                threading.Thread(target=webbrowser.open, args=[hosting.address(listener)], daemon=True).start()
            hosting.run(application(session), listener, f"Reviewing {run}")
        _sum_up(session)
