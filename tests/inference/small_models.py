"""Exports that open in a moment, and sounds of their classes."""

import io

import numpy as np
import soundfile

from tests.support import RATE, ROOT, noise

SCENES = ROOT / "tests/fixtures/exports-format-2/unknown"
EVENTS = ROOT / "tests/fixtures/exports-format-2/events"
LITE = ROOT / "tests/fixtures/lite-format-1/model.tflite"


def hums_and_whistles(seconds, rate=RATE):
    """They take turns, a second each."""
    times = np.arange(round(seconds * rate)) / rate
    pitch = np.where(times % 2 < 1, 150, 2500)
    return np.float32(0.3 * np.sin(2 * np.pi * pitch * times)) + noise(len(times)) / 5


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
