"""How soon the commands answer, and how fast a deployed model runs."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

import tfasc
from benchmarks.common import Row, Setup, generate, peak_mb, seconds, tfasc_command

WAVELETS = {
    "members": {
        "wpte": {"features": {"kind": "wpte", "view": "summary"}, "model": "svm"},
        "wef": {"features": {"kind": "wef", "view": "summary"}, "model": "svm"},
        "gru": {"features": {"kind": "wef", "view": "episodes"}, "model": {"kind": "gru", "epochs": 1}},
    },
    "fusions": {"fused": {"rule": "log-mean"}},
}


def _deployed(name: str, config: Any, setup: Setup, real_time: float) -> list[Row]:
    corpus, run, export = setup.scratch / "small", setup.scratch / f"{name} run", setup.scratch / f"{name} export"
    quick = {"feature_store": setup.scratch / "store", "folds": 2, "epochs": 1}
    # A kernel member's cost grows with its training set, up to a limit that the whole corpus reaches.
    tfasc.run(config, corpus if isinstance(config, dict) else setup.data, run, overrides=quick, quiet=True)
    tfasc.export(run, export)
    model, file = tfasc.load(export), next(corpus.glob("*/*.wav"))
    samples, rate = soundfile.read(file, dtype="float32")
    return [
        Row(f"{name}: one 10 s recording", seconds(model.predict, samples, rate, repeats=10), target=10 / real_time),
        Row(f"{name}: each, in a batch of 32", seconds(model.predict, [samples] * 32, rate, repeats=2) / 32),
        Row(f"{name}: tfasc predict, start to answer", seconds(tfasc_command, "predict", export, file, repeats=2)),
    ]


def _timeline(setup: Setup, minutes: int) -> Row:
    samples, rate = soundfile.read(next(setup.scratch.glob("small/*/*.wav")), dtype="int16")
    soundfile.write(path := Path(setup.scratch, "long.wav"), np.tile(samples, 6 * minutes), rate)
    peak = peak_mb("predict", setup.scratch / "default export", path, "--timeline", "--out", setup.scratch)
    return Row(f"default: memory for a timeline of {minutes} minutes", peak, unit="MB")


def run(setup: Setup) -> list[Row]:
    generate(setup.scratch / "small", 30, classes=5)
    rows = _deployed("wavelet SVMs and a GRU", WAVELETS, setup, 100) + _deployed("default", "default", setup, 50)
    if setup.full:
        rows += _deployed("best", "best", setup, 50)
    run = setup.scratch / "default run"
    again = seconds(tfasc_command, "train", "--config", run / "config.yaml", "--out", run, repeats=2)
    mistake = seconds(partial(tfasc_command, "train", "--set", "epoch=1", check=False), repeats=5)
    return [
        *rows,
        *(_timeline(setup, minutes) for minutes in (6, 60)),
        Row("a finished run, again", again, target=5),
        Row("--help", seconds(tfasc_command, "--help", repeats=5), target=0.5),
        Row("a config error", mistake, target=0.5),
    ]
