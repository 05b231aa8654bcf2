"""What the tests share: small configs, the installed command, and readers of its output."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
COMMAND = str(Path(sys.executable).with_name("tfasc"))
RATE = 8000
MEL = {"kind": "logmel", "frame_seconds": 0.032, "hop_seconds": 0.016, "bands": 16}
SUMMARY = {**MEL, "view": "summary", "functionals": ["mean", "deviation", "modulation"]}
EPISODES = {"view": "episodes", "episode_seconds": 0.5, "episode_hop_seconds": 0.25}
LDA = {"features": SUMMARY, "model": {"kind": "lda"}}
LSTM = {
    "features": MEL,
    "augment": {"sequence": {"length": 8}},
    "model": {"kind": "lstm", "units": 8, "dense": [8], "clip_steps": 16, "epochs": 2, "batch_size": 32},
}
MEMBERS = {
    "lstm": LSTM,
    "gru": {
        "features": {"kind": "wef", "depth": 2, "wavelet": "db2", **EPISODES},
        "augment": {"sequence": {"length": 2, "segmentation": "const"}, "mixup": 0.3},
        "model": {"kind": "gru", "units": 8, "epochs": 2, "reset_after": False},
    },
    "cnn": {"features": MEL, "model": {"kind": "cnn", "filters": [4, 4], "clip_steps": 32, "epochs": 2}},
    "svm": {"features": {"kind": "wpte", "depth": 3, "view": "summary"}, "model": {"kind": "svm", "C": [0.01, 1]}},
    "lda": LDA,
    "kernel": {
        "features": {**MEL, **EPISODES, "range_db": 60, "functionals": ["mean", "coherence", "sweeps"]},
        "model": {"kind": "kernel"},
    },
}
RULES = ("margin", "mean", "log-mean", "vote", "learned", "calibrated")
EVERYTHING = {
    "members": MEMBERS,
    "fusions": {rule: {"rule": rule} for rule in RULES},
    "inner_folds": 2,
    "simulate": False,
}


def command(*arguments, cwd=None, **options):
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, **options)


def rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, table):
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(table[0]))
        writer.writeheader()
        writer.writerows(table)
    return path


def index(run):
    return json.loads((run / "run.json").read_text())


def stored_posteriors(run, system, fold):
    return np.load(run / index(run)["systems"][system][fold] / "posteriors.npz")["values"]


def stamps(folder, pattern):
    """When each matching file was last written."""
    return {path: path.stat().st_mtime_ns for path in folder.glob(pattern)}


def vector(prediction):
    return np.array(list(prediction.probabilities.values()))


def noise(samples, seed=0):
    return (0.05 * np.random.default_rng(seed).standard_normal(samples)).astype(np.float32)
