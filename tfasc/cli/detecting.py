"""`tfasc detect`: what was heard, where and when."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import tfasc
from tfasc.cli.options import Channel, ModelArgument, SchedulerOption, Workers
from tfasc.cli.predicting import USUAL_COLLECTION
from tfasc.errors import printable, refuse, tell

if TYPE_CHECKING:
    from tfasc.detection.results import BatchSummary

FOUND = Path("found")
LISTED_CLASSES = 15


def _print_summary(summary: "BatchSummary", out: Path) -> None:
    from tfasc.cli import formats
    from tfasc.detection import folder

    formats.tell_warnings(summary.warnings)
    for note in summary.notes:
        tell(f"note: {note}")
    earlier = summary.files - summary.new_files
    heard = f"{summary.seconds / 3600:,.2f} h of {summary.files:,} file(s)"
    print(f"{summary.detections.total():,} detection(s) in {heard}", end="")
    print(f", of which {earlier:,} had been heard before." if earlier else ".")
    for label, count in summary.detections.most_common(LISTED_CLASSES):
        print(f"{count:>9,}  {printable(label)}")
    if len(summary.detections) > LISTED_CLASSES:
        print(f"{'':>9}  and {len(summary.detections) - LISTED_CLASSES} more classes")
    print(printable(f"The table is {out / folder.TABLE}, and the report {out / folder.REPORT}."))


def detect(
    model: ModelArgument,
    paths: Annotated[list[str], typer.Argument(metavar="FILE_OR_DIR...", help="Or - alone, for audio on stdin.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="For the results. By default found.")] = None,
    classes: Annotated[str | None, typer.Option(metavar="A,B", help="The classes to find. By default all.")] = None,
    threshold: Annotated[
        str | None, typer.Option(metavar="P", help="Replaces the model's own: 0.4, or dog=0.4,cat=0.7.")
    ] = None,
    clips: Annotated[bool, typer.Option("--clips", help="Also cut a WAV file of each detection.")] = False,
    tracks: Annotated[bool, typer.Option("--tracks", help="Also write an Audacity track for each file.")] = False,
    time_pattern: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="How names give the time, such as %d.%m.%Y_%H%M.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of the clock times: UTC, +02:00 or Europe/Berlin.")
    ] = None,
    channel: Channel = None,
    workers: Workers = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Find what was heard, where and when, in any amount of audio. Run it again, and it does only what is left."""
    from tfasc.detection import batch

    options = batch.BatchOptions(
        classes=classes,
        threshold=threshold,
        clips=clips,
        tracks=tracks,
        channel=channel,
        time_pattern=time_pattern,
        timezone=timezone,
        workers=workers,
        scheduler=scheduler,
        quiet=False,
    )
    opened = tfasc.load(model)
    gc.freeze()
    gc.set_threshold(*USUAL_COLLECTION)
    summary = batch.detect(opened, paths, out or FOUND, options)
    _print_summary(summary, out or FOUND)
    refuse(summary.problems)
