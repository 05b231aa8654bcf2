"""Generated examples and long audio, and a tiny detector's config."""

import numpy as np
import soundfile

import tfasc
from tests.support import MEL, RATE, noise

SPECTRUM = {**MEL, "view": "summary", "functionals": ["mean", "max"]}
CONFIG = {"folds": 3, "recorder": "any", "copies": 0, "members": {"lda": {"features": SPECTRUM, "model": "lda"}}}


def call(hz, rate=RATE, seconds=1.0):
    times = np.arange(round(seconds * rate)) / rate
    return (0.1 * np.sin(2 * np.pi * hz * times * (1 + 0.02 * times))).astype(np.float32)


def write(path, samples, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate)
    return path


def field(seconds, starts, seed):
    """Noise with a call at each start, and a hum of another pitch every 15 s."""
    samples = noise(seconds * RATE, seed)
    for start in starts:
        samples[start * RATE : (start + 1) * RATE] += call(2000 + 10 * (start % 7))
    for start in range(7, seconds - 1, 15):
        samples[start * RATE : (start + 1) * RATE] += call(500)
    return samples


def write_examples(folder, count, rate=16_000, hz=1950):
    for number in range(count):
        padded = np.pad(call(hz + 50 * number, rate, 0.8 + 0.1 * number), rate // 2)
        write(folder / "owl" / f"{'abcdef'[number]}.wav", padded, rate)
    return folder


def found(run, starts=(12, 31, 50)):
    spans = tfasc.load(run.out).timeline(field(60, starts, seed=9), RATE)
    return [round((span.start + span.end) / 2 - 0.5) for span in spans]
