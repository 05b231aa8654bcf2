"""Cutting long recordings without decoding them again: into blocks of time, and into their labelled parts."""

import math
from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tfasc.audio.ranges import END_SLACK_SECONDS
from tfasc.corpora.checked import Corpus, Cut
from tfasc.corpora.folds.splits import Split
from tfasc.corpora.groups import linking
from tfasc.corpora.readers import labelling
from tfasc.files import fingerprint
from tfasc.findings import error
from tfasc.recordings import Recording

BLOCKS_PER_FOLD = 4
MIN_BLOCK_SECONDS = 10
GAP_SHARE, MAX_GAP_SECONDS = 0.1, 10
MIN_PIECE_SECONDS = 1


class Stretch(NamedTuple):
    """Of one recording, in seconds from the start of its file."""

    recording: int
    start: float
    end: float
    group: int


def with_events_checked(corpus: Corpus, points: set[str]) -> Corpus:
    """Refuse events outside their file, and end the open ones with it. A point may lie at the very end."""
    recordings, problems = [], []
    for recording, info in zip(corpus.recordings, corpus.infos):
        for event in recording.events or ():
            is_point = Recording(recording.file, event.label, start=event.start, end=event.end).id in points
            overruns = info.seconds + END_SLACK_SECONDS < event.end < math.inf and not is_point
            if overruns or event.start >= info.seconds:
                problems.append(
                    f"{event.place or recording.file} has a range that lies outside {recording.file}, which lasts "
                    f"{info.seconds:.3f} s. Give its start and end in seconds."
                )
        ended = tuple(event._replace(end=min(event.end, info.seconds)) for event in recording.events or ())
        recordings.append(recording if recording.is_example else recording._replace(events=ended))
    return replace(corpus, recordings=recordings).adding(map(error, problems))


def whole(corpus: Corpus) -> list[Stretch]:
    return [
        Stretch(index, recording.start, recording.start + info.seconds, int(group))
        for index, (recording, info, group) in enumerate(zip(corpus.recordings, corpus.infos, corpus.groups))
    ]


def block_seconds(corpus: Corpus, folds: int) -> float:
    """So that each fold gets a few blocks, and with one label each, some of every class."""
    seconds = np.array([info.seconds for info in corpus.infos])
    length = seconds.sum() / (BLOCKS_PER_FOLD * folds)
    if not corpus.has_several_labels:
        length = min(length, np.bincount(corpus.labels, seconds).min() / folds)
    return max(round(length), MIN_BLOCK_SECONDS)


def gap_seconds(block: float) -> float:
    return min(GAP_SHARE * block, MAX_GAP_SECONDS)


def in_blocks(corpus: Corpus, block: float) -> list[Stretch]:
    """Each block of a file's time is a group. Its last seconds are left out, so that neighbours do not touch."""
    groups: dict[tuple[int, int], int] = {}
    stretches = []
    for stretch in whole(corpus):
        if corpus.has_events and corpus.recordings[stretch.recording].is_example:
            stretches.append(stretch._replace(group=groups.setdefault((stretch.group, -1), len(groups))))
            continue
        for number in range(int(stretch.start // block), math.ceil(stretch.end / block)):
            start = max(stretch.start, number * block)
            end = min(stretch.end, (number + 1) * block - gap_seconds(block))
            if end - start >= min(MIN_PIECE_SECONDS, stretch.end - stretch.start):
                group = groups.setdefault((stretch.group, number), len(groups))
                stretches.append(Stretch(stretch.recording, start, end, group))
    return stretches


def labelled(corpus: Corpus, stretches: list[Stretch], background: Container[str] = ()) -> list[Stretch]:
    """The parts of the stretches that some event covers. Examples and the `background` files are labelled whole."""
    parts: list[Stretch] = []
    for stretch in stretches:
        first = len(parts)
        recording = corpus.recordings[stretch.recording]
        if recording.is_example or recording.file in background:
            parts.append(stretch)
            continue
        for event in recording.events or ():
            start, end = max(event.start, stretch.start), min(event.end, stretch.end)
            if len(parts) > first and start <= parts[-1].end:
                parts[-1] = parts[-1]._replace(end=max(end, parts[-1].end))
            elif start < end:
                parts.append(stretch._replace(start=start, end=end))
    return parts


def _derived(corpus: Corpus, recordings: list[Recording], cut: Cut, groups: list[int]) -> Corpus:
    infos = []
    for recording, source in zip(recordings, cut.source_of.tolist()):
        info = corpus.infos[source]
        samples = round(((recording.end or 0) - recording.start) * info.sample_rate)
        digest = fingerprint(info.digest, recording.start, recording.end)
        infos.append(info._replace(samples=samples, digest=digest, sketch=b"", colour=b""))
    folds = []
    for fold in corpus.folds:
        train, test = (np.flatnonzero(np.isin(cut.source_of, side)) for side in (fold.train, fold.test))
        folds.append(Split(fold.name, train, test))
    return replace(
        corpus,
        recordings=recordings,
        infos=infos,
        duplicates=linking.connect([info.digest for info in infos]),
        groups=np.unique(groups, return_inverse=True)[1],
        folds=folds,
        cut=cut,
    )


def _ranged(recording: Recording, start: float, end: float) -> Recording:
    ranged = recording._replace(start=round(float(start), 6), end=round(float(end), 6))
    if recording.events is None:
        return ranged
    events = tuple(event for event in recording.events if event.start < end and event.end > start)
    return ranged._replace(events=events, labels=tuple(sorted({event.label for event in events})))


def as_recordings(corpus: Corpus, stretches: list[Stretch]) -> Corpus:
    """Each stretch is a recording, with the label or the events of the one that it was cut from."""
    recordings = [_ranged(corpus.recordings[each.recording], each.start, each.end) for each in stretches]
    if corpus.has_events:
        recordings = labelling.stratified(recordings)
    cut = Cut(source=corpus, source_of=np.array([each.recording for each in stretches]))
    return _derived(corpus, recordings, cut, [each.group for each in stretches])
