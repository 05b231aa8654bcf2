"""What the tests share: small configs, the command, and readers of its output."""

import csv
import json
import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import numpy as np

from tfasc import cli
from tfasc.work import scheduling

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


def tasks_in_this_process():
    """A context in which no worker is started, which saves starting TensorFlow again."""
    return mock.patch.object(scheduling, "Pool", lambda seats, log: ThreadPoolExecutor(1))


def command(*arguments, cwd=".", input="", env=None):
    """Run the command and its tasks in this process. The result is like that of `launch`."""
    words = ["tfasc", *map(str, arguments)]
    with ExitStack() as stack:
        stdin, stdout, stderr = (stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(3))
        stdin.buffer.write(input.encode() if isinstance(input, str) else input)
        stdin.seek(0)
        if env is not None:
            stack.enter_context(mock.patch.dict(os.environ, env, clear=True))
            stack.enter_context(mock.patch.object(tempfile, "tempdir", None))  # So that TMPDIR is read again.
        stack.enter_context(mock.patch.multiple(sys, argv=words, stdin=stdin))
        stack.enter_context(redirect_stdout(stdout))
        stack.enter_context(redirect_stderr(stderr))
        stack.enter_context(chdir(cwd))
        stack.enter_context(tasks_in_this_process())
        stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        returncode = 0
        try:
            cli.main()
        except SystemExit as ending:
            returncode = ending.code or 0
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(words, returncode, stdout.read(), stderr.read())


def launch(*arguments, cwd=None, **options):
    """Run the installed command, for a test of the process itself: its start, limits, signals or native output."""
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
