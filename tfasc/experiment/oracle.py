"""A KerasTuner oracle that proposes trials in waves, for workers to run."""

import itertools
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
DRAWS_PER_SEED = 1_000_000
TrialStatus = keras_tuner.engine.trial.TrialStatus


class Proposal(NamedTuple):
    trial: Any  # None for one that the oracle did not propose.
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


def _halvings(epochs: int, budget: int) -> int:
    """As many as the epochs allow, and the budget pays for in one pass."""
    possible = [count for count in range(1, 8) if FACTOR**count <= epochs and _hyperband_trials(count) <= budget]
    return max(possible, default=0)


class Oracle:
    """Given the same scores it proposes the same trials, so a search resumes by replaying its finished fits.

    It spends the whole budget on distinct trials. Where KerasTuner repeats itself or stops early, as Hyperband does
    after its last whole pass, an untried point is drawn at random.
    """

    def __init__(self, tune: Tune, epochs: int, seed: int, scratch: Path) -> None:
        self.tune = tune
        self.left = tune.budget
        self.tried: set[str] = set()
        self.draw_seeds = itertools.count(seed * DRAWS_PER_SEED + 1)
        self.has_stopped = False
        covered = tune.budget == tune.size
        self.space = _space(tune, covered)
        shared = {
            "objective": keras_tuner.Objective("cost", "min"),
            "hyperparameters": self.space,
            "seed": seed + 1,  # To KerasTuner, a seed of 0 means none.
        }
        oracles = keras_tuner.oracles
        # Where the budget covers the whole space, Hyperband would run out of it after its shortest trials.
        halvings = _halvings(epochs, tune.budget) if tune.algorithm == "hyperband" and not covered else 0
        self.full_epochs = epochs if halvings else None
        self.epoch_scale = epochs / FACTOR**halvings
        if tune.algorithm == "grid" or covered:
            self.oracle = oracles.GridSearchOracle(**shared)
        elif halvings:
            passes = tune.budget // _hyperband_trials(halvings)
            self.oracle = oracles.HyperbandOracle(
                max_epochs=FACTOR**halvings, factor=FACTOR, hyperband_iterations=passes, **shared
            )
        elif tune.algorithm == "bayesian":
            self.oracle = oracles.BayesianOptimizationOracle(max_trials=tune.budget, num_initial_points=WAVE, **shared)
        else:  # Hyperband with nothing to halve is a random search too.
            self.oracle = oracles.RandomSearchOracle(max_trials=tune.budget, **shared)
        self.oracle._set_project_dir(str(scratch), "oracle")
        self.oracle.verbose = 0

    def _key(self, point: dict[str, Any], epochs: int | None) -> str:
        return repr([*(point[key] for key in self.tune.space), epochs])

    def _untried(self, epochs: int | None) -> dict[str, Any]:
        while True:
            point = {dimension.name: dimension.random_sample(next(self.draw_seeds)) for dimension in self.space.space}
            if self._key(point, epochs) not in self.tried:
                return point

    def _proposal(self, trial: Any) -> Proposal:
        point = trial.hyperparameters.values if trial else self._untried(self.full_epochs)
        epochs = self.full_epochs
        if "tuner/epochs" in point:
            epochs = max(round(point["tuner/epochs"] * self.epoch_scale), 1)
        if self._key(point, epochs) in self.tried:
            point.update(self._untried(epochs))  # In the trial itself, so that the oracle learns of what was run.
        self.tried.add(self._key(point, epochs))
        values = {
            key: point[key] if isinstance(dimension, Range) else dimension[point[key]]
            for key, dimension in self.tune.space.items()
        }
        return Proposal(trial, values, epochs)

    def _next_trial(self, seat: int) -> Any:
        """None when the oracle has stopped, or waits for the trials under way."""
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Of a process on a few points.
            trial = self.oracle.create_trial(f"seat{seat}")
        return trial if trial.status == TrialStatus.RUNNING else None

    def ask(self) -> list[Proposal]:
        """The next wave, once all of the last has been told. It is empty when the search is over."""
        wave: list[Proposal] = []
        for seat in range(min(WAVE, self.left)):
            trial = None if self.has_stopped else self._next_trial(seat)
            if trial is None and not wave:
                self.has_stopped = True
            if trial is None and not self.has_stopped:
                break
            wave.append(self._proposal(trial))
        self.left -= len(wave)
        return wave

    def tell(self, proposal: Proposal, cost: float) -> None:
        if proposal.trial:
            self.oracle.update_trial(proposal.trial.trial_id, {"cost": cost})
            proposal.trial.status = TrialStatus.COMPLETED
            self.oracle.end_trial(proposal.trial)
