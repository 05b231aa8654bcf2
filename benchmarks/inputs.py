"""Every command and Python call, on corpora of other shapes than the papers'."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import tfasc
from benchmarks.common import Row, Setup, generate, seconds, tfasc_command

# Recordings, their seconds, their sample rate, and classes.
SHAPES = [(40, 1, 16_000, 2), (1000, 1, 48_000, 50), (100, 30, 48_000, 5)]


def _times(folder: Path, count: int, length: float, rate: int, classes: int) -> dict[str, float]:
    corpus, run, export = generate(folder / "corpus", count, length, rate, classes), folder / "run", folder / "export"
    others = generate(folder / "others", count, length + 0.01, rate, classes)  # Another length gives other audio.
    file = next(corpus.glob("*/*.wav"))
    train = ("train", "--data", corpus, "--out", run, "--set=folds=2", f"--set=feature_store={folder / 'store'}")
    lite = folder / "model.tflite"
    commands = {
        "check": ("check", "--data", corpus),
        "train": train,
        "train, again": train,
        "train, another fusion": (*train, "--set=fusions.fused.rule=calibrated"),
        "compare": ("compare", run),
        "review --csv": ("review", run, "--csv"),
        "review --csv --unlabelled": ("review", run, "--csv", "--unlabelled", others),
        "export": ("export", run, export),
        "export .tflite": ("export", run, lite),
        "predict, one file": ("predict", export, file),
        "predict .tflite, one file": ("predict", lite, file),
        "predict --timeline, one file": ("predict", export, file, "--timeline", "--out", folder / "tracks"),
        "evaluate, as many files": ("evaluate", export, "--data", others),
        "evaluate .tflite": ("evaluate", lite, "--data", others),
        "features": ("features", file, "--kind", "wef", "--out", folder / "wef.npy"),
        "cache": ("cache", folder / "store"),
    }
    found = {f"tfasc {name}": seconds(tfasc_command, *words) for name, words in commands.items()}
    samples = soundfile.read(file, dtype=np.float32)[0]
    model = tfasc.load(export)
    blocks = np.array_split(samples, round(50 * length))
    calls: dict[str, Callable[[], object]] = {
        "model.predict": partial(model.predict, samples, rate),
        "model.predict, .tflite": partial(tfasc.load(lite).predict, samples, rate),
        "model.embed": partial(model.embed, samples, rate),
        "model.timeline": partial(model.timeline, samples, rate),
        "model.stream, in blocks of 20 ms": lambda: list(model.stream(blocks, rate)),
    }
    for kind, view in (("logmel", "frames"), ("wef", "frames"), ("wef", "episodes")):
        calls[f"extract {kind} {view}"] = partial(tfasc.extract, samples, rate, kind, view=view)
    found |= {name: seconds(call, repeats=5) for name, call in calls.items()}
    files = sorted(corpus.glob("*/*.wav"))
    found["Classifier.fit"] = seconds(tfasc.Classifier("default").fit, files, [file.parent.name for file in files])
    return found


def run(setup: Setup) -> list[Row]:
    return [
        Row("{} of {} s at {} Hz in {} classes: ".format(*shape) + work, taken)
        for number, shape in enumerate(SHAPES)
        for work, taken in _times(setup.scratch / f"shape{number}", *shape).items()
    ]
