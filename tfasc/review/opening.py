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
from tfasc.errors import UserError, printable
from tfasc.files import csv_text
from tfasc.findings import note
from tfasc.inference import stored
from tfasc.inference.opening import open_model
from tfasc.recordings import Recording
from tfasc.review import folder, following, proposals, scanning, source, suspects
from tfasc.review.items import ByTime, Item
from tfasc.review.journal import Journal
from tfasc.review.session import MAX_LISTED, Session
from tfasc.review.source import Original
from tfasc.runs import record
from tfasc.scoring.decisions import JOINER
from tfasc.work.progress import Progress

SUSPECTS, PROPOSALS = "suspects.csv", "proposals.csv"


def _inherited(corpus: str, review: folder.Folder) -> list[Item]:
    """If the corpus is the manifest of another run's review, what was decided there."""
    place = Path(corpus).resolve()
    home = place if place.is_dir() else place.parent
    if home == review.path or not (home / folder.INDEX).is_file():
        return []
    return [decision.item for decision in Journal(home).history]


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


@contextmanager
def opened(
    run: Path, pool: Path | None, shown: Progress, overrides: Mapping[str, Any] | None = None
) -> Iterator[Session]:
    """Findings go to `shown`. What was decided before is not asked again. `overrides` are of the corpus's reading."""
    answers = record.read(run)
    if runs.owner(run) != run:
        raise UserError(f"{run} is an earlier state of a run. Review the run itself: {runs.owner(run)}")
    if pool:
        _check_pool(pool, run)
    with folder.held(run) as review:
        review.check(runs.REVIEW_MANIFEST)
        journal = Journal(review.path)
        findings = list(journal.findings)
        settings = {**review.source_settings(), **(overrides or {})}
        corpus = source.read(settings, shown.checking)
        files = proposals.files_in(pool, corpus, review.path, findings) if pool else []
        if moved := following.moved((decision.item for decision in journal.history), corpus, files, run):
            journal.move(moved)
            findings.append(note(f"{len(moved):,} decision(s) follow their audio to where it is now."))
        shown.say(f"Task: {corpus.task}.")
        for finding in findings:
            shown.say(str(finding))
        decided = [decision.item for decision in journal.history] + _inherited(settings["corpus"], review)
        yield Session(
            folder=review,
            source=corpus,
            journal=journal,
            suspects=_open_suspects(answers, corpus, decided, shown),
            proposals=_open_proposals(pool, files, review, corpus, decided, shown) if pool else [],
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
