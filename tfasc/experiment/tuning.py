"""Searches. Each scores its trials on the inner splits of one split's training recordings, and sees nothing else."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from tfasc.config.member import Member, value_text
from tfasc.config.messages import explain
from tfasc.config.run import Config
from tfasc.corpora.corpus import Corpus
from tfasc.errors import UserError, refuse
from tfasc.experiment import fits, tasks
from tfasc.experiment.fits import Fit, Fitter
from tfasc.experiment.planning import Plan
from tfasc.experiment.splits import FitSplit
from tfasc.files import is_whole, read_json, write_json
from tfasc.runtime import start_tensorflow
from tfasc.scoring.posteriors import Posteriors
from tfasc.scoring.results import Outcome, TrialScores
from tfasc.work.scheduling import Scheduler, Task

MARKS, MARK_DIGITS = 100, 12
Say = Callable[[str], None]


class _Pending(NamedTuple):
    proposal: Any
    fits: list[Fit]


class _Search:
    def __init__(self, plan: Plan, name: str, split: FitSplit, scratch: Path, say: Say) -> None:
        start_tensorflow()
        from tfasc.experiment.oracle import Oracle

        member = plan.config.variants[name].member
        assert member.tune
        if not split.inner:
            raise UserError(f"members.{name}.tune needs inner splits, but fold {split.name} has too few recordings.")
        self.plan = plan
        self.name = name
        self.split = split
        self.say = say
        self.balance = member.balance
        self.tune = member.tune
        self.oracle = Oracle(member.tune, getattr(member.model, "epochs", 1), member.seed or 0, scratch)
        self.wave: list[_Pending] = []
        self.trials: list[TrialScores] = []

    def ask(self) -> list[Fit]:
        inner_splits = self.split.inner[: self.tune.splits]
        for proposal in self.oracle.ask():
            member = _settled(self.plan.config, self.name, proposal.values).with_epochs(proposal.epochs)
            trial_fits = [fits.named(self.plan, self.name, member, inner) for inner in inner_splits]
            self.wave.append(_Pending(proposal, trial_fits))
        return [fit for pending in self.wave for fit in pending.fits]

    def _scored(self, pending: _Pending) -> TrialScores:
        posteriors = np.concatenate([Posteriors.read(fit.folder).by_recording() for fit in pending.fits])
        targets = self.split.targets_of(np.concatenate([fit.split.test_rows for fit in pending.fits]))
        weights = targets.balancing_weights if self.balance else None
        return {
            "values": pending.proposal.values,
            "epochs": pending.proposal.epochs,
            "accuracy": targets.merit(posteriors, self.balance),
            "log_loss": float(np.average(targets.log_loss(posteriors), weights=weights)),
        }

    def _cost(self, trial: TrialScores) -> float:
        """Log loss settles ties in accuracy."""
        if self.tune.objective == "log_loss":
            return trial["log_loss"]
        return 1e-6 * trial["log_loss"] - trial["accuracy"]

    def collect(self) -> None:
        """Score the trials that have finished, in the order of their proposal."""
        while self.wave and all(is_whole(fit.folder) for fit in self.wave[0].fits):
            pending = self.wave.pop(0)
            trial = self._scored(pending)
            self.trials.append(trial)
            self.oracle.tell(pending.proposal, self._cost(trial))
            settings = " ".join(f"{key}={value_text(value)}" for key, value in trial["values"].items())
            shortened = f" ({trial['epochs']} epochs)" if trial["epochs"] else ""
            self.say(
                f"{self.name}, fold {self.split.name}, trial {len(self.trials)}: {trial['accuracy']:.1%}, "
                f"log loss {trial['log_loss']:.3f}  {settings}{shortened}"
            )

    def outcome(self) -> Outcome:
        """The best is one of the trials that trained the longest."""
        longest = max(trial["epochs"] or 0 for trial in self.trials)
        finalists = [trial for trial in self.trials if (trial["epochs"] or 0) == longest]
        return Outcome(trials=self.trials, best=min(finalists, key=self._cost))


def _settled(config: Config, name: str, values: dict[str, Any]) -> Member:
    """The member with a trial's values. The top-level `epochs` overrides a tuned one too."""
    try:
        member = config.variants[name].member.changed(values)
    except ValidationError as error:
        raise UserError(f"members.{name}.tune.space allows {values}, which cannot work: {explain(error)[0]}") from None
    return member.with_epochs(config.epochs)


def _stored(path: Path) -> Outcome | None:
    try:
        return Outcome(**read_json(path))
    except (FileNotFoundError, ValueError):
        return None


def _search(
    plan: Plan, fitter: Fitter, say: Say, wanted: list[tuple[str, FitSplit]]
) -> dict[tuple[str, FitSplit], Outcome]:
    """Run the searches side by side, a wave of each at a time. A finished one is kept under its fingerprint."""
    paths = {
        (name, split): plan.run / "searches" / f"{fits.key(plan, plan.config.variants[name].member, split)}.json"
        for name, split in wanted
    }
    with tempfile.TemporaryDirectory() as scratch:
        running = [
            _Search(plan, name, split, Path(scratch, str(number)), say)
            for number, (name, split) in enumerate(wanted)
            if _stored(paths[name, split]) is None
        ]

        def collect() -> None:
            for search in running:
                search.collect()

        while wave := [fit for search in running for fit in search.ask()]:
            fitter.ensure(wave, "Tuning", on_done=collect)
            collect()
        for search in running:
            write_json(paths[search.name, search.split], search.outcome()._asdict())
    return {key: Outcome(**read_json(path)) for key, path in paths.items()}


def _tuned_names(config: Config) -> list[str]:
    return [name for name, variant in config.variants.items() if variant.member.tune]


def nested(plan: Plan, fitter: Fitter, say: Say) -> tuple[dict[tuple[str, FitSplit], Member], dict[str, Any]]:
    """Each tuned member as its own search on each split settles it, and those searches for metrics.json."""
    wanted = [(name, split) for name in _tuned_names(plan.config) for split in plan.splits(name)]
    members = {}
    searches: dict[str, Any] = {}
    for (name, split), outcome in _search(plan, fitter, say, wanted).items():
        members[name, split] = _settled(plan.config, name, outcome.best["values"])
        searches.setdefault(name, {})[split.name] = outcome._asdict()
    return members, searches


def _marks(corpus: Corpus, recordings: np.ndarray) -> set[str]:
    return {corpus.digests[index][:MARK_DIGITS] for index in recordings.tolist()}


def is_optimistic(config: Config, corpus: Corpus) -> bool:
    """Whether any audio that chose the settings is tested. `tuned_on` holds marks of recordings, or of a corpus."""
    tested = np.concatenate([fold.test for fold in corpus.folds])
    chose = set((config.tuned_on or "").split())
    return bool(chose) and not chose.isdisjoint({corpus.audio_fingerprint, *_marks(corpus, tested)})


def best_config(plan: Plan, fitter: Fitter, scheduler: Scheduler) -> tuple[Config, dict[str, Outcome]]:
    """Search once, on the recordings that a deployed model trains on. The config records a sample of them."""
    split = plan.deployed_split
    wanted = [(name, split) for name in _tuned_names(plan.config)]
    outcomes = {name: outcome for (name, _), outcome in _search(plan, fitter, scheduler.progress.say, wanted).items()}
    tree = plan.config.as_dict()
    for name, outcome in outcomes.items():
        tree["members"][name] = plan.config.members[name].changed(outcome.best["values"]).as_dict()
        write = partial(tasks.write_trials, plan.run / "tensorboard", name, split.name, outcome.trials)
        scheduler.run("Writing the trials", [Task(write, cost=0)])
    # Digests are as good as random, so the first in order are a fair sample, which a changed corpus still shares.
    sample = sorted(_marks(plan.corpus, split.train))[:MARKS]
    tree["tuned_on"] = " ".join(dict.fromkeys([*(plan.config.tuned_on or "").split(), *sample]))
    return Config.model_validate(tree), outcomes


def check_searchable(config: Config) -> None:
    tuned = {name: member for name, member in config.members.items() if member.tune}
    if not tuned:
        raise UserError("No member has a `tune` block. See the shipped config demo-tuning for one.")
    refuse(
        f"members.{name} has both `tune` and a sweep or seeds, so it has no one best. Use `tfasc train` on it."
        for name, member in tuned.items()
        if member.sweep or member.seeds
    )
