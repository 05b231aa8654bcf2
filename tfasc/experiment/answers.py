"""What each system answered on each fold: on the recordings as they are, and under each condition."""

from functools import partial
from pathlib import Path

import numpy as np

from tfasc.config.models import Network
from tfasc.data.store import Content
from tfasc.experiment import costs, systems, tasks
from tfasc.experiment.fits import Fitter
from tfasc.experiment.jobs import ConditionJob, read_held_out
from tfasc.experiment.planning import Plan
from tfasc.experiment.splits import FitSplit
from tfasc.experiment.systems import TrainedSystems
from tfasc.features.hearings import Hearing
from tfasc.files import fingerprint, is_whole
from tfasc.report import tables
from tfasc.runs.record import Record
from tfasc.scoring import decisions, posteriors, unknown
from tfasc.scoring.decisions import Decisions
from tfasc.scoring.multilabel import Detections
from tfasc.scoring.posteriors import Posteriors
from tfasc.scoring.results import FoldPosteriors, Results
from tfasc.scoring.targets import OneLabel
from tfasc.work.scheduling import Task

VERSION = 1  # Raise it when the same fits would answer otherwise under a condition.


def _folder(plan: Plan, trained: TrainedSystems, fold: FitSplit, hearing: Hearing) -> Path:
    folders = sorted(trained.folder(system, fold).name for system in plan.config.systems)
    return plan.run / "conditions" / fingerprint(VERSION, folders, hearing.identity())


def ensure_conditions(plan: Plan, fitter: Fitter, trained: TrainedSystems) -> None:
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


def choose_unknown(plan: Plan, trained: TrainedSystems, system: str, split: FitSplit) -> unknown.Rule:
    """From the split's training side alone."""
    fits = [trained.fits[part, split] for part in plan.config.parts(system)]
    sources = systems.held_out(plan, trained, system, split)
    return unknown.choose(
        weights=[fit.member.novelty_weight for fit in fits],
        by_member=[posteriors.read_array(fit.folder, posteriors.HELD_OUT_NOVELTY) for fit in fits],
        posteriors=read_held_out(sources).values if sources else None,
        share=plan.config.unknown_share,
    )


def choose_decisions(plan: Plan, trained: TrainedSystems, system: str, split: FitSplit) -> Decisions:
    """For several labels, from the split's training side alone."""
    sources = systems.held_out(plan, trained, system, split)
    if not sources:
        return Decisions([0.5] * split.targets.classes)
    held_out = read_held_out(sources)
    rows = np.unique(held_out.positions)
    weights = np.where(rows < len(split.train), 1, 1 / max(split.copies, 1))
    return decisions.choose(held_out.by_recording(), split.targets[rows].matrix, weights)


def _stored(plan: Plan, trained: TrainedSystems, fold: FitSplit, hearing: Hearing | None) -> dict[str, Posteriors]:
    folders = {system: trained.folder(system, fold) for system in plan.config.systems}
    if hearing is None:
        return {system: Posteriors.read(folder) for system, folder in folders.items()}
    condition = _folder(plan, trained, fold, hearing)
    return {system: Posteriors.read(condition, prefix=folder.name) for system, folder in folders.items()}


def read(plan: Plan, trained: TrainedSystems, heard_as: list[Hearing | None]) -> list[FoldPosteriors]:
    """For each hearing, each system's answers in the order of the folds. A novelty over 0 is unknown."""
    by_hearing: list[FoldPosteriors] = [{system: [] for system in plan.config.systems} for _ in heard_as]
    for fold in plan.folds:
        stored = [_stored(plan, trained, fold, hearing) for hearing in heard_as]
        for system in plan.config.systems:
            judged = [by_system[system] for by_system in stored]
            if plan.corpus.has_several_labels:
                rule = choose_decisions(plan, trained, system, fold)
                judged = [each._replace(thresholds=np.array(rule.thresholds)) for each in judged]
            elif plan.finds_unknown:
                unknown_rule = choose_unknown(plan, trained, system, fold)
                for number, by_system in enumerate(stored):
                    by_member = [by_system[part].novelty for part in plan.config.parts(system)]
                    novelty = unknown_rule.novelty(by_member, unknown.doubt(judged[number].values))
                    judged[number] = judged[number]._replace(novelty=novelty)
            for answers, each in zip(by_hearing, judged):
                answers[system].append(each)
    return by_hearing


def _has_inner_answers(plan: Plan, system: str) -> bool:
    config = plan.config
    if plan.has_thresholds:
        return True
    if system in config.fusions:
        return config.fusions[system].fitted
    return not isinstance(config.variants[system].member.model, Network)


def _inner_posteriors(plan: Plan, trained: TrainedSystems, system: str) -> np.ndarray:
    """[recordings, classes]: what the first fold's inner splits gave its training side, and NaN elsewhere."""
    values = np.full((len(plan.corpus.recordings), len(plan.corpus.classes)), np.nan)
    fold = plan.folds[0]
    sources = systems.held_out(plan, trained, system, fold)
    if sources and _has_inner_answers(plan, system):
        held_out = read_held_out(sources)
        rows = np.unique(held_out.positions)
        is_original = rows < len(fold.train)
        values[fold.train[rows[is_original]]] = held_out.by_recording()[is_original]
    return values


def _mean_over_folds(values: np.ndarray, recordings: np.ndarray) -> np.ndarray:
    """A row for each distinct recording, ascending."""
    _, places, counts = np.unique(recordings, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), values.shape[1]))
    np.add.at(sums, places, values)
    return sums / counts[:, None]


def record(plan: Plan, trained: TrainedSystems, results: Results) -> Record:
    """What the run keeps of its corpus, with the leading system's answer for each recording."""
    system = tables.leader(results.metrics)
    predictions = results.predictions[system]
    rows = np.unique(predictions.recordings)
    values = _inner_posteriors(plan, trained, system)
    values[rows] = _mean_over_folds(predictions.posteriors, predictions.recordings)
    answered = np.zeros(values.shape, bool)
    if isinstance(predictions, Detections):
        answered[rows] = _mean_over_folds(predictions.present, predictions.recordings) >= 0.5
    else:
        answered[rows, OneLabel.decide(values[rows])] = True
    return Record(
        recordings=plan.corpus.described,
        classes=plan.corpus.classes,
        has_several_labels=plan.corpus.has_several_labels,
        window_seconds=None,
        system=system,
        posteriors=values.astype(np.float32),
        answered=answered,
    )
