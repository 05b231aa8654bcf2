"""Models whose answers are known, and recordings for them."""

import json
import threading
from unittest import mock

import numpy as np
import soundfile

import tfasc
from tests.support import RATE, command
from tfasc.inference import stored
from tfasc.inference.model import Model

STEP_SECONDS = 0.25
EVENTS = {
    "thresholds": [0.5, 0.5],
    "hop_seconds": STEP_SECONDS,
    "reach_seconds": [0.25, 0.25],
    "steps": 4,
    "by_peak": True,
}
_COUNTING = threading.Lock()  # Files are heard on several threads.


class Meter:
    """A model whose probability is a step's level: of the first class above 0, and of the second below."""

    def __init__(self, classes=("dog", "cat"), decisions=EVENTS, gain=1.0):
        self.segments = 0
        self._gain = gain
        self._classes = len(classes)
        facts = {"classes": classes, "sample_rate": RATE, "segment_samples": RATE, "levelled": False}
        info = stored.info({**facts, "decisions": json.loads(json.dumps(decisions))}, given={})
        self._info = {name: np.array([value]) for name, value in info.items()}
        self._info |= {name: np.char.encode(row) for name, row in self._info.items() if row.dtype.kind == "U"}
        self.model = Model(self._call)

    def _call(self, signature, inputs):
        if signature == "info":
            return self._info
        levels = self._gain * inputs["waveform"].reshape(-1, 4, RATE // 4).mean(axis=2)
        heard = int((np.abs(np.diff(inputs["waveform"])).mean(axis=1) < 0.01).sum())  # Not the probe's noise.
        with _COUNTING:
            self.segments += heard
        steps = np.zeros((*levels.shape, self._classes), np.float32)
        steps[..., 0], steps[..., 1] = np.clip(levels, 0, 1), np.clip(-levels, 0, 1)
        return {"steps": steps} if signature == "steps" else {"probabilities": steps.mean(axis=1)}

    def run(self, name, *arguments, **options):
        with mock.patch.object(tfasc, "load", lambda *_: self.model, create=True):
            return command(name, "meter", *arguments, **options)


def record(path, *events, seconds=10):
    """Each event is a start, an end and a level."""
    samples = np.zeros(round(seconds * RATE), np.float32)
    for start, end, level in events:
        samples[round(start * RATE) : round(end * RATE)] = level
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        soundfile.write(file, samples, RATE, format="FLAC" if path.suffix == ".flac" else "WAV")
    return path


def two_sites(folder):
    """With one name in both, as AudioMoths have."""
    record(folder / "north/20260412_050000.WAV", (2, 3, 1.0), (6, 7, 0.3))
    record(folder / "south/20260412_050000.WAV", (4, 6, -1.0))
    record(folder / "south/20260412_070000.WAV")
    return folder
