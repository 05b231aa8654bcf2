"""Exports that open in a moment, and sounds of their classes."""

import io

import numpy as np
import soundfile

from tests.support import RATE, ROOT, noise

SCENES = ROOT / "tests/fixtures/exports-format-2/unknown"
EVENTS = ROOT / "tests/fixtures/exports-format-2/events"
LITE = ROOT / "tests/fixtures/lite-format-1/model.tflite"
LITE_2 = ROOT / "tests/fixtures/lite-format-2/model.tflite"


def hums_and_whistles(seconds, rate=RATE):
    """They take turns, a second each."""
    times = np.arange(round(seconds * rate)) / rate
    pitch = np.where(times % 2 < 1, 150, 2500)
    return np.float32(0.3 * np.sin(2 * np.pi * pitch * times)) + noise(len(times)) / 5


def beeps(seed, seconds=24):
    """Noise with a beep every 8 s, and when each starts."""
    starts = np.arange(0, seconds, 8) + np.random.default_rng(seed).uniform(1, 5, seconds // 8).round(2)
    times = np.arange(seconds * RATE) / RATE
    is_on = ((times >= starts[:, None]) & (times < starts[:, None] + 1.5)).any(axis=0)
    return np.float32(0.2 * np.sin(2 * np.pi * 1200 * times) * is_on) + noise(len(times), seed), starts


def train_beep_detector(train, folder):
    """The config `detector`, on label tracks."""
    (folder / "beeps").mkdir()
    for seed in range(4):
        samples, starts = beeps(seed)
        soundfile.write(folder / f"beeps/{seed}.wav", samples, RATE)
        (folder / f"beeps/{seed}.txt").write_text("".join(f"{start}\t{start + 1.5}\tbeep\n" for start in starts))
    quick = {"folds": 2, "inner_folds": 2, "simulate": False, "groups": "files", "feature_store": folder / "store"}
    return train("detector", folder / "run", folder / "beeps", overrides=quick).out


def wav_bytes(samples, rate=RATE, subtype="PCM_16", form="WAV"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=form)
    return file.getvalue()


def joined(spans):
    """Spans of one label that touch, as one."""
    runs = []
    for span in sorted(spans, key=lambda span: (span.label, span.start)):
        if runs and (runs[-1][-1].label, runs[-1][-1].end) == (span.label, span.start):
            runs[-1].append(span)
        else:
            runs.append([span])
    wholes = []
    for run in runs:
        confidence = np.average([span.confidence for span in run], weights=[span.end - span.start for span in run])
        wholes.append(run[0]._replace(end=run[-1].end, confidence=confidence))
    return sorted(wholes)
