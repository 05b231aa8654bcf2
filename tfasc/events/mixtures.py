"""An example, laid over the user's own audio as another room and recorder might have given it."""

from typing import NamedTuple

import numpy as np
import soxr
from scipy import fft

from tfasc.features import recorders

MAX_SECONDS = 8  # Of a longer example, each mixture takes a stretch.
LOW_DB, HIGH_DB = -8, 18  # An example's level, above that of the audio under it.
PITCH_OCTAVES = 0.2
RECORDER_SHARE, ROOM_SHARE = 0.5, 0.5
SHORTEST_ECHO_SECONDS, LONGEST_ECHO_SECONDS = 0.15, 2.0  # In which a room's sound falls by 60 dB.
TRIM_SECONDS, TRIM_SHARE = 0.05, 0.01  # What is this far under an example's loudest moment is not its sound.
# An example is heard where its power reaches these shares of the audio's under it, and of its own mean.
UNDER_SHARE, OWN_SHARE = 0.1, 0.03
QUIETEST_RMS = 1e-5  # Over digital silence, an example still needs a level.


class Mixture(NamedTuple):
    background: np.ndarray
    foreground: np.ndarray  # As long as the background.
    start: int  # Of the example, in samples.
    end: int
    level_db: float

    def is_heard(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Whether the example can be heard in each stretch of samples, and not only its echo."""
        over, under = (_powers(sound, starts, ends) for sound in (self.foreground, self.background))
        own_mean = np.mean(np.square(self.foreground[self.start : self.end]))
        is_inside = (starts < self.end) & (ends > self.start)
        return is_inside & (over >= UNDER_SHARE * under) & (over >= OWN_SHARE * own_mean)


def _powers(samples: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    energy_so_far = np.concatenate([[0], np.cumsum(np.square(samples), dtype=np.float64)])
    return (energy_so_far[ends] - energy_so_far[starts]) / np.maximum(ends - starts, 1)


def sound_range(samples: np.ndarray, rate: int) -> tuple[int, int]:
    """Where an example's sound starts and ends, in samples."""
    starts = np.arange(0, len(samples), max(round(TRIM_SECONDS * rate), 1))
    ends = np.append(starts[1:], len(samples))
    powers = _powers(samples - samples.mean(), starts, ends)
    loud = np.flatnonzero(powers >= TRIM_SHARE * powers.max())
    return int(starts[loud[0]]), int(ends[loud[-1]])


def _in_a_room(sound: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Followed by its echo."""
    echo_seconds = recorders.log_uniform(rng, SHORTEST_ECHO_SECONDS, LONGEST_ECHO_SECONDS)
    times = np.arange(round(0.7 * echo_seconds * rate), dtype=np.float32) / rate
    response = rng.standard_normal(len(times), np.float32) * 10 ** (-3 * times / echo_seconds)
    response *= recorders.random_gain(rng, -10, 8) / np.linalg.norm(response)
    response[0] += 1
    length = len(sound) + len(response) - 1
    size = fft.next_fast_len(length, real=True)
    return fft.irfft(fft.rfft(sound, size) * fft.rfft(response, size), size)[:length]


def _some_of(sound: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Up to MAX_SECONDS, around a moment that is drawn by its power."""
    most = MAX_SECONDS * rate
    if len(sound) <= most:
        return sound
    energy_so_far = np.cumsum(np.square(sound), dtype=np.float64)
    moment = np.searchsorted(energy_so_far, rng.random() * energy_so_far[-1])
    start = int(np.clip(moment - rng.integers(most), 0, len(sound) - most))
    first, last = sound_range(sound[start : start + most], rate)
    return sound[start + first : start + last]


def altered(sound: np.ndarray, rate: int, background_rate: int, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """A trimmed example at another pitch, in another room, and its length without the echo.

    It keeps only the band that the background's file has, or the band above would give it away.
    """
    pitch = 2 ** rng.uniform(-PITCH_OCTAVES, PITCH_OCTAVES)
    band_rate = min(rate, background_rate)
    sound = soxr.resample(_some_of(sound - sound.mean(), rate, rng), rate * pitch, band_rate, "MQ")
    sound = soxr.resample(sound, band_rate, rate, "MQ") if band_rate < rate else sound
    length = len(sound)
    if rng.random() < RECORDER_SHARE:
        sound = recorders.filtered(sound, recorders.impulse_response(rate, rng))
    if rng.random() < ROOM_SHARE:
        sound = _in_a_room(sound, rate, rng)
    return sound, length


def mixed(sound: np.ndarray, length: int, background: np.ndarray, start: int, rng: np.random.Generator) -> Mixture:
    """`sound` and `length` are as `altered` gives them."""
    level_db = rng.uniform(LOW_DB, HIGH_DB)
    gain = max(background.std(), QUIETEST_RMS) / (sound[:length].std() or 1) * 10 ** (level_db / 20)
    fitting = sound[: len(background) - start]
    foreground = np.zeros_like(background)
    foreground[start : start + len(fitting)] = gain * fitting
    return Mixture(background, foreground, start, start + length, level_db)


def dead_air(samples: int, rate: int, rng: np.random.Generator) -> list[np.ndarray]:
    """What a recorder gives without a microphone: silence, dither, hiss, hum and a few clicks."""
    times = np.arange(samples) / rate
    sounds: list[np.ndarray] = [np.zeros(samples), rng.integers(-1, 2, samples), rng.integers(2, size=samples)]
    sounds.append(rng.random(samples) < 5 / rate)
    sounds += [recorders.noise(samples, rate, rng) for _ in range(4)]
    sounds += [np.sin(2 * np.pi * hz * times) + 0.03 * recorders.noise(samples, rate, rng) for hz in (50, 60)]
    return [np.asarray(sound, np.float32) / 2**15 for sound in sounds]
