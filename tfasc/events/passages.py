"""The audio that a model of events learns from, as passages of about a minute, each in one part of the folds."""

import math
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc import audio
from tfasc.config.run import Config
from tfasc.corpora.checked import Corpus
from tfasc.corpora.folds.splits import deal
from tfasc.corpora.inspection import stamp_of
from tfasc.corpora.listing import examples
from tfasc.errors import UserError
from tfasc.findings import Finding, note
from tfasc.recordings import Event

PASSAGE_SECONDS = 60
BLOCKS_PER_PART = 4  # Unlabelled audio is dealt in blocks of time, since neighbouring minutes are alike.
MIN_FOLDS = 3  # From here on, the other folds serve as a fold's inner splits.
ALWAYS_TRAINS = -1
NO_RECORDING = -1


class Origin(StrEnum):
    MARKED = "marked"  # Every event in it is known.
    UNLABELLED = "unlabelled"  # It may hold events.
    EXAMPLE = "example"  # An isolated clip of its classes.
    MIXTURE = "mixture"
    COPY = "copy"  # Marked audio through a random recorder.
    NOISE = "noise"  # Silence or hiss.


class Passage(NamedTuple):
    origin: Origin
    excerpt: audio.Excerpt
    seconds: float
    sample_rate: int  # Of its file.
    identity: str  # It changes whenever the audio does.
    events: tuple[Event, ...] = ()  # In seconds from the start of the file.
    recording: int = NO_RECORDING  # Its index in the corpus.
    part: int = ALWAYS_TRAINS


class PartSplit(NamedTuple):
    """A fold, or all the audio. Each part that trains is also one inner split."""

    name: str
    train: tuple[int, ...]
    test: tuple[int, ...]


def _cut(whole: Passage) -> list[Passage]:
    """Into equal passages. The last keeps an open end, since a header may state a length that is a little off."""
    count = max(round(whole.seconds / PASSAGE_SECONDS), 1)
    seconds = whole.seconds / count
    passages = []
    for number in range(count):
        start = whole.excerpt.start + number * seconds
        end = whole.excerpt.end if number == count - 1 else start + seconds
        events = tuple(event for event in whole.events if event.start < start + seconds and event.end > start)
        excerpt = whole.excerpt._replace(start=start, end=end, digest="")
        passages.append(whole._replace(excerpt=excerpt, seconds=seconds, events=events))
    return passages


def _by_sides(corpus: Corpus) -> tuple[np.ndarray, list[PartSplit]]:
    """Each recording's part, and the folds. The recordings of one part are on the same side of every fold."""
    sides = np.zeros((len(corpus.recordings), len(corpus.folds)), int)
    for column, fold in enumerate(corpus.folds):
        sides[fold.train, column] = 1
        sides[fold.test, column] = 2
    by_part, parts = np.unique(sides, axis=0, return_inverse=True)
    folds = [
        PartSplit(fold.name, *(tuple(np.flatnonzero(of_fold == side).tolist()) for side in (1, 2)))
        for fold, of_fold in zip(corpus.folds, by_part.T)
    ]
    return parts.ravel(), folds


def _by_dealing(corpus: Corpus, names: list[str]) -> tuple[np.ndarray, list[PartSplit]]:
    """A part for each fold that was asked for. One that holds no example still tests unlabelled audio."""
    parts = np.zeros(len(corpus.recordings), int)
    for fold in corpus.folds:
        parts[fold.test] = names.index(fold.name)
    numbers = range(len(names))
    folds = [PartSplit(names[part], tuple(other for other in numbers if other != part), (part,)) for part in numbers]
    return parts, folds


def _parts_and_folds(corpus: Corpus, config: Config) -> tuple[np.ndarray, list[PartSplit]]:
    if config.unlabelled and corpus.dealing and not corpus.dealing.is_given:
        parts, folds = _by_dealing(corpus, corpus.dealing.names)
    else:
        parts, folds = _by_sides(corpus)
    if len(folds) >= MIN_FOLDS:
        return parts, folds
    count = config.inner_folds
    inner = np.zeros_like(parts)
    for part in np.unique(parts):
        members = np.flatnonzero(parts == part)
        inner[members] = deal(corpus.labels[members], corpus.groups[members], count, config.seed)

    def divided(side: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(part * count + number for part in side for number in range(count))

    return parts * count + inner, [PartSplit(fold.name, divided(fold.train), divided(fold.test)) for fold in folds]


def of_corpus(corpus: Corpus, config: Config) -> tuple[list[PartSplit], list[Passage]]:
    """Its folds, and its examples and marked audio."""
    parts, folds = _parts_and_folds(corpus, config)
    passages = []
    for index, (recording, info) in enumerate(zip(corpus.recordings, corpus.infos)):
        whole = Passage(
            origin=Origin.MARKED,
            excerpt=corpus.excerpts[index],
            seconds=info.seconds,
            sample_rate=info.sample_rate,
            identity=info.digest,
            events=recording.events or (),
            recording=index,
            part=int(parts[index]),
        )
        if recording.is_example:
            events = tuple(Event(0, info.seconds, label) for label in recording.all_labels)
            passages.append(whole._replace(origin=Origin.EXAMPLE, events=events))
        else:
            passages += _cut(whole)
    return folds, passages


def _whole_file(path: Path, channel: int | None) -> Passage:
    with audio.open_sound(path) as sound:
        rate = sound.sample_rate
        samples = (sound.seeks_exactly and sound.stated_samples) or sum(len(block) for block in sound.blocks())
    excerpt = audio.Excerpt(path, channel=channel)
    return Passage(Origin.UNLABELLED, excerpt, samples / rate, rate, identity=f"{path} {stamp_of(str(path))}")


def _evenly(items: Sequence, count: int) -> list:
    return [items[int((number + 0.5) * len(items) / count)] for number in range(min(count, len(items)))]


def _unlabelled_files(place: Path, corpus: Corpus, findings: list[Finding]) -> list[Path]:
    if not place.exists():
        raise UserError(f"The unlabelled audio {place} does not exist. Give its folder with --unlabelled.")
    found = audio.find(place) if place.is_dir() else [place]
    labelled = {excerpt.path.resolve() for excerpt in corpus.excerpts}
    files = [path for path in found if path.resolve() not in labelled]
    if not files:
        raise UserError(f"{place} holds no audio{' but the labelled files' if found else ''}. Check --unlabelled.")
    if len(files) < len(found):
        findings.append(note(f"{len(found) - len(files):,} file(s) of {place} are labelled, and count as that alone."))
    return files


def unlabelled(config: Config, corpus: Corpus) -> tuple[list[Passage], list[Finding]]:
    """Up to `unlabelled_hours` of that audio, spread evenly over its files and their time. No part is set."""
    findings: list[Finding] = []
    files = _unlabelled_files(Path(config.unlabelled or "").expanduser().absolute(), corpus, findings)
    most_seconds = 3600 * config.unlabelled_hours
    wholes, unreadable = [], []
    # Of very many files, only enough are opened to fill the hours with a few seconds of each.
    opened = _evenly(files, min(len(files), math.ceil(most_seconds / 3)))
    for path in opened:
        try:
            wholes.append(_whole_file(path, corpus.channel))
        except UserError as problem:
            unreadable.append(str(problem))
    if not wholes:
        raise UserError(*unreadable)
    if unreadable:
        findings.append(note(f"{len(unreadable):,} unlabelled file(s) are not used: {examples(unreadable)}"))
    passages = [passage for whole in wholes for passage in _cut(whole)]
    seconds = sum(passage.seconds for passage in passages)
    if seconds > most_seconds or len(opened) < len(files):
        passages = _evenly(passages, max(int(len(passages) * min(most_seconds / seconds, 1)), 1))
        used_hours = sum(passage.seconds for passage in passages) / 3600
        all_hours = seconds / 3600 * len(files) / len(opened)
        findings.append(
            note(
                f"Training hears {used_hours:.3g} of about {all_hours:,.1f} unlabelled hours, spread evenly over "
                "them. The setting `unlabelled_hours` changes that."
            )
        )
    return passages, findings


def dealt(passages: list[Passage], parts: Sequence[int]) -> list[Passage]:
    """Unlabelled passages, given to the parts in turn, a block of neighbours at a time."""
    blocks = min(BLOCKS_PER_PART * len(parts), len(passages))
    return [
        passage._replace(part=parts[number * blocks // len(passages) % len(parts)])
        for number, passage in enumerate(passages)
    ]
