"""How time and memory grow with the corpus."""

import contextlib
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import yaml

from benchmarks.common import Row, Setup, generate

LINEAR = {
    "folds": 2,
    "members": {
        kind: {"features": {"kind": "logmel", "view": "summary", "frame_samples": 256, "bands": 32}, "model": kind}
        for kind in ("svm", "lda", "kernel")
    },
    "fusions": {"fused": {"rule": "calibrated"}},
}


def _train(config: str | Path, corpus: Path, *settings: str) -> tuple[float, float]:
    """Seconds from cold, and the peak of all the processes' memory together, in GB."""
    words = ["train", "--config", config, "--data", corpus, "--out", corpus / ".run"]
    words += [f"--set={setting}" for setting in (*settings, f"feature_store={corpus / '.store'}")]
    start, peak = time.perf_counter(), 0
    driver = psutil.Popen([sys.executable, "-m", "tfasc", *map(str, words)], stdout=subprocess.DEVNULL)
    while driver.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(process.memory_info().rss for process in (driver, *driver.children(recursive=True))))
        time.sleep(0.2)
    elapsed = time.perf_counter() - start
    if driver.returncode:
        raise RuntimeError(f"Training on {corpus} failed.")
    shutil.rmtree(corpus)
    return elapsed, peak / 1e9


def run(setup: Setup) -> list[Row]:
    (small, _), (large, peak) = (_train("default", generate(setup.scratch / str(n), n), "folds=4") for n in (477, 4680))
    return [
        Row("default on 477 recordings of 10 s", small),
        Row("default on 4,680", large, target=12 * small),
        Row("default on 4,680: memory of all processes", peak, target=8, unit="GB"),
    ]


def many(setup: Setup) -> list[Row]:
    """TAU 2022's count of recordings, at a low rate so that the disk and the features are not what is timed."""
    (config := setup.scratch / "linear.yaml").write_text(yaml.safe_dump(LINEAR))
    (small, _), (large, peak) = (
        _train(config, generate(setup.scratch / str(n), n, 1, 2000, 10)) for n in (23_000, 230_000)
    )
    return [
        Row("SVM, LDA and kernel on 23,000 recordings of 1 s", small),
        Row("the same on 230,000", large, target=12 * small),
        Row("the same on 230,000: memory of all processes", peak, target=8, unit="GB"),
    ]
