"""A batch of files, from their audio to the folder of results."""

import os
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import filelock
import loky

from tfasc import files
from tfasc.detection import choosing, hearing, sources, steps
from tfasc.detection.clocks import TimeReader
from tfasc.detection.events import Detection
from tfasc.detection.folder import CLIPS, STEPS, TRACKS, DetectionFolder, open_folder
from tfasc.detection.hearing import HearingJob, Listeners
from tfasc.detection.results import BatchSummary, ResultWriter
from tfasc.detection.written import Written
from tfasc.errors import UserError
from tfasc.inference.model import Model
from tfasc.inference.predictions import by_warning
from tfasc.work.progress import Progress, display


@dataclass(frozen=True)
class BatchOptions:
    """`Model.detect` describes them."""

    classes: choosing.Classes = None
    threshold: choosing.Threshold = None
    clips: bool = False
    tracks: bool = False
    channel: int | None = None
    time_pattern: str | None = None
    timezone: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    quiet: bool = True


@contextmanager
def _claimed(out: Path) -> Iterator[None]:
    """One command at a time writes a folder. What a killed one left half written is cleared away."""
    (out / STEPS).mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(out / STEPS / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(f"Another command is writing {out}. Wait for it, or give another --out.") from None
    try:
        pattern = f"{files.PARTIAL}*"
        below = [partial for name in (STEPS, CLIPS, TRACKS) for partial in (out / name).rglob(pattern)]
        for partial in [*out.glob(pattern), *below]:
            files.remove(partial)
        yield
    finally:
        lock.release()


def _listeners(model: Model, found: DetectionFolder, options: BatchOptions) -> AbstractContextManager[Listeners]:
    job = HearingJob(found.path / STEPS, found.fingerprint, options.channel)
    if options.scheduler:
        return hearing.on_cluster(options.scheduler, Path(found.model), job, found.audio)
    workers = options.workers or loky.cpu_count()
    return hearing.on_threads(model.on_cores(workers), job, workers)


def _hear_all(listeners: Listeners, root: Path, names: list[str], results: ResultWriter, progress: Progress) -> None:
    progress.expect(len(names))

    def show() -> None:
        hours = (results.summary.seconds + sum(listeners.under_way.copy().values())) / 3600
        progress.show(f"Listening {progress.done:,.0f}/{len(names):,} files, {hours:,.1f} h")

    for name, heard in zip(names, listeners.in_order((root / name for name in names), show)):
        listeners.under_way.pop(root / name, None)
        results.add(name, heard)
        progress.done += 1
        show()


def detect(model: Model, paths: Sequence[files.Place], out: Path, options: BatchOptions) -> BatchSummary:
    """Hear what has not been heard, and write all the results anew."""
    if options.workers is not None and options.workers < 1:
        raise UserError(f"workers is {options.workers}. Give 1 or more.")
    if options.scheduler and not model.folder:
        raise UserError("A cluster needs the model's files, and this model is on a server. Leave out --scheduler.")
    out = Path(os.path.abspath(out.expanduser()))
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give a folder for the results.")
    model.check_timelines()
    thresholds = choosing.thresholds(model.classes, model.decisions, options.classes, options.threshold)
    clock = TimeReader(options.time_pattern, options.timezone)
    audio = sources.find(paths, out, Written(out).names())
    found = DetectionFolder(
        path=out,
        audio=audio.root,
        model=os.path.abspath(model.folder) if model.folder else "",
        fingerprint=steps.model_fingerprint(model),
        classes=model.classes,
        decisions=model.decisions,
        channel=options.channel or model.channel,
        thresholds=thresholds,
        files=[],
    )
    with _claimed(out), display(options.quiet) as progress:
        results = ResultWriter(found, audio, clock, model.sample_rate, clips=options.clips, tracks=options.tracks)
        with results.writing(), _listeners(model, found, options) as listeners:
            _hear_all(listeners, audio.root, audio.files, results, progress)
    return results.summary


def rows(model: Model, paths: Sequence[files.Place], out: files.Place | None, options: BatchOptions) -> list[Detection]:
    """For `Model.detect`. A file that cannot be heard is named in a warning."""
    if options.scheduler and out is None:
        raise UserError("A cluster's workers write into `out`. Give a folder that they can all reach.")
    if (options.clips or options.tracks) and out is None:
        raise UserError("Clips and tracks are written into `out`. Give that folder.")
    with tempfile.TemporaryDirectory(prefix="tfasc-") if out is None else nullcontext(str(out)) as place:
        summary = detect(model, paths, Path(place), options)
        if not summary.files:
            raise UserError(*summary.problems)
        for message in [*summary.problems, *by_warning(summary.warnings)]:
            warnings.warn(message, stacklevel=3)
        return list(open_folder(place).detections())
