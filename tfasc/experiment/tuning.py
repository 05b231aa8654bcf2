"""Searches. Each scores its trials on the inner splits of one side's training recordings, and sees nothing else."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from tfasc.config.member import Member, value_text
from tfasc.config.messages import explain
from tfasc.config.models import Network
from tfasc.config.run import Config
from tfasc.errors import UserError, refuse
from tfasc.experiment.fits import Fit, Side, Trainer, read_posteriors
from tfasc.experiment.systems import sides
from tfasc.files import read_json, write_json
from tfasc.runtime import start_tensorflow
from tfasc.scoring.metrics import log_loss
from tfasc.work.scheduling import Task

Trial = dict[str, Any]  # values, epochs, accuracy, log_loss


class Outcome(NamedTuple):
    trials: list[Trial]
    best: Trial


class _Search:
    def __init__(self, trainer: Trainer, name: str, side: Side, scratch: Path) -> None:
        start_tensorflow()
        from tfasc.experiment.oracle import Oracle

        self.trainer, self.name, self.side = trainer, name, side
        self.member = member = trainer.config.variants[name].member
        assert member.tune
        if not side.inner:
            raise UserError(f"members.{name}.tune needs inner splits, but each class in fold {side.name} is one group.")
        self.tune, self.trials = member.tune, list[Trial]()
        self.oracle = Oracle(member.tune, getattr(member.model, "epochs", 1), member.seed or 0, scratch)
        self.wave: list[tuple[Any, list[Fit]]] = []

    def ask(self) -> list[Fit]:
        for proposal in self.oracle.ask():
            member = settle(self.trainer, self.name, proposal.values)
            member = member.changed({"model.epochs": proposal.epochs}) if proposal.epochs else member
            self.wave.append(
                (proposal, [self.trainer.fit(self.name, member, s) for s in self.side.inner[: self.tune.splits]])
            )
        return [fit for _, fits in self.wave for fit in fits]

    def collect(self) -> None:
        """Score the trials that have finished, in the order of their proposal."""
        while self.wave and all(fit.folder.exists() for fit in self.wave[0][1]):
            proposal, fits = self.wave.pop(0)
            posteriors = np.concatenate([read_posteriors(fit.folder).by_recording() for fit in fits])
            labels = self.trainer.corpus.labels[np.concatenate([fit.side.test for fit in fits])]
            weights = 1 / np.bincount(labels)[labels] if self.member.balance else None
            trial = {
                "values": proposal.values,
                "epochs": proposal.epochs,
                "accuracy": float(np.average(posteriors.argmax(axis=1) == labels, weights=weights)),
                "log_loss": float(np.average(log_loss(posteriors, labels), weights=weights)),
            }
            self.trials.append(trial)
            self.oracle.tell(proposal, _cost(trial, self.tune.objective))
            settings = " ".join(f"{key}={value_text(value)}" for key, value in proposal.values.items())
            self.trainer.scheduler.progress.say(
                f"{self.name}, fold {self.side.name}, trial {len(self.trials)}: {trial['accuracy']:.1%}, "
                f"log loss {trial['log_loss']:.3f}  {settings}"
                + (f" ({proposal.epochs} epochs)" if proposal.epochs else "")
            )


def _cost(trial: Trial, objective: str) -> float:
    """Log loss settles ties in accuracy."""
    return trial["log_loss"] if objective == "log_loss" else 1e-6 * trial["log_loss"] - trial["accuracy"]


def settle(trainer: Trainer, name: str, values: dict[str, Any]) -> Member:
    """The member with a trial's values. The top-level `epochs` overrides a tuned one too."""
    try:
        member = trainer.config.variants[name].member.changed(values)
    except ValidationError as error:
        raise UserError(f"members.{name}.tune.space allows {values}, which cannot work: {explain(error)[0]}") from None
    epochs = trainer.config.epochs
    return member.changed({"model.epochs": epochs}) if epochs and isinstance(member.model, Network) else member


def search(trainer: Trainer, wanted: list[tuple[str, Side]]) -> dict[tuple[str, Side], Outcome]:
    """Run the searches side by side, a wave of each at a time. A finished one is kept under its fingerprint."""
    members = {name: trainer.config.variants[name].member for name, _ in wanted}
    paths = {
        (name, side): trainer.run / "searches" / f"{trainer.key(members[name], side)}.json" for name, side in wanted
    }
    with tempfile.TemporaryDirectory() as scratch:
        running = [
            _Search(trainer, name, side, Path(scratch, str(number)))
            for number, (name, side) in enumerate(wanted)
            if not paths[name, side].exists()
        ]

        def collect() -> None:
            for each in running:
                each.collect()

        while fits := [fit for each in running for fit in each.ask()]:
            trainer.ensure(fits, "Tuning", collect)
            collect()
        for each in running:
            longest = max(trial["epochs"] or 0 for trial in each.trials)
            finished = [trial for trial in each.trials if (trial["epochs"] or 0) == longest]
            best = min(finished, key=lambda trial: _cost(trial, each.tune.objective))
            write_json(paths[each.name, each.side], Outcome(each.trials, best)._asdict())
    return {key: Outcome(**read_json(path)) for key, path in paths.items()}


def nested(trainer: Trainer) -> tuple[dict[tuple[str, Side], Member], dict[str, Any]]:
    """Each tuned member as its own search on each side settles it, and those searches for metrics.json."""
    tuned = [name for name, variant in trainer.config.variants.items() if variant.member.tune]
    outcomes = search(trainer, [(name, side) for name in tuned for side in sides(trainer, name)])
    members = {(name, side): settle(trainer, name, found.best["values"]) for (name, side), found in outcomes.items()}
    record = {name: {side.name: outcomes[name, side]._asdict() for side in sides(trainer, name)} for name in tuned}
    return members, record


def best_config(trainer: Trainer) -> tuple[Config, dict[str, Outcome]]:
    """Search once: on the training side of a single split, or else on all recordings, which the config then records."""
    config, single = trainer.config, len(trainer.folds) == 1
    side = trainer.folds[0] if single else trainer.everything
    tuned = [name for name, variant in config.variants.items() if variant.member.tune]
    outcomes = {name: found for (name, _), found in search(trainer, [(name, side) for name in tuned]).items()}
    tree = config.plain()
    for name, found in outcomes.items():
        tree["members"][name] = config.members[name].changed(found.best["values"]).plain()
        arguments = (trainer.run / "tensorboard", name, side.name, found.trials)
        trainer.scheduler.run("Writing the trials", [Task("tfasc.report.board:write_trials", arguments, 0)])
    if not single:
        tree["tuned_on"] = trainer.corpus.audio_fingerprint
    return Config.model_validate(tree), outcomes


def check_searchable(config: Config) -> None:
    tuned = {name: member for name, member in config.members.items() if member.tune}
    refuse([] if tuned else ["No member has a `tune` block. See the shipped config demo-tuning for one."])
    refuse(
        f"members.{name} has both `tune` and a sweep or seeds, so it has no one best. Use `tfasc train` on it."
        for name, member in tuned.items()
        if member.sweep or member.seeds
    )
