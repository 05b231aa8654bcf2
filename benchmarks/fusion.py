"""The wavelet paper's six members and their fusion, from audio to table, beside a plain script."""

from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import peers, scripts
from benchmarks.common import CORES, Row, Setup, in_turns, isolated, processes, tfasc_command
from tfasc.config import loading
from tfasc.corpora.corpus import survey
from tfasc.corpora.readers import layouts
from tfasc.files import csv_text, remove

SMALL = 120  # Recordings, unless --full.
C = {"compare": 0.01, "wpte": 10, "wef": 0.1}


def _features(path: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    x = soundfile.read(path, 441_000, dtype="float32", always_2d=True)[0].mean(axis=1)
    return [
        (scripts.compare_summary(x), scripts.compare_episodes(x)),
        *(scripts.wavelet_views(x, k) for k in ("wpte", "wef")),
    ]


def script(manifest: Path) -> float:
    """Extraction, and PyTorch's folds, on all cores; and LIBSVM. Returns the accuracy of the mean log posterior."""
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    corpus = survey(loading.load("default", {"corpus": manifest, "folds": 4}), remember=False)
    y, evidence = corpus.labels, np.zeros((len(corpus.labels), len(corpus.classes)))
    with processes(CORES) as pool:
        extracted = list(pool.map(_features, [corpus.root / r.file for r in corpus.recordings], chunksize=4))
        networks = []
        for (kind, c), views in zip(C.items(), zip(*extracted)):
            summaries, path = np.concatenate([summary for summary, _ in views]), manifest.with_name(f"{kind}.npy")
            np.save(path, np.stack([episodes for _, episodes in views]))
            for _, train, test in corpus.folds:
                networks.append((test, pool.submit(peers.in_torch, peers.Fold(str(path), y, train, test, "gru", 50))))
                svm = CalibratedClassifierCV(
                    make_pipeline(StandardScaler(), SVC(C=c, kernel="linear")), cv=3, ensemble=False
                )
                evidence[test] += np.log(svm.fit(summaries[train], y[train]).predict_proba(summaries[test]) + 1e-12)
        for test, network in networks:
            evidence[test] += np.log(network.result() + 1e-12)
    return float(np.mean(evidence.argmax(axis=1) == y))


def run(setup: Setup) -> list[Row]:
    listing = layouts.read(setup.data.absolute())
    classes = sorted({recording.label for recording in listing.recordings})
    each = None if setup.full else SMALL // len(classes)
    chosen = [r for name in classes for r in [r for r in listing.recordings if r.label == name][:each]]
    manifest = setup.scratch / "manifest.csv"
    manifest.write_text(csv_text([("file", "label"), *((listing.root / r.file, r.label) for r in chosen)]))
    # The script makes no deployed model, no test on other recorders, and no inner fits for a fitted rule.
    same_work = ["folds=4", "deploy=none", "simulate=false", "fusions.calibrated=null", "fusions.learned=null"]
    folder = setup.scratch / "fusion"
    same_work.append(f"feature_store={folder / 'store'}")
    words = ["train", "--config", "wavelets-fusion", "--data", manifest, "--out", folder / "run"]

    def from_cold() -> None:
        remove(folder)
        tfasc_command(*words, *(f"--set={setting}" for setting in same_work))

    ours, theirs = in_turns(from_cold, partial(isolated, "benchmarks.fusion:script", manifest))
    return [
        Row(f"wavelets-fusion from cold, {len(chosen)} recordings, unfitted rules", ours, "a plain script", theirs, 2)
    ]
