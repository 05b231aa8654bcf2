"""From a run and a pool of unlabelled audio to a session, and its rankings as tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tfasc import runs
from tfasc.corpora.listing import examples
from tfasc.detection.folder import DetectionFolder, open_folder
from tfasc.errors import UserError, printable
from tfasc.files import csv_text
from tfasc.findings import Finding, note
from tfasc.inference import stored
from tfasc.inference.opening import open_model
from tfasc.recordings import Recording, TaskKind
from tfasc.review import detections, folder, following, marks, proposals, scanning, source, suspects
from tfasc.review.items import ByTime, Decision, Item, full_path
from tfasc.review.journal import Journal
from tfasc.review.session import MAX_LISTED, Session
from tfasc.review.source import Original
from tfasc.runs import record
from tfasc.scoring.decisions import JOINER
from tfasc.work.progress import Progress

SUSPECTS, PROPOSALS = "suspects.csv", "proposals.csv"
DETECTIONS = "detections-to-check.csv"


def _inherited(corpus: str, review: folder.Folder) -> list[Decision]:
    """If the corpus is the manifest of another run's review, what was decided there."""
    place = Path(corpus).resolve()
    home = place if place.is_dir() else place.parent
    if home == review.path or not (home / folder.INDEX).is_file():
        return []
    return Journal(home).history


def _open_suspects(answers: record.Record, corpus: Original, decided: list[Item], shown: Progress) -> list[Item]:
    by_time = ByTime(item.recording for item in decided)
    classes_heard: dict[Recording, set[str]] = defaultdict(set)
    for item in decided:
        classes_heard[item.recording] |= {*item.predicted, *item.labels}

    def is_decided(recording: Recording) -> bool:
        return any(earlier.id == recording.id for earlier in by_time.overlapping(recording))

    def is_answered(item: Item) -> bool:
        """A stretch in which the model hears an unmarked event moves a little with each training."""
        if corpus.has_events and not item.labels:
            return any(set(item.predicted) & classes_heard[earlier] for earlier in by_time.overlapping(item.recording))
        return is_decided(item.recording)

    ranked = suspects.rank(answers, corpus)
    unranked = [row for row in suspects.unranked(ranked, corpus) if not is_decided(row)]
    if unranked:
        message = (
            f"{len(unranked):,} label(s) are not ranked, as training never held them out or they have changed "
            f"since: {examples([row.id for row in unranked])}."
        )
        shown.say(str(note(message)))
    return [item for item in ranked if not is_answered(item)]


def _check_pool(pool: Path, run: Path) -> None:
    if not pool.exists():
        raise UserError(f"--unlabelled {pool} does not exist. Give a folder of audio.")
    if stored.read_facts(runs.deployed_model(run))["format"] < 2:
        raise UserError(f"The model of {run} is of format 1, which gives no embeddings. Train it again.")


def _open_proposals(
    pool: Path, files: list[str], review: folder.Folder, corpus: Original, decided: list[Item], shown: Progress
) -> list[Item]:
    model = runs.deployed_model(review.run)

    def show(files_done: int, file: str, seconds: float) -> None:
        text = f"Scanning {files_done + 1:,}/{len(files):,}: {printable(Path(file).name)}, {seconds:,.0f} s"
        shown.show(text, under_way=files_done / len(files))

    shown.expect(1)
    results = scanning.scan(files, model.name, partial(open_model, model), review.path, show)
    scanned = {file: result for file, result in results.items() if isinstance(result, np.ndarray)}
    for error in (result for result in results.values() if isinstance(result, UserError)):
        shown.say(str(note(f"Left out of the pool: {error}")))
    if files and not scanned:
        raise UserError(f"None of the audio in {pool} can be read.")
    shown.say(f"The pool has {sum(map(len, scanned.values())):,} segments in {len(scanned):,} files.")
    settled = [item.recording for item in decided] + corpus.rows
    return proposals.rank(scanned, stored.read_facts(model)["classes"], settled, MAX_LISTED, corpus.channel)


def _open_detections(path: Path, run: Path, findings: list[Finding]) -> DetectionFolder:
    task = runs.read_index(run)["task"]
    if task != TaskKind.EVENTS:
        raise UserError(
            f"Checked detections train a model of events, and the task of {run} is {task}. "
            "To label new audio for it, give that audio to --unlabelled."
        )
    found = open_folder(path)
    if not (found.model and Path(found.model).resolve().is_relative_to(run.resolve())):
        model = found.model or "a server's model"
        findings.append(note(f"{path} was found by {model}. The estimates and thresholds hold for that one."))
    return found


@contextmanager
def opened(
    run: Path,
    pool: Path | None,
    shown: Progress,
    overrides: Mapping[str, Any] | None = None,
    detected: Path | None = None,
) -> Iterator[Session]:
    """Findings go to `shown`. What was decided before is not asked again.

    `overrides` are of the corpus's reading, and `detected` is the --out folder of `tfasc detect`.
    """
    answers = record.read(run)
    if runs.owner(run) != run:
        raise UserError(f"{run} is an earlier state of a run. Review the run itself: {runs.owner(run)}")
    if pool:
        _check_pool(pool, run)
    findings: list[Finding] = []
    found = _open_detections(detected, run, findings) if detected else None
    with folder.held(run) as review:
        review.check(runs.REVIEW_MANIFEST)
        journal = Journal(review.path)
        findings += journal.findings
        settings = {**review.source_settings(), **(overrides or {})}
        corpus = source.read(settings, shown.checking)
        files = proposals.files_in(pool, corpus, review.path, findings) if pool else []
        candidates = detections.read(found, corpus, findings) if found else None
        heard = [full_path(found.audio / each.file) for each in found.files] if found else []
        if moved := following.moved((decision.item for decision in journal.history), corpus, files + heard, run):
            journal.move(moved)
            findings.append(note(f"{len(moved):,} decision(s) follow their audio to where it is now."))
        shown.say(f"Task: {corpus.task}.")
        for finding in findings:
            shown.say(str(finding))
        earlier = [*journal.history, *_inherited(settings["corpus"], review)]
        decided = [item for decision in earlier for item in marks.touched(decision)]
        yield Session(
            folder=review,
            source=corpus,
            journal=journal,
            suspects=_open_suspects(answers, corpus, decided, shown),
            proposals=_open_proposals(pool, files, review, corpus, decided, shown) if pool else [],
            candidates=candidates,
        )


def _cells(rank: int, item: Item) -> list[object]:
    start, end = ("", "") if item.recording.is_whole_file else (item.recording.start, item.recording.end)
    return [rank, item.file, start, end, JOINER.join(item.predicted), item.opinion[0][1], round(item.score, 6)]


def write_suspects(session: Session) -> Path:
    header = ["rank", "file", "start", "end", "predicted", "confidence", "suspicion", "label"]
    rows = [[*_cells(rank, item), JOINER.join(item.labels)] for rank, item in enumerate(session.suspects, 1)]
    return session.folder.write(SUSPECTS, csv_text([header, *rows]))


def write_proposals(session: Session) -> Path:
    header = ["rank", "file", "start", "end", "predicted", "confidence", "uncertainty", "known"]
    rows = [[*_cells(rank, item), str(item.known).lower()] for rank, item in enumerate(session.proposals, 1)]
    return session.folder.write(PROPOSALS, csv_text([header, *rows]))


def write_detections(session: Session) -> Path:
    header = ["rank", "file", "start", "end", "predicted", "confidence"]
    rows = [_cells(rank, item)[: len(header)] for rank, item in enumerate(session.detections, 1)]
    return session.folder.write(DETECTIONS, csv_text([header, *rows]))
