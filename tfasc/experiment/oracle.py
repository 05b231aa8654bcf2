"""A KerasTuner oracle that proposes trials in waves, for workers to run."""

import math
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import keras_tuner
from sklearn.exceptions import ConvergenceWarning

from tfasc.config.search import Range, Tune

# Fixed, since a Bayesian oracle's choices depend on how many trials are under way.
WAVE = 4
FACTOR = 3


class Proposal(NamedTuple):
    trial: Any
    values: dict[str, Any]
    epochs: int | None  # Hyperband's shortened training.


def _space(tune: Tune, covered: bool) -> keras_tuner.HyperParameters:
    space = keras_tuner.HyperParameters()
    for key, dimension in tune.space.items():
        if isinstance(dimension, Range):
            add = space.Int if dimension.whole else space.Float
            add(key, dimension.min, dimension.max, sampling="log" if dimension.log and not covered else "linear")
        else:  # Choice takes neither lists nor mixed types, so it chooses an index.
            space.Choice(key, list(range(len(dimension))))
    return space


def _hyperband_trials(halvings: int) -> int:
    """In one pass over all its brackets: 6, 23, 70 and so on."""
    return sum(
        math.ceil((halvings + 1) / (bracket + 1) * FACTOR**left)
        for bracket in range(halvings + 1)
        for left in range(bracket + 1)
    )


class Oracle:
    """Given the same scores it proposes the same trials, so a search resumes by replaying its finished fits."""

    def __init__(self, tune: Tune, epochs: int, seed: int, scratch: Path) -> None:
        self.tune, self.left = tune, tune.trials
        # Where the budget covers the whole space, Hyperband would run out of it after its shortest trials.
        covered = tune.size <= tune.trials and tune.algorithm != "random"
        shared = {
            "objective": keras_tuner.Objective("cost", "min"),
            "hyperparameters": _space(tune, covered),
            "seed": seed + 1,  # To KerasTuner, a seed of 0 means none.
        }
        oracles = keras_tuner.oracles
        halvings = max(n for n in range(8) if n == 0 or (FACTOR**n <= epochs and _hyperband_trials(n) <= tune.trials))
        self.epoch_scale = epochs / FACTOR**halvings
        if tune.algorithm == "grid" or covered:
            self.oracle = oracles.GridSearchOracle(**shared)
        elif tune.algorithm == "hyperband" and halvings:
            passes = tune.trials // _hyperband_trials(halvings)
            self.oracle = oracles.HyperbandOracle(
                max_epochs=FACTOR**halvings, factor=FACTOR, hyperband_iterations=passes, **shared
            )
        elif tune.algorithm == "bayesian":
            self.oracle = oracles.BayesianOptimizationOracle(max_trials=tune.trials, num_initial_points=WAVE, **shared)
        else:  # Hyperband with nothing to halve is a random search too.
            self.oracle = oracles.RandomSearchOracle(max_trials=tune.trials, **shared)
        self.oracle._set_project_dir(str(scratch), "oracle")
        self.oracle.verbose = 0

    def ask(self) -> list[Proposal]:
        """The next wave. It is empty when the search is over."""
        wave = []
        for seat in range(min(WAVE, self.left)):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Of a process on a few points.
                trial = self.oracle.create_trial(f"seat{seat}")
            if trial.status != keras_tuner.engine.trial.TrialStatus.RUNNING:
                break
            raw = trial.hyperparameters.values
            values = {key: raw[key] if isinstance(d, Range) else d[raw[key]] for key, d in self.tune.space.items()}
            epochs = max(round(raw["tuner/epochs"] * self.epoch_scale), 1) if "tuner/epochs" in raw else None
            wave.append(Proposal(trial, values, epochs))
        self.left -= len(wave)
        return wave

    def tell(self, proposal: Proposal, cost: float) -> None:
        self.oracle.update_trial(proposal.trial.trial_id, {"cost": cost})
        proposal.trial.status = keras_tuner.engine.trial.TrialStatus.COMPLETED
        self.oracle.end_trial(proposal.trial)
