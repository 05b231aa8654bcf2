"""A run's labels, the likeliest to be wrong first. Each is judged by models that never trained on its group."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfasc.review import items, ranking
from tfasc.review.items import SUSPECT, ByTime, Item, Labels, Ranged
from tfasc.review.source import Row, Source
from tfasc.scoring.tested import Tested

HEARD = 0.5  # With several labels, the probability from which a class speaks against its absence.


class _Judged(NamedTuple):
    """A recording of the run that has held-out posteriors."""

    file: str
    start: float
    end: float | None
    seconds: float
    labels: Labels
    posteriors: np.ndarray


def _judged(tested: Tested) -> list[_Judged]:
    has_posteriors = ~np.isnan(tested.posteriors).any(axis=1)
    return [
        _Judged(items.full_path(entry.file), entry.start, entry.end, entry.seconds, entry.labels, posteriors)
        for entry, posteriors in itertools.compress(zip(tested.recordings, tested.posteriors), has_posteriors)
    ]


def _item(heard: _Judged | Row, posteriors: np.ndarray, score: float, predicted: Labels, classes: list[str]) -> Item:
    likeliest = items.likeliest(posteriors)
    return Item(
        kind=SUSPECT,
        file=heard.file,
        start=heard.start,
        end=heard.end,
        seconds=heard.seconds,
        labels=heard.labels,
        predicted=predicted,
        opinion=items.opinion(classes, likeliest, posteriors[likeliest]),
        score=float(score),
    )


def _recordings(judged: list[_Judged], tested: Tested) -> Iterator[Item]:
    classes = tested.classes
    for recording in judged:
        posteriors = recording.posteriors
        labelled = np.array([name in recording.labels for name in classes])
        if tested.record.has_several_labels:
            predicted = tuple(itertools.compress(classes, posteriors >= HEARD))
        else:
            predicted = (classes[posteriors.argmax()],)
        yield _item(recording, posteriors, float(ranking.suspicion(posteriors, labelled)), predicted, classes)


def _marked_events(windows: ByTime[_Judged], source: Source, classes: list[str]) -> Iterator[Item]:
    """An event is suspect if its class is heard in none of its windows."""
    for event in source.rows:
        of_event = [window for window in windows.overlapping(event) if set(event.labels) & set(window.labels)]
        if not of_event:
            continue
        posteriors = np.max([window.posteriors for window in of_event], axis=0)
        others = {label for row in source.by_time.overlapping(event) if row != event for label in row.labels}
        strongest = [classes[index] for index in items.likeliest(posteriors) if posteriors[index] >= HEARD]
        predicted = tuple(name for name in strongest if name not in others - set(event.labels))[:1]
        yield _item(event, posteriors, 1 - posteriors[classes.index(event.labels[0])], predicted, classes)


def _missed_events(windows: list[_Judged], source: Source, classes: list[str]) -> Iterator[Item]:
    """Stretches in which a class is heard, and which touch no event of that class."""
    for column, name in enumerate(classes):
        stretches: list[list[_Judged]] = []
        for window in (window for window in windows if window.posteriors[column] >= HEARD):
            last = stretches[-1][-1] if stretches else None
            if last and last.file == window.file and window.start <= items.end_of(last):
                stretches[-1].append(window)
            else:
                stretches.append([window])
        for stretch in stretches:
            end = items.end_of(stretch[-1])
            whole = stretch[0]._replace(end=end, seconds=end - stretch[0].start, labels=())
            is_marked = any(name in row.labels for row in source.by_time.overlapping(whole))
            if source.by_time.of_file(whole.file) and not is_marked:
                posteriors = np.max([window.posteriors for window in stretch], axis=0)
                yield _item(whole, posteriors, posteriors[column], (name,), classes)


def _key(ranged: Ranged, labels: Labels) -> tuple[object, ...]:
    return ranged.file, ranged.start, ranged.end, labels


def rank(tested: Tested, source: Source) -> list[Item]:
    """Only what the source still holds, under the label that was trained on."""
    judged = _judged(tested)
    if source.has_events:
        found = [
            *_marked_events(ByTime(judged), source, tested.classes),
            *_missed_events(judged, source, tested.classes),
        ]
    else:
        held = {_key(row, row.labels) for row in source.rows}
        found = list(_recordings([each for each in judged if _key(each, each.labels) in held], tested))
    in_order = sorted(found, key=lambda item: -item.score)
    first_of_each: dict[tuple[object, ...], Item] = {}  # Two classes may be missed in the very same stretch.
    for item in in_order:
        first_of_each.setdefault(_key(item, item.labels), item)
    return list(first_of_each.values())


def unranked(suspects: list[Item], source: Source) -> list[Row]:
    """The labelled rows that are not among the suspects."""
    ranked = {_key(item, item.labels) for item in suspects}
    return [row for row in source.rows if row.labels and _key(row, row.labels) not in ranked]
