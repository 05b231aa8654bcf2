"""A run's labels, the likeliest to be wrong first. Each is judged by models that never trained on its group."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from tfasc.recordings import Recording
from tfasc.review import items, ranking
from tfasc.review.items import SUSPECT, ByTime, Item, identity
from tfasc.review.source import Original
from tfasc.runs.record import Record

HEARD = 0.5  # With several labels, the probability from which a class speaks against its absence.

Judged = dict[Recording, np.ndarray]  # The recordings of a run that have held-out posteriors, with those.


def _judged(record: Record) -> Judged:
    has_posteriors = ~np.isnan(record.posteriors).any(axis=1)
    return {
        recording._replace(file=items.full_path(recording.file)): posteriors
        for recording, posteriors in itertools.compress(zip(record.recordings, record.posteriors), has_posteriors)
    }


def _item(
    heard: Recording, posteriors: np.ndarray, score: float, predicted: tuple[str, ...], classes: list[str]
) -> Item:
    likeliest = items.likeliest(posteriors)
    return Item(
        kind=SUSPECT,
        recording=items.asked(heard.file, heard.start, heard.end, heard.seconds, heard.all_labels),
        predicted=predicted,
        opinion=items.opinion(classes, likeliest, posteriors[likeliest]),
        score=float(score),
    )


def _recordings(judged: Judged, source: Original, record: Record) -> Iterator[Item]:
    classes = record.classes
    held = set(map(identity, source.rows))
    for recording, posteriors in judged.items():
        if identity(recording) not in held:
            continue
        labelled = np.array([name in recording.all_labels for name in classes])
        if record.has_several_labels:
            predicted = tuple(itertools.compress(classes, posteriors >= HEARD))
        else:
            predicted = (classes[posteriors.argmax()],)
        yield _item(recording, posteriors, float(ranking.suspicion(posteriors, labelled)), predicted, classes)


def _marked_events(judged: Judged, source: Original, classes: list[str]) -> Iterator[Item]:
    """An event is suspect if its class is heard in none of its windows."""
    windows = ByTime(judged)
    for event in source.rows:
        of_event = [window for window in windows.overlapping(event) if event.label in window.all_labels]
        if not of_event:
            continue
        posteriors = np.max([judged[window] for window in of_event], axis=0)
        others = {row.label for row in source.by_time.overlapping(event)} - {event.label}
        strongest = [classes[index] for index in items.likeliest(posteriors) if posteriors[index] >= HEARD]
        predicted = tuple(name for name in strongest if name not in others)[:1]
        yield _item(event, posteriors, 1 - posteriors[classes.index(event.label)], predicted, classes)


def _missed_events(judged: Judged, source: Original, classes: list[str]) -> Iterator[Item]:
    """Stretches in which a class is heard, and which touch no event of that class."""
    examples = {row.file for row in source.rows if row.labels and row.is_whole_file}
    steps = {window: posteriors for window, posteriors in judged.items() if window.end and window.file not in examples}
    for column, name in enumerate(classes):
        stretches: list[list[Recording]] = []
        for window in (window for window, posteriors in steps.items() if posteriors[column] >= HEARD):
            last = stretches[-1][-1] if stretches else None
            if last and last.file == window.file and window.start <= last.until:
                stretches[-1].append(window)
            else:
                stretches.append([window])
        for stretch in stretches:
            start, end = stretch[0].start, stretch[-1].until
            whole = items.asked(stretch[0].file, start, end, seconds=end - start)
            is_marked = any(row.label == name for row in source.by_time.overlapping(whole))
            if source.by_time.of_file(whole.file) and not is_marked:
                posteriors = np.max([judged[window] for window in stretch], axis=0)
                yield _item(whole, posteriors, posteriors[column], (name,), classes)


def _not_asked_yet(missed: Iterable[Item], marked: list[Item]) -> Iterator[Item]:
    """Where the model hears another class in place of a mark's, that is one question, and it is asked of the mark."""
    as_heard = ByTime(item.recording.relabelled(item.predicted) for item in marked if item.score > 1 - HEARD)
    for item in missed:
        if not any(mark.labels == item.predicted for mark in as_heard.overlapping(item.recording)):
            yield item


def _with_its_audio(item: Item, source: Original) -> Item:
    """With the channel and the digest that the source has for it."""
    row = source.by_place[source.place(item.recording)]
    recording = item.recording._replace(digest=row.digest, channel=row.channel)
    return item._replace(recording=recording, is_repeated=len(source.by_digest[row.digest]) > 1)


def rank(record: Record, source: Original) -> list[Item]:
    """Only what the source still holds, under the label that was trained on."""
    judged = _judged(record)
    if source.has_events:
        marked = list(_marked_events(judged, source, record.classes))
        found = [*marked, *_not_asked_yet(_missed_events(judged, source, record.classes), marked)]
    else:
        found = list(_recordings(judged, source, record))
    first_of_each: dict[tuple[object, ...], Item] = {}  # Two classes may be missed in the very same stretch.
    for item in sorted(found, key=lambda item: -item.score):
        first_of_each.setdefault(identity(item.recording), _with_its_audio(item, source))
    return list(first_of_each.values())


def unranked(suspects: list[Item], source: Original) -> list[Recording]:
    """The labelled rows that are not among the suspects."""
    ranked = {identity(item.recording) for item in suspects}
    return [row for row in source.rows if row.labels and identity(row) not in ranked]
