"""Answers about a range of a long file, as clips. A row for the range itself would speak for the rest of that file."""

from pathlib import Path

import soundfile

from tfasc.audio.decoding import open_sound
from tfasc.files import atomic
from tfasc.recordings import Recording
from tfasc.review import playback
from tfasc.review.items import DETECTION, ByTime, Item, widened

FOLDER = "clips"
CONTEXT_SECONDS = 1  # Before and after a detection, on the page and in its clip.


def path_of(item: Item, review: Path) -> Path:
    return review / FOLDER / f"{item.id}.wav"


def range_of(item: Item) -> Recording:
    return widened(item.recording, CONTEXT_SECONDS) if item.kind == DETECTION else item.recording


def _cut(recording: Recording, clip: Path) -> str:
    """At its file's own rate and level."""
    if not clip.exists():
        with open_sound(Path(recording.file)) as sound:
            rate = sound.sample_rate
        samples = playback.read(recording, rate)
        with atomic(clip) as partial, partial.open("wb") as file:
            soundfile.write(file, samples, rate, "FLOAT", format="WAV")
    return str(clip)


def whole(item: Item, answer: Recording, review: Path) -> Recording:
    """The item's clip, with the labels, group and folds of the `answer`."""
    return answer._replace(file=_cut(range_of(item), path_of(item, review)), start=0.0, end=None, channel=None)


def of_events(item: Item, answer: Recording, answers: ByTime, review: Path) -> list[Recording]:
    """A row for each class of each of the `answers` that reach into the item's clip. With none, it is background.

    A real detection is an example too, so that training lays it over other audio.
    """
    clip, heard = whole(item, answer, review), range_of(item)
    with open(clip.file, "rb") as file:
        seconds = soundfile.info(file).duration
    rows = []
    for other in answers.overlapping(heard):
        start, end = round(max(other.start - heard.start, 0), 3), round(min(other.until - heard.start, seconds), 3)
        if start < end:
            rows += [clip._replace(start=start, end=end).relabelled((label,)) for label in other.all_labels]
    if item.kind == DETECTION and answer.labels:
        rows.append(clip._replace(file=_cut(item.recording, review / FOLDER / f"{item.id}-example.wav")))
    return list(dict.fromkeys(rows)) or [clip]
