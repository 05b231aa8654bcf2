"""`tfasc detect`: what was heard, where and when."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import tfasc
from tfasc.cli.options import (
    AudioPaths,
    Channel,
    ModelArgument,
    SchedulerOption,
    StdinChannels,
    StdinEncoding,
    StdinRate,
    Workers,
)
from tfasc.cli.predicting import USUAL_COLLECTION, reads_stdin
from tfasc.errors import UserError, printable, refuse, tell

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
    paths: AudioPaths,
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
    webhook: Annotated[str | None, typer.Option(metavar="URL", help="POST each event of stdin here.")] = None,
    mqtt: Annotated[
        str | None, typer.Option(metavar="mqtt://HOST/TOPIC", help="Publish each event of stdin here.")
    ] = None,
    sample_rate: StdinRate = None,
    channels: StdinChannels = None,
    encoding: StdinEncoding = None,
) -> None:
    """Find what was heard, where and when, in any amount of audio. Run it again, and it does only what is left."""
    from tfasc.audio import pcm

    layout = pcm.described(sample_rate, channels, encoding)
    if reads_stdin("detect", paths, has_layout=bool(layout)):
        from tfasc.cli import alerting

        for_files = {
            "out": out,
            "clips": clips,
            "tracks": tracks,
            "time-pattern": time_pattern,
            "timezone": timezone,
            "workers": workers,
            "scheduler": scheduler,
        }
        refuse(f"--{name} is for files, and not for stdin. Leave it out." for name in for_files if for_files[name])
        gc.set_threshold(*USUAL_COLLECTION)
        alerting.listen(
            model, classes=classes, threshold=threshold, webhook=webhook, mqtt=mqtt, pcm=layout, channel=channel
        )
        return
    if webhook is not None or mqtt is not None:
        raise UserError("--webhook and --mqtt are for live audio: tfasc detect MODEL - < FILE")

    from tfasc.detection import batch
    from tfasc.work.memory import keep_freed_memory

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
    keep_freed_memory()
    opened = tfasc.load(model)
    gc.freeze()  # So that collecting passes over all that was imported.
    gc.set_threshold(*USUAL_COLLECTION)
    summary = batch.detect(opened, paths, out or FOUND, options)
    _print_summary(summary, out or FOUND)
    refuse(summary.problems)
