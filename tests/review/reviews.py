"""What the tests of review share."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from tests import support
from tfasc.corpora import demo
from tfasc.review import opening
from tfasc.work import progress

CONFIG = {"members": {"lda": support.LDA}, "folds": 3, "inner_folds": 2, "simulate": False, "unknown": True}
WRONG = {"low-slow/place0-1.wav": "high-flutter", "high-flutter/place2-0.wav": "low-slow"}
SPECTRUM = {**support.MEL, "view": "summary", "functionals": ["mean", "max"]}
EVENTS_CONFIG = {**CONFIG, "members": {"lda": {"features": SPECTRUM, "model": "lda"}}, "unknown": False}
HZ = {"cry": 2500, "dog": 400, "other": 470}  # The last is no class, but is like one.


@contextmanager
def opened(run, pool=None, detected=None):
    with progress.display(quiet=False) as shown, opening.opened(run, pool, shown, detected=detected) as session:
        yield session


def write(path, samples, rate=support.RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        soundfile.write(file, samples, rate, format=path.suffix[1:])
    return path


def whistle(seconds, seed):
    """Like none of the generated scenes."""
    times = np.arange(round(seconds * support.RATE)) / support.RATE
    return 0.3 * np.sin(2 * np.pi * (3000 + 40 * seed) * times) + support.noise(len(times), seed) / 20


def walk(path, seed):
    """Six seconds of one scene, and two of whistling."""
    scene = demo.scene(500, 2, 6 * support.RATE, support.RATE, np.random.default_rng(seed))
    return write(path, np.concatenate([scene, whistle(2, seed)]))


def scape(path, events, seed, seconds=30):
    """Noise, and a tone for each (start, end, name, amplitude)."""
    samples = support.noise(seconds * support.RATE, seed)
    times = np.arange(len(samples)) / support.RATE
    for start, end, name, amplitude in events:
        samples += amplitude * np.sin(2 * np.pi * HZ[name] * times) * ((times >= start) & (times < end))
    return write(path, samples)


def marks_in(manifest, name):
    rows = [row for row in support.rows(manifest) if row["file"].endswith(name)]
    return sorted((float(row["start"]), float(row["end"]), row["labels"]) for row in rows)


def hidden(number):
    """What the unlabelled file of that number holds."""
    return [(4 + 7 * place, 5.5 + 7 * place, name, 0.03 * (1 + (number + place) % 4)) for place, name in enumerate(HZ)]


def truly_in(item):
    heard = item.recording
    events = hidden(int(Path(item.file).stem))
    return [name for start, end, name, _ in events if start < heard.end and heard.start < end and name != "other"]
