"""Cross-validation of the papers' networks, from stored features to test posteriors, start-up included."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import peers
from benchmarks.common import CORES, Row, Setup, processes, seconds
from tfasc.config import loading
from tfasc.config.run import Config
from tfasc.experiment import startup, systems
from tfasc.experiment.fits import Fitter
from tfasc.experiment.planning import Plan
from tfasc.runtime import start_tensorflow


def _cross_validate(config: Config, run: Path) -> Plan:
    with startup.started(config, run, replaced=[], workers=None, address=None, quiet=True) as (plan, scheduler):
        systems.train(plan, Fitter(plan, scheduler), scheduler, tuned={})
        return plan


def _in_processes(count: int, function: Any, folds: list[peers.Fold]) -> None:
    with processes(count) as pool:
        list(pool.map(function, [fold._replace(threads=CORES // count) for fold in folds]))


def _compare(setup: Setup, title: str, rate: int, features: dict[str, str], kind: str, epochs: int) -> list[Row]:
    start_tensorflow()
    from tfasc.data.records import ShardReader

    def config(model: dict[str, Any]) -> Any:
        settings = {"corpus": str(setup.data), "feature_store": str(setup.scratch / "store"), "sample_rate": rate}
        same_work = {"folds": 4, "deploy": "none", "simulate": False}
        return loading.load({**settings, **same_work, "members": {"m": {"features": features, "model": model}}})

    name = f"{kind}-{features['kind']}"
    # The smallest of members fills the store, from which the peers' arrays are taken too.
    filler = {"kind": "lda"} if features["kind"] == "logmel" else {"kind": "gru", "units": 1, "epochs": 1}
    plan = _cross_validate(config(filler), setup.scratch / f"{name}-features")
    corpus = plan.corpus
    reader = ShardReader(plan.source(plan.config.members["m"].features, [None]), np.arange(len(corpus.recordings)), 0)
    array = setup.scratch / f"{name}.npy"
    np.save(array, np.concatenate([chunk.values for chunk in reader]))

    ours = seconds(_cross_validate, config({"kind": kind, "epochs": epochs}), setup.scratch / name)
    folds = [peers.Fold(str(array), corpus.labels, f.train, f.test, kind, epochs, CORES) for f in corpus.folds]
    return [
        Row(f"{title}, {epochs} epochs", ours, peer, seconds(_in_processes, count, function, folds), target)
        for peer, count, function, target in (
            ("Keras, folds in turn", 1, peers.in_keras, 2.5),
            ("PyTorch, folds in turn", 1, peers.in_torch, 1.5),
            ("PyTorch, one fold per core", CORES, peers.in_torch, 1),
        )
    ]


def lstm(setup: Setup) -> list[Row]:
    return _compare(setup, "LSTM cross-validation", 22_050, {"kind": "logmel"}, "lstm", 20 if setup.full else 8)


def gru(setup: Setup) -> list[Row]:
    return [
        row
        for kind, dims, epochs in (("wef", "1,148", 50), ("compare", "6,373", 50 if setup.full else 20))
        for row in _compare(
            setup, f"GRU cross-validation, {dims} inputs", 44_100, {"kind": kind, "view": "episodes"}, "gru", epochs
        )
    ]
