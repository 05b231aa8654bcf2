"""How time and memory grow with the corpus, and with the trials of a search."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import soundfile
import yaml

from benchmarks.common import Row, Setup, generate
from tfasc import runs
from tfasc.files import csv_text, remove, write_text

RANGES_PER_FILE = 26
LINEAR = {
    "folds": 2,
    "members": {
        kind: {"features": {"kind": "logmel", "view": "summary", "frame_samples": 256, "bands": 32}, "model": kind}
        for kind in ("svm", "lda", "kernel")
    },
    "fusions": {"fused": {"rule": "calibrated"}},
}
STREAMED = {
    "folds": 2,
    "memory_mb": 100,
    "deploy": "none",
    "members": {"gru": {"features": "logmel", "model": {"kind": "gru", "units": 8, "epochs": 1, "clip_hop": 1000}}},
}
SEARCH = {
    "corpus": "demo",
    "folds": 2,
    "members": {
        "gru": {
            "features": {"kind": "wpte", "view": "episodes"},
            "model": {"kind": "gru", "epochs": 2},
            "tune": {
                "algorithm": "random",
                "trials": 30,
                "splits": 1,
                "space": {"model.units": {"min": 8, "max": 256}},
            },
        }
    },
}


def _watch(command: str, config: Any, folder: Path, *words: object) -> tuple[float, list[float]]:
    """Seconds from cold, and all the processes' memory together, in GB, five times a second."""
    folder.mkdir()
    if isinstance(config, dict):
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        config = folder / "config.yaml"
    words = (command, "--config", config, "--out", folder / "run", f"--set=feature_store={folder / 'store'}", *words)
    start, memory = time.perf_counter(), []
    driver = psutil.Popen([sys.executable, "-m", "tfasc", *map(str, words)], stdout=subprocess.DEVNULL)
    while driver.poll() is None:
        with contextlib.suppress(psutil.Error):
            memory.append(sum(p.memory_info().rss for p in psutil.Process().children(recursive=True)) / 1e9)
        time.sleep(0.2)
    if driver.returncode:
        raise RuntimeError(f"tfasc {command} failed in {folder}.")
    return time.perf_counter() - start, memory


def run(setup: Setup) -> list[Row]:
    corpora = {count: generate(setup.scratch / f"corpus{count}", count) for count in (477, 4680)}
    (small, _), (large, memory) = (
        _watch("train", "default", setup.scratch / f"default{count}", "--data", corpus, "--set=folds=4")
        for count, corpus in corpora.items()
    )
    _, streaming = _watch("train", STREAMED, setup.scratch / "streamed", "--data", corpora[4680], "--workers=1")
    stored = sum(path.stat().st_size for path in setup.scratch.glob("streamed/store/*/*")) / 1e9
    return [
        Row("default on 477 recordings of 10 s", small),
        Row("default on 4,680", large, target=12 * small),
        Row("default on 4,680: memory of all processes", max(memory), target=8, unit="GB"),
        Row(f"a network on a store of {stored:.1f} GB, memory_mb=100", max(streaming), target=stored, unit="GB"),
    ]


def _walks(folder: Path, count: int) -> Path:
    """A manifest of `count` ranges of 10 s, in long files that each pass through several classes."""
    clips = sorted(generate(folder / "clips", count).glob("*/*.wav"), key=lambda clip: int(clip.stem))
    rows: list[tuple[object, ...]] = [("file", "start", "end", "label")]
    for first in range(0, count, RANGES_PER_FILE):
        taken = clips[first : first + RANGES_PER_FILE]
        sounds, rates = zip(*(soundfile.read(clip, dtype="int16") for clip in taken))
        soundfile.write(folder / f"{first}.wav", np.concatenate(sounds), rates[0])
        rows += [(f"{first}.wav", 10 * place, 10 * place + 10, clip.parent.name) for place, clip in enumerate(taken)]
    remove(folder / "clips")
    write_text(folder / "manifest.csv", csv_text(rows))
    return folder


def cluster(setup: Setup) -> list[Row]:
    """`best`, so with copies and YAMNet, on ranges. The memory includes the Dask workers'."""
    from distributed import LocalCluster

    small, large = (_walks(setup.scratch / f"walks{count}", count) for count in (468, 4680))

    def train(name: str, corpus: Path, *words: object) -> tuple[float, list[float]]:
        return _watch("train", "best", setup.scratch / name, "--data", corpus, "--set=folds=4", *words)

    here, _ = train("here", small)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as workers:
        there, _ = train("there", small, "--scheduler", workers.scheduler_address)
        tenfold, memory = train("tenfold", large, "--scheduler", workers.scheduler_address)
    if len({(setup.scratch / name / "run" / runs.PREDICTIONS).read_bytes() for name in ("here", "there")}) > 1:
        raise RuntimeError("The Dask workers' predictions are not those of local workers.")
    return [
        Row("best on 468 ranges of 10 s, on two Dask workers", there, "local workers", here),
        Row("the same on 4,680", tenfold, target=12 * there),
        Row("the same on 4,680: memory of all processes", max(memory), target=8, unit="GB"),
    ]


def many(setup: Setup) -> list[Row]:
    """TAU 2022's count of recordings, at a low rate so that the disk and the features are not what is timed."""
    (small, _), (large, memory) = (
        _watch("train", LINEAR, setup.scratch / f"many{n}", "--data", generate(setup.scratch / str(n), n, 1, 2000, 10))
        for n in (23_000, 230_000)
    )
    return [
        Row("SVM, LDA and kernel on 23,000 recordings of 1 s", small),
        Row("the same on 230,000", large, target=12 * small),
        Row("the same on 230,000: memory of all processes", max(memory), target=8, unit="GB"),
    ]


def tuning(setup: Setup) -> list[Row]:
    """Every trial of the search has another width, so each compiles a graph of its own."""
    demo, _ = _watch("train", "demo-tuning", setup.scratch / "demo-tuning")
    _, memory = _watch("tune", SEARCH, setup.scratch / "search")
    third = len(memory) // 3 + 1
    return [
        Row("demo-tuning", demo, target=120),
        *(Row(f"30 trials: memory in third {n + 1}", max(memory[n * third :][:third]), unit="GB") for n in range(3)),
    ]
