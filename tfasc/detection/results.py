"""The tables, tracks and clips of a batch, written as its files are heard."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from tfasc.detection import clips, clocks, folder, page, sources, tables
from tfasc.detection.events import Detection
from tfasc.detection.folder import DetectionFolder, HeardFile
from tfasc.detection.hearing import FileOutcome
from tfasc.detection.sources import Sources
from tfasc.detection.tally import Tally
from tfasc.detection.written import Written, refusing_bad_names
from tfasc.errors import UserError
from tfasc.files import csv_text
from tfasc.inference.timelines import Warnings

FILE_HEADINGS = ("file", "seconds", "detections", "time", "time_from", "warnings", "error")


@dataclass
class BatchSummary:
    files: int = 0  # That were heard, now or earlier.
    new_files: int = 0
    seconds: float = 0.0
    detections: Counter[str] = field(default_factory=Counter)  # By class.
    warnings: dict[str, Warnings] = field(default_factory=dict)  # By file.
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class ResultWriter:
    """Files are added in order, within `writing`. The tables replace the last ones when that ends."""

    def __init__(
        self,
        found: DetectionFolder,
        audio: Sources,
        clock: clocks.TimeReader,
        sample_rate: int,
        *,
        clips: bool,
        tracks: bool,
    ) -> None:
        self.summary = BatchSummary(problems=list(audio.problems))
        self._found = found
        self._audio = audio
        self._clock = clock
        self._is_wanted = {folder.CLIPS: clips, folder.TRACKS: tracks}
        self._names: dict[str, set[str]] = defaultdict(set)  # Of what belongs in those two folders.
        self._stems = sources.stems(audio.files)
        self._raven = tables.RavenTable(sample_rate, found.channel, of_detections=True)
        self._tally = Tally()
        self._written = Written(found.path)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with ExitStack() as stack:
            self._table, self._file_table, self._raven_table = (
                stack.enter_context(self._written.text(name)) for name in (folder.TABLE, folder.FILES, folder.RAVEN)
            )
            self._table.write(csv_text([Detection._fields]))
            self._file_table.write(csv_text([FILE_HEADINGS]))
            self._raven_table.write(self._raven.header())
            yield
            report = stack.enter_context(self._written.text(folder.REPORT))
            report.write(page.html(self._found, self._tally, self.summary.problems))
            for table in (report, self._table, self._file_table, self._raven_table):
                table.flush()  # So that a full disk shows before any table is replaced.
            self._found.save()
        self._tidy()

    def _tidy(self) -> None:
        notes = self.summary.notes
        for name, is_wanted in self._is_wanted.items():
            if is_wanted:
                self._written.keep_only(name, self._names[name])
            elif (self._found.path / name).is_dir():
                notes.append(f"{self._found.path / name} is left as it was. To bring it up to date, add --{name}.")
        if edited := self._written.set_aside:
            notes.append(f"{len(edited):,} file(s) had been edited, and are kept aside, such as {edited[0]}.")
        if others := self._audio.passed_over:
            notes.append(f"{len(others):,} file(s) are hidden or not audio, and were left out, such as {others[0]}.")
        if timeless := [heard.file for heard in self._found.files if not heard.time]:
            notes.append(f"{len(timeless):,} file(s) have no clock time, such as {timeless[0]}. See --time-pattern.")

    def _write_track(self, heard: HeardFile, detections: list[Detection]) -> None:
        name = f"{folder.TRACKS}/{self._stems[heard.file]}{tables.TRACK_ENDING}"
        self._names[folder.TRACKS].add(name)
        with self._written.text(name) as track:
            track.write(tables.audacity_track(detections))

    def _write_clips(self, heard: HeardFile, detections: list[Detection]) -> None:
        named = {clips.name_of(detection, self._stems[heard.file]): detection for detection in detections}
        self._names[folder.CLIPS].update(named)
        clips.write(self._found.audio / heard.file, heard.seconds, self._found.channel, named, self._written)

    def _write_extras(self, heard: HeardFile, detections: list[Detection]) -> None:
        for name, write in ((folder.TRACKS, self._write_track), (folder.CLIPS, self._write_clips)):
            try:
                if self._is_wanted[name]:
                    with refusing_bad_names(heard.file):
                        write(heard, detections)
            except UserError as error:
                self.summary.problems += error.args

    def add(self, file: str, hearing: FileOutcome) -> None:
        facts = hearing.facts
        start = self._clock.start(self._found.audio / file, facts and facts.header)
        when = (clocks.iso(start.time), start.source)
        if not facts:
            self.summary.problems.append(hearing.error)
            self._file_table.write(csv_text([(file, "0.000", None, *when, None, hearing.error)]))
            return
        heard = HeardFile(file, facts.seconds, start.time, hearing.steps)
        detections = self._found.detections_in(heard, self._found.thresholds)
        warnings = facts.warnings | ({"clock": start.warning} if start.warning else {})
        file_row = (file, f"{facts.seconds:.3f}", len(detections), *when, " ".join(warnings.values()), None)
        self._found.files.append(heard)
        self._table.write(tables.detection_rows(detections))
        self._file_table.write(csv_text([file_row]))
        self._raven_table.write(self._raven.rows(self._found.audio / file, facts.seconds, detections))
        self._tally.add(heard, detections)
        self._write_extras(heard, detections)

        self.summary.files += 1
        self.summary.new_files += hearing.is_new
        self.summary.seconds += facts.seconds
        self.summary.detections.update(detection.label for detection in detections)
        if warnings:
            self.summary.warnings[file] = warnings
