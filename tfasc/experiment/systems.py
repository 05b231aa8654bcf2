"""Training every system of a config on every fold, and the deployed one on its split."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc.config.member import Member
from tfasc.config.models import Network
from tfasc.config.run import Fusion
from tfasc.experiment import costs, fits, tasks
from tfasc.experiment.fits import Fit, Fitter
from tfasc.experiment.jobs import FusionJob, HeldOut
from tfasc.experiment.planning import Plan
from tfasc.experiment.splits import FitSplit
from tfasc.files import fingerprint, is_whole
from tfasc.scoring.posteriors import HELD_OUT
from tfasc.work.scheduling import Scheduler, Task

VERSION = 1  # Raise it when a fusion rule changes.


class TrainedSystems(NamedTuple):
    """By system and split."""

    fits: dict[tuple[str, FitSplit], Fit]
    fusions: dict[tuple[str, FitSplit], FusionJob]

    def folder(self, system: str, split: FitSplit) -> Path:
        key = (system, split)
        return self.fits[key].folder if key in self.fits else self.fusions[key].folder


def _inner_fits(plan: Plan, fit: Fit) -> list[Fit]:
    """A linear member makes its own, as it is fitted."""
    if not isinstance(fit.member.model, Network):
        return []
    return [fits.named(plan, fit.system, fit.member, inner) for inner in fit.split.inner]


def _held_out(plan: Plan, fit: Fit) -> list[HeldOut]:
    train = fit.split.train_rows
    if not isinstance(fit.member.model, Network) and fit.split.inner:
        return [HeldOut(fit.folder, HELD_OUT, places=np.arange(len(train)))]
    return [
        HeldOut(inner.folder, prefix="", places=np.searchsorted(train, inner.split.test_rows))
        for inner in _inner_fits(plan, fit)
    ]


def held_out(plan: Plan, trained: TrainedSystems, system: str, split: FitSplit) -> list[HeldOut]:
    """Where a system's posteriors for held-out training rows are. Empty if the split has no inner ones."""
    if (system, split) in trained.fits:
        return _held_out(plan, trained.fits[system, split])
    everyone = np.arange(len(split.train_rows))
    return [HeldOut(trained.folder(system, split), HELD_OUT, everyone)] if split.inner else []


def _fusion_job(plan: Plan, fusion: Fusion, parts: list[Fit]) -> FusionJob:
    split = parts[0].split
    several = plan.corpus.has_several_labels
    return FusionJob(
        rule=fusion.rule,
        is_fitted=fusion.fitted,
        members=[fit.folder for fit in parts],
        held_out=[_held_out(plan, fit) for fit in parts] if fusion.fitted or plan.has_thresholds else [],
        targets=split.targets,
        copies=split.copies,
        balance=all(fit.member.balance for fit in parts) and not several,
        has_test_side=len(split.test) > 0,
        folder=plan.run / "fusions" / fingerprint(VERSION, fusion.rule, [fit.folder.name for fit in parts]),
    )


def train(
    plan: Plan, fitter: Fitter, scheduler: Scheduler, tuned: dict[tuple[str, FitSplit], Member]
) -> TrainedSystems:
    """`tuned` has the members whose settings a search chose for each split."""
    config = plan.config
    trained = TrainedSystems(fits={}, fusions={})
    for name, variant in config.variants.items():
        for split in plan.splits(name):
            member = tuned.get((name, split), variant.member)
            trained.fits[name, split] = fits.named(plan, name, member, split)

    needed = list(trained.fits.values())
    if plan.has_thresholds:
        needed += [inner for fit in trained.fits.values() for inner in _inner_fits(plan, fit)]
    missing_fusions = {}
    for name, fusion in config.fusions.items():
        for split in plan.splits(name):
            parts = [trained.fits[part, split] for part in config.parts(name)]
            job = trained.fusions[name, split] = _fusion_job(plan, fusion, parts)
            if not is_whole(job.folder):
                missing_fusions[job.folder] = job
                needed += [inner for fit in parts if job.held_out for inner in _inner_fits(plan, fit)]

    fitter.ensure(needed)
    fusing = [Task(partial(tasks.fuse, job), costs.FUSION) for job in missing_fusions.values()]
    scheduler.announce(fusing)
    scheduler.run("Fusing", fusing)
    return trained
