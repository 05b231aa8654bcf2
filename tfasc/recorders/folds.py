"""The deployed system as each fold trained it, for scoring other audio than the run was tested on."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfasc import runs
from tfasc.config import loading
from tfasc.experiment.jobs import DETAILS
from tfasc.exporting import blueprint
from tfasc.exporting.blueprint import Blueprint, DeployedMember
from tfasc.exporting.core import Core
from tfasc.features import bank
from tfasc.files import read_json


def blueprint_of(run: Path, fold: str) -> Blueprint:
    """Without a rule for unknown sounds. A search may have chosen other features for each fold."""
    index = runs.read_index(run)
    system = index["deployed"]["system"]
    names = loading.load(run / runs.CONFIG).parts(system)
    folders = {name: runs.owner(run) / index["systems"][name][fold] for name in (*names, system)}
    parts = [
        DeployedMember(loading.features(read_json(folders[name] / DETAILS)["member"]["features"]), folders[name])
        for name in names
    ]
    deployed = blueprint.load(runs.deployed_model(run))
    return deployed._replace(parts=parts, fusion=deployed.fusion and folders[system], unknown=None, correction=None)


def scorer(system: Blueprint) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
    """A function from [segments, samples] to the system's answers. The folds share the graph of their features."""
    core = Core(system)
    extract = bank.on_arrays(core.bank.wanted, system.audio_format)
    from_features = tf.function(core.from_features, autograph=False, reduce_retracing=True)

    def score(segments: np.ndarray) -> dict[str, np.ndarray]:
        answers = from_features([tf.constant(values) for values in extract(segments)])
        return {name: values.numpy() for name, values in answers.items()}

    return score
