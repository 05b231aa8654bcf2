"""Answers about a range of a long file, as clips. A row for the range itself would speak for the rest of that file."""

from collections.abc import Iterable
from pathlib import Path

import soundfile

from tfasc.audio.decoding import open_sound
from tfasc.files import atomic
from tfasc.recordings import Recording
from tfasc.review import playback
from tfasc.review.items import DETECTION, Item, widened

FOLDER = "clips"
CONTEXT_SECONDS = 1  # Before and after a detection, on the page and in its clip.


def path_of(item: Item, review: Path) -> Path:
    return review / FOLDER / f"{item.id}.wav"


def range_of(item: Item) -> Recording:
    return widened(item.recording, CONTEXT_SECONDS) if item.kind == DETECTION else item.recording


def cut(item: Item, review: Path) -> Path:
    """At its file's own rate and level."""
    clip = path_of(item, review)
    if not clip.exists():
        with open_sound(Path(item.file)) as sound:
            rate = sound.sample_rate
        samples = playback.read(range_of(item), rate)
        with atomic(clip) as partial, partial.open("wb") as file:
            soundfile.write(file, samples, rate, "FLOAT", format="WAV")
    return clip


def as_events(clip: Recording, item: Item, answers: Iterable[Recording]) -> list[Recording]:
    """A row for each class of each answer that reaches into the item's `clip`. With none, it is background."""
    offset = range_of(item).start
    with open(clip.file, "rb") as file:
        seconds = soundfile.info(file).duration
    rows = []
    for answer in answers:
        start, end = round(max(answer.start - offset, 0), 3), round(min(answer.until - offset, seconds), 3)
        if start < end:
            rows += [clip._replace(start=start, end=end).relabelled((label,)) for label in answer.all_labels]
    return list(dict.fromkeys(rows)) or [clip.relabelled(())]
