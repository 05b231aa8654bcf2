"""Training every system of a config on every fold, and the deployed one on all recordings."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc.config.member import Member
from tfasc.config.models import Network
from tfasc.experiment.fits import Fit, Side, Trainer
from tfasc.files import fingerprint
from tfasc.work.scheduling import Task

VERSION = 1  # Raise it when a fusion rule changes.
# Where a member's held-out posteriors are: a fit, the prefix of its arrays, and its recordings' places in training.
HeldOut = list[tuple[Path, str, np.ndarray]]
Folders = dict[tuple[str, Side], Path]


class FusionJob(NamedTuple):
    rule: str
    members: list[Path]
    held_out: list[HeldOut]  # By member. Empty unless the rule is fitted.
    labels: np.ndarray  # Of the training side.
    balance: bool
    tested: bool
    folder: Path


def sides(trainer: Trainer, system: str) -> list[Side]:
    """The folds, and all recordings too for what is deployed."""
    deployed = trainer.config.deployed
    refitted = deployed is not None and system in (deployed, *trainer.config.parts(deployed))
    return [*trainer.folds, trainer.everything] if refitted else trainer.folds


def _inner_fits(trainer: Trainer, fit: Fit) -> list[Fit]:
    if not isinstance(fit.member.model, Network):
        return []
    return [trainer.fit(fit.system, fit.member, inner) for inner in fit.side.inner]


def _held_out(trainer: Trainer, fit: Fit) -> HeldOut:
    if not isinstance(fit.member.model, Network) and fit.side.inner:
        return [(fit.folder, "inner_", np.arange(len(fit.side.train)))]
    return [(inner.folder, "", np.searchsorted(fit.side.train, inner.side.test)) for inner in _inner_fits(trainer, fit)]


def train(trainer: Trainer, tuned: dict[tuple[str, Side], Member]) -> Folders:
    """The folder that holds each system's result on each of its sides."""
    config = trainer.config
    fits = {
        (name, side): trainer.fit(name, tuned.get((name, side), variant.member), side)
        for name, variant in config.variants.items()
        for side in sides(trainer, name)
    }
    inner: list[Fit] = []
    fusions = {}
    for name, fusion in config.fusions.items():
        for side in sides(trainer, name):
            parts = [fits[part, side] for part in config.parts(name)]
            fusions[name, side] = job = FusionJob(
                fusion.rule,
                [fit.folder for fit in parts],
                [_held_out(trainer, fit) for fit in parts if fusion.fitted],
                trainer.corpus.labels[side.train],
                all(fit.member.balance for fit in parts),
                len(side.test) > 0,
                trainer.run / "fusions" / fingerprint(VERSION, fusion.rule, [fit.folder.name for fit in parts]),
            )
            if fusion.fitted and not job.folder.exists():
                inner += [each for fit in parts for each in _inner_fits(trainer, fit)]
    trainer.ensure([*fits.values(), *inner])
    missing = {job.folder: job for job in fusions.values() if not job.folder.exists()}
    tasks = [Task("tfasc.experiment.fusing:fuse", (job,), 0.1) for job in missing.values()]
    trainer.scheduler.progress.expect(sum(task.cost for task in tasks))
    trainer.scheduler.run("Fusing", tasks)
    return {key: fit.folder for key, fit in fits.items()} | {key: job.folder for key, job in fusions.items()}
