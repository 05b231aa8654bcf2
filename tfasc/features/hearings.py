"""The other ways in which a recording is heard: as a copy through a random recorder, or under a condition."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from tfasc import audio
from tfasc.errors import UserError, refuse, suggest
from tfasc.features.conditions import CONDITIONS

VERSION = 1  # Raise it when a copy or a condition would sound different.
SIMULATED = "simulated"
MAX_RESPONSE_SECONDS = 20
OWN_SOUND_SHARE = 0.5  # Of copies, that take one of the user's impulse responses; and likewise their noise.


class OwnSound(NamedTuple):
    """A user's impulse response or noise."""

    path: Path
    digest: str
    seconds: float


class SegmentId(NamedTuple):
    """Which segment of which recording is being heard. All that is drawn at random depends on this."""

    digest: str
    segment: int


def _sounds(folder: str, key: str) -> tuple[OwnSound, ...]:
    paths = audio.find(Path(folder).expanduser().absolute())
    if not paths:
        raise UserError(f"{key} names {folder}, which is not a folder of audio files.")
    infos = {path: audio.inspect(path) for path in paths}
    refuse(f"{path}, in {key}, is silent. Remove it." for path, info in infos.items() if info.is_silent)
    return tuple(OwnSound(path, info.digest, info.seconds) for path, info in infos.items())


def read_responses(folder: str | None, key: str) -> tuple[OwnSound, ...]:
    responses = _sounds(folder, key) if folder else ()
    refuse(
        f"{sound.path}, in {key}, lasts {sound.seconds:.0f} s; the limit for an impulse response is "
        f"{MAX_RESPONSE_SECONDS}."
        for sound in responses
        if sound.seconds > MAX_RESPONSE_SECONDS
    )
    return responses


def read_noises(folder: str | None) -> tuple[OwnSound, ...]:
    return _sounds(folder, "noise") if folder else ()


@lru_cache(256)
def _response(sound: OwnSound, rate: int) -> np.ndarray:
    return np.concatenate(list(audio.file_blocks(sound.path, rate, sound.digest)))


def _stretch_of_noise(sound: OwnSound, samples: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    spare_seconds = sound.seconds - samples / rate
    excerpt = audio.Excerpt(sound.path)
    if spare_seconds > 0:
        start = rng.uniform(0, spare_seconds)
        excerpt = audio.Excerpt(sound.path, start, start + samples / rate)
    blocks = [block for blocks in audio.read_each([excerpt], rate) for block in blocks]
    return np.resize(np.concatenate(blocks), samples)


def _drawn(sounds: tuple[OwnSound, ...], rng: np.random.Generator) -> OwnSound:
    return sounds[rng.integers(len(sounds))]


def _at_level_of(original: np.ndarray, changed: np.ndarray) -> np.ndarray:
    return changed * (original.std() / (changed.std() or 1))


@dataclass(frozen=True)
class Copy:
    """Copy 0 keeps one recorder for a whole recording, as a user would, and so also serves for testing.

    The others draw one for each segment, so that a few long recordings still meet many recorders.
    """

    number: int
    seed: int
    responses: tuple[OwnSound, ...] = ()
    noises: tuple[OwnSound, ...] = ()

    def identity(self) -> Any:
        digests = [[sound.digest for sound in sounds] for sounds in (self.responses, self.noises)]
        return {"version": VERSION, "copy": self.number, "seed": self.seed, "sounds": digests}

    def hear(self, samples: np.ndarray, rate: int, place: SegmentId) -> np.ndarray:
        from tfasc.features import recorders  # It imports SciPy, which predicting does not need.

        segment = place.segment if self.number else 0
        rng = np.random.default_rng([self.seed, self.number, int(place.digest, 16), segment])
        if self.noises and rng.random() < OWN_SOUND_SHARE:
            noise = _stretch_of_noise(_drawn(self.noises, rng), len(samples), rate, rng)
            samples = samples + _at_level_of(samples, noise) * recorders.random_gain(rng, -30, -5)
        response = None
        if self.responses and rng.random() < OWN_SOUND_SHARE:
            response = _response(_drawn(self.responses, rng), rate)
        heard = recorders.record(samples, rate, rng, response)
        return _at_level_of(samples, heard) * recorders.random_gain(rng, -12, 12)


@dataclass(frozen=True)
class Named:
    """One of `CONDITIONS`."""

    name: str

    def identity(self) -> Any:
        return {"version": VERSION, "condition": self.name}

    def hear(self, samples: np.ndarray, rate: int, place: SegmentId) -> np.ndarray:
        return CONDITIONS[self.name](samples, rate)


@dataclass(frozen=True)
class Convolved:
    """With one of the impulse responses, drawn for each recording. The level is kept."""

    responses: tuple[OwnSound, ...]

    def identity(self) -> Any:
        return {"version": VERSION, "responses": [sound.digest for sound in self.responses]}

    def hear(self, samples: np.ndarray, rate: int, place: SegmentId) -> np.ndarray:
        from tfasc.features import recorders

        response = _response(_drawn(self.responses, np.random.default_rng(int(place.digest, 16))), rate)
        return _at_level_of(samples, recorders.filtered(samples, response))


class Hearing(Protocol):
    def identity(self) -> Any:
        """All that decides what it makes of a segment, as JSON holds it."""

    def hear(self, samples: np.ndarray, rate: int, place: SegmentId) -> np.ndarray: ...


def heard(hearing: Hearing | None, samples: np.ndarray, rate: int, place: SegmentId) -> np.ndarray:
    """None is the recording as it is."""
    return hearing.hear(samples, rate, place).astype(np.float32, copy=False) if hearing else samples


def is_named(condition: str) -> bool:
    """Whether it is one of our conditions, and so no folder."""
    return condition.lower() in (*CONDITIONS, SIMULATED)


def conditions(wanted: Iterable[str], simulated: Copy) -> dict[str, Hearing]:
    """By the heading of each one's column. A folder goes by its name, or by its path where names would clash."""
    by_heading: dict[str, Hearing] = {}
    for condition in dict.fromkeys(wanted):
        folder = Path(condition).expanduser()
        if is_named(condition):
            name = condition.lower()
            by_heading[name] = simulated if name == SIMULATED else Named(name)
        elif folder.is_dir():
            name = folder.resolve().name
            heading = str(folder.resolve()) if name in by_heading or is_named(name) else name
            by_heading[heading] = Convolved(read_responses(condition, "conditions"))
        else:
            raise UserError(
                f"conditions names {condition}, which is neither a condition nor a folder of impulse responses. "
                + suggest(condition, [*CONDITIONS, SIMULATED])
            )
    return by_heading
