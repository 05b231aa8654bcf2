"""Every command and Python call, on corpora of other shapes than the papers'."""

from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import tfasc
from benchmarks.common import Row, Setup, generate, seconds, tfasc_command

# Recordings, their seconds, their sample rate, and classes.
SHAPES = [(40, 1, 16_000, 2), (1000, 1, 48_000, 50), (40, 30, 48_000, 2), (200, 30, 16_000, 50)]


def _times(folder: Path, count: int, length: float, rate: int, classes: int) -> dict[str, float]:
    corpus, run, export = generate(folder / "corpus", count, length, rate, classes), folder / "run", folder / "export"
    others = generate(folder / "others", count, length + 0.01, rate, classes)
    file = next(corpus.glob("*/*.wav"))
    train = ("train", "--data", corpus, "--out", run, "--set=folds=2", f"--set=feature_store={folder / 'store'}")
    commands = {
        "check": ("check", "--data", corpus),
        "train": train,
        "train, again": train,
        "export": ("export", run, export),
        "predict, one file": ("predict", export, file),
        "evaluate, as many files": ("evaluate", export, "--data", others),
        "features": ("features", file, "--kind", "wef", "--out", folder / "wef.npy"),
    }
    found = {f"tfasc {name}": seconds(tfasc_command, *words) for name, words in commands.items()}
    samples = soundfile.read(file, dtype=np.float32)[0]
    found["model.predict"] = seconds(tfasc.load(export).predict, samples, rate, repeats=5)
    for kind, view in (("logmel", "frames"), ("wef", "frames"), ("wef", "episodes")):
        found[f"extract {kind} {view}"] = seconds(partial(tfasc.extract, samples, rate, kind, view=view), repeats=5)
    return found


def run(setup: Setup) -> list[Row]:
    return [
        Row("{} of {} s at {} Hz in {} classes: ".format(*shape) + work, taken)
        for number, shape in enumerate(SHAPES)
        for work, taken in _times(setup.scratch / f"shape{number}", *shape).items()
    ]
