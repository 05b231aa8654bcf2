"""Cross-validation of the papers' networks, from stored features to test posteriors, start-up included."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from benchmarks import peers
from benchmarks.common import CORES, Row, Setup, in_turns, processes, python, released_code
from tfasc.config import loading
from tfasc.corpora.corpus import Corpus
from tfasc.experiment import planning, startup
from tfasc.files import remove
from tfasc.runtime import has_bfloat16, start_tensorflow


def _train(tree: dict[str, Any], run: Path, code: Path | None) -> None:
    """Into an empty run. The release makes no test on other recorders, so neither do we."""
    remove(run)
    config = run.with_suffix(".yaml")
    config.write_text(yaml.safe_dump(tree if code else {**tree, "simulate": False}))
    python("-m", "tfasc", "train", "--config", config, "--out", run, code=code)


def _error(run: Path) -> float:
    return 100 - 100 * json.loads((run / "metrics.json").read_text())["systems"]["m"]["accuracy"]


def _save_features(run: Path, array: Path) -> Corpus:
    """So that the peers train on the very same values."""
    start_tensorflow()
    from tfasc.data.records import ShardReader

    config = loading.load(run / "config.yaml")
    with startup.started(config, planning.make, run, replaced=[], workers=None, address=None, quiet=True) as (plan, _):
        source = plan.source(plan.config.members["m"].features, [None])
        reader = ShardReader(source, np.arange(len(plan.corpus.recordings)), 0)
        np.save(array, np.concatenate([chunk.values for chunk in reader]))
        return plan.corpus


def _side_by_side(function: Any, folds: list[peers.Fold], errors: list[float]) -> None:
    with processes(CORES) as pool:
        for fold, by_clip in zip(folds, pool.map(function, folds)):
            by_recording = by_clip.reshape(len(fold.test), -1, by_clip.shape[1]).mean(axis=1)
            errors.append(100 * np.mean(by_recording.argmax(axis=1) != fold.labels[fold.test]))


def _compare(setup: Setup, title: str, rate: int, features: dict[str, str], kind: str, epochs: int) -> list[Row]:
    name = f"{kind}-{features['kind']}"
    ours, released, array = (setup.scratch / f"{name}{ending}" for ending in ("", "-released", ".npy"))

    def train(model: dict[str, Any], run: Path, code: Path | None = None) -> None:
        settings = {"corpus": str(setup.data.absolute()), "feature_store": f"{run}-store", "sample_rate": rate}
        member = {"features": features, "model": model}
        _train({**settings, "folds": 4, "deploy": "none", "members": {"m": member}}, run, code)

    filler = {"kind": kind, "units": 1, "epochs": 1}  # It fills the stores.
    train(filler, ours)
    train(filler, released, released_code(setup))
    corpus = _save_features(ours, array)
    folds = [peers.Fold(str(array), corpus.labels, f.train, f.test, kind, epochs) for f in corpus.folds]
    model = {"kind": kind, "epochs": epochs}
    errors: list[float] = []
    times = in_turns(
        partial(train, {**model, "mixed_precision": has_bfloat16()}, ours),
        partial(_side_by_side, peers.in_torch, folds, errors),
        partial(train, model, released, released_code(setup)),
    )
    work, torch = f"{title}, {epochs} epochs", "PyTorch, one fold per core"
    return [
        Row(work, times[0], torch, times[1], 2 if kind == "lstm" else 1.5),
        Row(work, times[0], "the release", times[2], 1.5),
        Row(f"{work}: error", _error(ours), torch, float(np.mean(errors)), unit="%"),
    ]


def lstm(setup: Setup) -> list[Row]:
    return _compare(setup, "LSTM cross-validation", 22_050, {"kind": "logmel"}, "lstm", 20 if setup.full else 8)


def gru(setup: Setup) -> list[Row]:
    features = {"kind": "wef", "view": "episodes"}
    return _compare(setup, "GRU cross-validation, 1,148 inputs", 44_100, features, "gru", 50)


def wide_gru(setup: Setup) -> list[Row]:
    features = {"kind": "compare", "view": "episodes"}
    return _compare(setup, "GRU cross-validation, 6,373 inputs", 44_100, features, "gru", 50 if setup.full else 20)
