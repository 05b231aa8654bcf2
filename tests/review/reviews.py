"""What the tests of review share."""

from contextlib import contextmanager

import numpy as np
import soundfile

from tests import support
from tfasc.corpora import demo
from tfasc.review import opening
from tfasc.work import progress

CONFIG = {"members": {"lda": support.LDA}, "folds": 3, "inner_folds": 2, "simulate": False, "unknown": True}
WRONG = {"low-slow/place0-1.wav": "high-flutter", "high-flutter/place2-0.wav": "low-slow"}


@contextmanager
def opened(run, pool=None):
    with progress.display(quiet=False) as shown, opening.opened(run, pool, shown) as session:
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
