"""What the benchmarks share: timing, fresh processes and generated corpora."""

import importlib
import io
import os
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from tfasc.corpora.demo import scene

CORES = os.cpu_count() or 1
ROUNDS = 3
RELEASE = "0aea8a8"


class Setup(NamedTuple):
    data: Path
    scratch: Path
    full: bool
    hours: float = 6  # Of the audio that `detecting` hears.


class Row(NamedTuple):
    work: str
    ours: float
    peer: str = ""
    theirs: float = 0
    target: float = 0  # The least ratio; or, without a peer, the most that `ours` may be.
    unit: str = "s"

    def cells(self) -> list[str]:
        def amount(value: float) -> str:
            return f"{1000 * value:.3g} ms" if self.unit == "s" and value < 0.9995 else f"{value:.3g} {self.unit}"

        if self.peer:
            goal, met = f"{self.target:g}x", self.theirs / self.ours >= self.target
            middle = [self.peer, amount(self.theirs), f"{self.theirs / self.ours:.2f}x"]
        else:
            goal, met, middle = f"under {amount(self.target)}", self.ours <= self.target, ["", "", ""]
        return [self.work, amount(self.ours), *middle, f"{goal}: {'met' if met else 'MISSED'}" if self.target else ""]


def seconds(work: Callable[..., Any], *arguments: Any, repeats: int = 1) -> float:
    """The best of `repeats`. With more than one, a first call warms up."""
    times = []
    for _ in range(repeats + (repeats > 1)):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(*works: Callable[[], Any], rounds: int = ROUNDS) -> list[float]:
    """Each one's median time. They take turns, so that a change in the machine's speed falls on them all."""
    by_round = [[seconds(work) for work in works] for _ in range(rounds)]
    return np.median(by_round, axis=0).tolist()


def call(function: str, *arguments: Any) -> Any:
    module, _, name = function.partition(":")
    return getattr(importlib.import_module(module), name)(*arguments)


def processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, get_context("spawn"))


def isolated(function: str, *arguments: Any) -> Any:
    """In a new process, since thread counts are set once for each."""
    with processes(1) as pool:
        return pool.submit(call, function, *arguments).result()


def tfasc_command(*words: object, check: bool = True) -> None:
    subprocess.run([sys.executable, "-m", "tfasc", *map(str, words)], check=check, capture_output=True, text=True)


def released_code(setup: Setup) -> Path:
    """A folder in which Python finds the released tfasc, from this clone's history."""
    folder = setup.scratch / "released"
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[1])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder


def python(*words: object, code: Path | None = None) -> str:
    """What a new interpreter prints. With `code`, it finds the tfasc in that folder."""
    environment = {**os.environ, "PYTHONPATH": str(code or Path(__file__).parents[1])}
    command = [sys.executable, "-P", *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True, text=True, env=environment).stdout


def peak_mb(*words: object) -> float:
    """The memory of a command of tfasc."""
    report = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    report += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    return int(python("-c", report, sys.executable, "-m", "tfasc", *words)) * 1024 / 1e6


def generate(folder: Path, count: int, length: float = 10, rate: int = 44_100, classes: int = 15) -> Path:
    """Each recording is random pieces of its class's scene, with noise. That is far quicker than making its own.

    The pieces are so short that no two recordings pass for duplicates.
    """
    rng, samples = np.random.default_rng(0), round(length * rate)
    piece = rate // 20
    scenes = [scene(200 * 12 ** (n / classes), 2 + n % 5, samples, rate, rng) for n in range(classes)]
    for number in range(count):
        path = folder / f"class{number % classes}" / f"{number}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        starts = rng.integers(samples - piece, size=(-(-samples // piece), 1))
        pieces = scenes[number % classes][starts + np.arange(piece)]
        mixed = pieces.ravel()[:samples] + rng.uniform(-0.05, 0.05, samples)
        soundfile.write(path, mixed * rng.uniform(0.2, 1), rate)
    return folder
