"""The segments of unlabelled audio that are most worth labelling."""

import itertools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from tfasc.corpora.readers.inventory import Inventory
from tfasc.errors import UserError
from tfasc.findings import Finding, note
from tfasc.recordings import Recording
from tfasc.review import items, ranking
from tfasc.review.items import PROPOSAL, TOUCH_SECONDS, Item
from tfasc.review.source import Original


def files_in(pool: Path, source: Original, review: Path, findings: list[Finding]) -> list[str]:
    """The audio of a folder, or one file, without what is labelled from end to end or lies in the review's folder."""
    files = [items.full_path(pool)]
    if pool.is_dir():
        inventory = Inventory(pool)
        findings += [note(f"In {pool}, {message}") for message in inventory.passed_over(inventory.audio, "")]
        files = [items.full_path(pool / file) for file in inventory.audio]
    files = [file for file in dict.fromkeys(files) if not file.startswith(f"{review}{os.sep}")]
    if not files:
        raise UserError(f"--unlabelled {pool} holds no audio files.")

    unlabelled = [file for file in files if os.path.realpath(file) not in source.labelled_files]
    if len(unlabelled) < len(files):
        message = f"In {pool}, {len(files) - len(unlabelled):,} file(s) are in the corpus, and are not proposed."
        findings.append(note(message))
    return unlabelled


def _overlaps(segments: np.ndarray, recordings: Iterable[Recording]) -> np.ndarray:
    """For each of one file's segments, whether it shares time with any of the recordings."""
    overlaps = np.zeros(len(segments), bool)
    for recording in recordings:
        first = np.searchsorted(segments["end"], recording.start + TOUCH_SECONDS)
        stop = np.searchsorted(segments["start"], recording.until - TOUCH_SECONDS, side="right")
        overlaps[first:stop] = True
    return overlaps


def _item(file: str, segments: np.ndarray, number: int, classes: list[str], channel: int | None) -> Item:
    segment = segments[number]
    is_named = segment["classes"] >= 0
    opinion = items.opinion(classes, segment["classes"][is_named], segment["probabilities"][is_named])
    recording = items.asked(
        file=file,
        start=float(segment["start"]),
        end=float(segment["end"]) if len(segments) > 1 else None,
        seconds=round(float(segment["end"] - segment["start"]), 3),
    )
    return Item(
        kind=PROPOSAL,
        recording=recording._replace(channel=items.heard_on(file, channel)),
        predicted=tuple(sorted(name for name, _ in itertools.compress(opinion, segment["predicted"]))),
        opinion=opinion,
        score=float(segment["uncertainty"]),
        known=bool(segment["known"]),
    )


def rank(
    scanned: Mapping[str, np.ndarray],
    classes: list[str],
    settled: Iterable[Recording],
    count: int,
    channel: int | None = None,
) -> list[Item]:
    """Up to `count`, best first. None overlaps what is `settled`, and what is like that comes late."""
    if not scanned:
        return []
    files = list(scanned)
    by_time = items.ByTime(settled)

    def joined(field: str) -> np.ndarray:
        return np.concatenate([segments[field] for segments in scanned.values()])

    worths = ranking.worth(joined("uncertainty"), is_unknown=~joined("known"))
    is_settled = np.concatenate([_overlaps(scanned[file], by_time.of_file(file)) for file in files])
    picks = ranking.propose(worths, joined("position"), count, is_settled)

    firsts = np.cumsum([0, *map(len, scanned.values())])
    file_numbers = np.searchsorted(firsts, picks, side="right") - 1
    return [
        _item(files[number], scanned[files[number]], pick - firsts[number], classes, channel)
        for pick, number in zip(picks, file_numbers)
    ]
