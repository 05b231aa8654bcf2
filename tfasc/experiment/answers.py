"""What each system answered on each fold: on the recordings as they are, and under each condition."""

from functools import partial
from pathlib import Path

import numpy as np

from tfasc.data.store import Content
from tfasc.experiment import costs, tasks
from tfasc.experiment.fits import Fitter
from tfasc.experiment.jobs import ConditionJob
from tfasc.experiment.planning import Plan
from tfasc.experiment.splits import FitSplit
from tfasc.experiment.systems import Trained
from tfasc.features.hearings import Hearing
from tfasc.files import fingerprint, is_whole
from tfasc.scoring import posteriors, unknown
from tfasc.scoring.posteriors import Posteriors
from tfasc.work.scheduling import Task

VERSION = 1  # Raise it when the same fits would answer otherwise under a condition.


def _folder(plan: Plan, trained: Trained, fold: FitSplit, hearing: Hearing) -> Path:
    systems = sorted(trained.folder(system, fold).name for system in plan.config.systems)
    return plan.run / "conditions" / fingerprint(VERSION, systems, hearing.identity())


def ensure_conditions(plan: Plan, fitter: Fitter, trained: Trained) -> None:
    """Score the saved members under each condition. So a new condition trains nothing."""
    jobs = []
    needed = []
    for hearing in plan.conditions.values():
        for fold in plan.folds:
            folder = _folder(plan, trained, fold, hearing)
            if is_whole(folder):
                continue
            fits = [trained.fits[name, fold] for name in plan.config.variants]
            needed += [Content(fit.member.features, hearing) for fit in fits]
            job = ConditionJob(
                members={fit.folder: plan.source(fit.member.features, [hearing]) for fit in fits},
                fusions=[trained.fusions[name, fold] for name in plan.config.fusions],
                test=fold.test,
                folder=folder,
            )
            jobs.append(job)
    work = [Task(partial(tasks.test, job), costs.SCORING * len(job.members)) for job in jobs]
    fitter.extract_and_run(needed, "Testing on other recorders", work)


def threshold(plan: Plan, trained: Trained, system: str, split: FitSplit) -> float:
    """Of the system's novelty, from the split's training side alone."""
    folders = [trained.folder(part, split) for part in plan.config.parts(system)]
    held_out = [posteriors.read_array(folder, posteriors.HELD_OUT_NOVELTY) for folder in folders]
    return unknown.threshold(np.mean(held_out, axis=0), plan.config.unknown_share)


def _on_fold(plan: Plan, trained: Trained, fold: FitSplit, hearing: Hearing | None) -> dict[str, Posteriors]:
    folders = {system: trained.folder(system, fold) for system in plan.config.systems}
    if hearing is None:
        stored = {system: Posteriors.read(folder) for system, folder in folders.items()}
    else:
        condition = _folder(plan, trained, fold, hearing)
        stored = {system: Posteriors.read(condition, prefix=folder.name) for system, folder in folders.items()}
    if not plan.config.unknown:
        return stored
    judged = {}
    for system, answers in stored.items():
        by_member = np.array([stored[part].novelty for part in plan.config.parts(system)])
        judged[system] = answers._replace(novelty=by_member.mean(axis=0) - threshold(plan, trained, system, fold))
    return judged


def read(plan: Plan, trained: Trained, hearing: Hearing | None) -> dict[str, list[Posteriors]]:
    """By system, in the order of the folds. A novelty over 0 is unknown."""
    by_fold = [_on_fold(plan, trained, fold, hearing) for fold in plan.folds]
    return {system: [fold[system] for fold in by_fold] for system in plan.config.systems}
