"""Generated scenes. Each class is a spectrum and a rhythm, and shares each of the two with other classes."""

import itertools
from pathlib import Path

import numpy as np
import soundfile
from filelock import FileLock

from tfasc.files import atomic, csv_text

FOLDER = "demo-audio-1"
TAKES_PER_PLACE = 3
PITCHES_HZ = {"low": 500.0, "high": 1100.0}
RHYTHMS_HZ = {"slow": 2.0, "quick": 4.5, "flutter": 10.0}


def scene(pitch_hz: float, rhythm_hz: float, samples: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Pulsing band noise, over coloured noise and a steady band that belongs to no class."""
    hz = np.maximum(np.fft.rfftfreq(samples, 1 / rate), 30)

    def noise(shape: np.ndarray) -> np.ndarray:
        signal = np.fft.irfft(np.fft.rfft(rng.standard_normal(samples)) * shape, samples)
        return signal / signal.std()

    def band(centre_hz: float) -> np.ndarray:
        return noise(np.exp(-0.5 * (np.log2(hz / centre_hz) / 0.3) ** 2))

    own_rhythm_hz = rhythm_hz * 2 ** rng.normal(0, 0.15)
    phase = 2 * np.pi * (own_rhythm_hz * np.arange(samples) / rate + rng.random())
    pulses = (0.5 + 0.5 * np.sin(phase)) ** 3
    own_pitch_hz = pitch_hz * 2 ** rng.normal(0, 0.15)
    source = band(own_pitch_hz) * pulses
    distraction = band(2 ** rng.uniform(8, 11.5)) * rng.uniform(0, 0.3)
    gain = 0.05 * 2 ** rng.uniform(-1, 1)
    slope = rng.uniform(0.2, 0.7)
    background = noise(hz**-slope) * rng.uniform(0.1, 0.4)
    return gain * (source + distraction + background)


def write(folder: Path, places: int = 8, seconds: float = 2.0, rate: int = 8000) -> None:
    """A corpus with a manifest. The takes of one place share its detuning, so a place is a group."""
    rng = np.random.default_rng(0)
    rows = [("file", "label", "group")]
    for (pitch, pitch_hz), (rhythm, rhythm_hz) in itertools.product(PITCHES_HZ.items(), RHYTHMS_HZ.items()):
        label = f"{pitch}-{rhythm}"
        (folder / label).mkdir(parents=True)
        for place in range(places):
            detuned_hz = pitch_hz * 2 ** rng.normal(0, 0.2)
            for take in range(TAKES_PER_PLACE):
                file = f"{label}/place{place}-{take}.wav"
                soundfile.write(folder / file, scene(detuned_hz, rhythm_hz, round(seconds * rate), rate, rng), rate)
                rows.append((file, label, f"{label}-{place}"))
    (folder / "manifest.csv").write_text(csv_text(rows))


def generate(store: Path) -> Path:
    store.mkdir(parents=True, exist_ok=True)
    with FileLock(store / f"{FOLDER}.lock"):
        if not (store / FOLDER).exists():
            with atomic(store / FOLDER) as partial:
                write(partial)
    return store / FOLDER
