"""The command that opens a run's doubtful labels, new audio and detections for listening."""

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
    from tfasc.review.precision import EstimatedCount
    from tfasc.review.session import Session


def _about(count: "EstimatedCount") -> str:
    if count.low == count.high:
        return f"{count.likeliest:,}"
    return f"about {count.likeliest:,} ({count.low:,} to {count.high:,})"


def _tell_estimates(session: "Session") -> None:
    from tfasc.review import detections, precision

    classes = session.checked()
    for label, _, _, estimate in classes:
        if estimate:
            threshold, count, real = estimate.at_own
            tell(
                f"{label}: of {count:,} detections at {threshold:g}, {_about(real)} are real. "
                f"With fainter ones, the real events are {_about(estimate.events)}."
            )
    if option := detections.threshold_option(classes, precision.USUALLY_WANTED):
        tell(f"For a precision of about {precision.USUALLY_WANTED}% with this model, give tfasc detect {option}")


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
    _tell_estimates(session)
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in tally.items())
    tell(f"So far: {counts}. The manifest has {written.rows:,} rows. To train on it:")
    tell(session.folder.training_command())


def review(
    run: Annotated[Path, typer.Argument(help="The --out folder of `tfasc train`.")],
    unlabelled: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Propose the segments of this audio most worth labelling.")
    ] = None,
    detections: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Check what `tfasc detect` wrote to this --out folder.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Write the rankings to RUN/review, and open no page.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="By default any free one.")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the page's address.")] = False,
    assignments: Set = None,
) -> None:
    """Listen to a run's suspect labels, new audio or detections, and turn your answers into a manifest."""
    settings = only_settings(assignments, "review", ("columns", "channel"))
    from tfasc.review import opening
    from tfasc.web import hosting
    from tfasc.web.review import application
    from tfasc.work import progress

    with ExitStack() as stack:
        listener = None if as_csv else stack.enter_context(hosting.listen(port=port))
        with progress.display(quiet=False) as shown:
            pool = unlabelled.expanduser() if unlabelled else None
            session = stack.enter_context(opening.opened(run.expanduser(), pool, shown, settings, detections))
            session.write_manifest()
        if listener is None:
            print(printable(opening.write_suspects(session)))
            if unlabelled:
                print(printable(opening.write_proposals(session)))
            if detections:
                print(printable(opening.write_detections(session)))
        else:
            if sys.stdout.isatty() and not no_browser:
                threading.Thread(target=webbrowser.open, args=[hosting.address(listener)], daemon=True).start()
            hosting.run(application(session), listener, f"Reviewing {run}")
        _sum_up(session)
