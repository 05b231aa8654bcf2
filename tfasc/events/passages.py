"""The audio that a model of events learns from, as passages of about a minute, each in one part of the folds."""

import itertools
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
from tfasc.events import unlabelled_files
from tfasc.events.unlabelled_files import UnlabelledFile
from tfasc.findings import Finding, note
from tfasc.recordings import Event

PASSAGE_SECONDS = 60
BLOCKS_PER_PART = 4  # Unlabelled audio is dealt in blocks of time, since neighbouring minutes are alike.
MIN_FOLDS = 3  # From here on, the other folds serve as a fold's inner splits.
ALWAYS_TRAINS = -1
NO_RECORDING = -1
TRAINS, IS_TESTED = 1, 2  # A recording's side of a fold. On neither, it has 0.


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


def _cut(whole: Passage, least: int = 1) -> list[Passage]:
    """Into equal passages. The last keeps an open end, since a header may state a length that is a little off."""
    count = max(round(whole.seconds / PASSAGE_SECONDS), least)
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
        sides[fold.train, column] = TRAINS
        sides[fold.test, column] = IS_TESTED
    by_part, parts = np.unique(sides, axis=0, return_inverse=True)
    folds = []
    for fold, of_fold in zip(corpus.folds, by_part.T):
        train = np.flatnonzero(of_fold == TRAINS).tolist()
        test = np.flatnonzero(of_fold == IS_TESTED).tolist()
        folds.append(PartSplit(fold.name, tuple(train), tuple(test)))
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


def _whole(file: UnlabelledFile) -> Passage:
    path = file.excerpt.path
    identity = f"{path} {stamp_of(str(path))}"
    return Passage(Origin.UNLABELLED, file.excerpt, file.seconds or 0, file.sample_rate, identity)


def _checked(passages: list[Passage], files: list[UnlabelledFile], problems: list[str]) -> tuple[list[Passage], bool]:
    """Those of the files whose passages can all be decoded, and whether any is more than digital silence."""
    file_at = {file.excerpt.path: file for file in files}

    def check(of_file: list[Passage]) -> tuple[list[Passage], bool]:
        file = file_at[of_file[0].excerpt.path]
        if file.is_decoded:
            return of_file, not file.is_silent
        return of_file, unlabelled_files.holds_sound([each.excerpt for each in of_file], file.sample_rate)

    by_file = [list(of_file) for _, of_file in itertools.groupby(passages, key=lambda each: each.excerpt.path)]
    usable = unlabelled_files.of_usable(check, by_file, problems)
    return [passage for of_file, _ in usable for passage in of_file], any(has_sound for _, has_sound in usable)


def channel_of(config: Config, corpus: Corpus) -> int | None:
    """The one that is heard. Mono examples have none of their own, beside unlabelled audio that has several."""
    return corpus.channel or (config.channel if config.unlabelled else None)


def unlabelled(config: Config, corpus: Corpus) -> tuple[list[Passage], list[Finding]]:
    """Up to `unlabelled_hours` of that audio, spread evenly over its files and their time. No part is set."""
    findings: list[Finding] = []
    problems: list[str] = []
    place = Path(config.unlabelled or "").expanduser().absolute()
    paths = unlabelled_files.find(place, {excerpt.path.resolve() for excerpt in corpus.excerpts}, findings)
    most_seconds = 3600 * config.unlabelled_hours
    files = unlabelled_files.measure(paths, channel_of(config, corpus), most_seconds, problems)
    unopened = len(paths) - len(files) - len(problems)
    passages = [passage for file in files for passage in _cut(_whole(file))]
    seconds = sum(passage.seconds for passage in passages)
    if seconds > most_seconds:
        passages = unlabelled_files.evenly(passages, max(int(len(passages) * (most_seconds / seconds)), 1))
    passages, has_sound = _checked(passages, files, problems)
    if not passages:
        raise UserError(*problems)
    if not has_sound:
        raise UserError(f"{place} holds only digital silence. Give recordings from where the detector will listen.")
    if problems:
        findings.append(note(f"{len(problems):,} unlabelled file(s) are not used: {examples(problems)}"))
    if seconds > most_seconds or unopened:
        used_hours = sum(passage.seconds for passage in passages) / 3600
        all_hours = seconds / 3600 * (1 + unopened / len(files))
        findings.append(
            note(
                f"Training hears {used_hours:.3g} of about {all_hours:,.1f} unlabelled hours, spread evenly over "
                "them. The setting `unlabelled_hours` changes that."
            )
        )
    return passages, findings


def dealt(passages: list[Passage], parts: Sequence[int]) -> list[Passage]:
    """Unlabelled passages, given to the parts in turn, a block of neighbours at a time.

    Too few are cut further, since each fold needs some to train on and some to test.
    """
    if len(passages) < len(parts):
        count = math.ceil(len(parts) / len(passages))
        passages = [piece for passage in passages for piece in _cut(passage, count)]
    blocks = min(BLOCKS_PER_PART * len(parts), len(passages))
    return [
        passage._replace(part=parts[number * blocks // len(passages) % len(parts)])
        for number, passage in enumerate(passages)
    ]
