"""The end of training a classifier: its deployed model, its results and its report."""

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np

from tfasc import runs
from tfasc.config import needs
from tfasc.corpora.corpus import Corpus
from tfasc.corpora.trained_on import TrainedOn
from tfasc.data.store import Content, Source
from tfasc.experiment import answers, costs, spectra, tasks, tuning
from tfasc.experiment.fits import Fitter
from tfasc.experiment.jobs import DETAILS
from tfasc.experiment.planning import Plan
from tfasc.experiment.run_state import RunState
from tfasc.experiment.systems import TrainedSystems
from tfasc.exporting import blueprint
from tfasc.exporting.blueprint import Blueprint, DeployedMember
from tfasc.features import extractors
from tfasc.files import fingerprint, is_whole, json_text, read_json
from tfasc.report import tables
from tfasc.scoring import results
from tfasc.scoring.metrics import targets_of
from tfasc.scoring.results import Results
from tfasc.work.scheduling import Scheduler, Task

VERSION = 6  # Raise it when the same fits would give other results or another report.
MAX_REPORTED_FEATURES = 16
SILENT_CLASS_DB = -90  # The last bit of 16.
WHITE_CLASS_SHARE = 0.1


def _has_silent_class(corpus: Corpus, train: np.ndarray) -> bool:
    """Whether half of some class's training recordings are silent."""
    is_silent = np.array([info.level_db < SILENT_CLASS_DB for info in corpus.infos])[train]
    targets = targets_of(corpus)[train]
    silent_counts = targets[is_silent].counts
    return bool(((silent_counts > 0) & (2 * silent_counts >= targets.counts)).any())


def _has_white_class(corpus: Corpus, train: np.ndarray) -> bool:
    """Whether a tenth of some class's training audio is white noise."""
    white_shares = np.array([info.white_share for info in corpus.infos])[train]
    targets = targets_of(corpus)[train]
    return bool((white_shares @ targets.matrix > WHITE_CLASS_SHARE * targets.counts).any())


def blueprint_of(plan: Plan, trained: TrainedSystems, system: str) -> Blueprint:
    split = plan.deployed_split
    fits = [trained.fits[part, split] for part in plan.config.parts(system)]
    fusion = trained.fusions.get((system, split))
    unknown = answers.choose_unknown(plan, trained, system, split) if plan.finds_unknown else None
    rule = answers.choose_decisions(plan, trained, system, split) if plan.corpus.has_several_labels else None
    silence_is_unknown = not _has_silent_class(plan.corpus, split.train)
    white_noise_is_unknown = not _has_white_class(plan.corpus, split.train)
    task, channel = plan.corpus.task.value, plan.corpus.channel
    fitted = trained.folder(system, split).name
    answering = [unknown, rule, silence_is_unknown, white_noise_is_unknown, plan.is_for_clips]
    key = fingerprint(blueprint.VERSION, fitted, answering, task, channel)
    return Blueprint(
        parts=[DeployedMember(fit.member.features, fit.folder) for fit in fits],
        rule=fusion.rule if fusion else "mean",
        fusion=fusion.folder if fusion else None,
        classes=plan.corpus.classes,
        audio_format=plan.audio_format,
        unknown=unknown,
        silence_is_unknown=silence_is_unknown,
        decisions=rule,
        trained_on=TrainedOn.of(plan.corpus, split.train),
        folder=plan.run / "models" / key,
        task=task,
        channel=channel,
        white_noise_is_unknown=white_noise_is_unknown,
        is_for_clips=plan.is_for_clips,
    )


def _results(plan: Plan, trained: TrainedSystems, searches: dict[str, Any]) -> Results:
    config = plan.config
    details = {
        name: [read_json(trained.folder(name, fold) / DETAILS) for fold in plan.folds] for name in config.variants
    }
    as_recorded, *altered = answers.read(plan, trained, [None, *plan.conditions.values()])
    gathered = results.gather(config, plan.corpus, as_recorded, dict(zip(plan.conditions, altered)), details)
    gathered.metrics.update(
        optimistic=tuning.is_optimistic(config, plan.corpus),
        tuning=searches,
        licences=extractors.licences(member.features for _, member in needs.candidates(config)),
    )
    return gathered


def _leading_features(plan: Plan, scheduler: Scheduler, trained: TrainedSystems, system: str) -> list[Source]:
    """For the report's map and learning curve. Any that the store has lost are made again."""
    of_parts = [trained.fits[part, plan.folds[0]].member.features for part in plan.config.parts(system)]
    distinct = list(dict.fromkeys(of_parts))[:MAX_REPORTED_FEATURES]
    Fitter(plan, scheduler).extract(Content(features, None) for features in distinct)
    return [plan.source(features, [None]) for features in distinct]


def _texts(plan: Plan, gathered: Results, report: str) -> dict[str, str]:
    table = tables.with_sizes(gathered.metrics)
    notes = [*tables.headline(gathered.metrics), tables.SIZES_NOTE]
    return {
        runs.METRICS: json_text(gathered.metrics),
        runs.PREDICTIONS: results.predictions_csv(plan.corpus, gathered.predictions),
        runs.REPORT: report,
        runs.MARKDOWN: tables.markdown(table, notes),
        runs.LATEX: tables.latex(table, notes),
    }


def _tests(plan: Plan, metrics: dict[str, Any]) -> dict[str, Any]:
    """What the index says of the deployed model's tests. Its card is written from this."""
    system = metrics["systems"][plan.config.deployed]
    return {
        "corpus": metrics["corpus"],
        "has_test_set": len(plan.deployed_split.test) > 0,
        "optimistic": metrics["optimistic"],
        **{name: system[name] for name in ("accuracy", "f1", "mean_average_precision") if name in system},
        "interval": system["interval"],
        "in_the_field": [*tables.in_the_field(metrics), tables.tested_on(metrics)],
    }


def publish(
    plan: Plan, scheduler: Scheduler, trained: TrainedSystems, searches: dict[str, Any], replaced: Collection[str]
) -> dict[str, Any]:
    """Write the `replaced` files, and return what metrics.json holds. A run that is as it should be is untouched."""
    config, corpus, run = plan.config, plan.corpus, plan.run
    model = blueprint_of(plan, trained, config.deployed) if config.deployed else None
    folders = {
        name: {split.name: trained.folder(name, split).relative_to(run).as_posix() for split in plan.splits(name)}
        for name in config.systems
    }
    conditions = [hearing.identity() for hearing in plan.conditions.values()]
    heard = spectra.job_for(corpus, plan.deployed_split.train, plan.audio_format, run)
    state = RunState(plan, folders, model, replaced, also_decided_by=[VERSION, conditions, heard.folder.name])
    lacks_spectra = model is not None and not is_whole(heard.folder)
    if state.is_published() and not lacks_spectra:
        return read_json(run / runs.METRICS)

    gathered = _results(plan, trained, searches)
    sources = _leading_features(plan, scheduler, trained, tables.leader(gathered.metrics))
    work = [Task(partial(tasks.report, run, config, corpus, gathered, sources), costs.REPORT)]
    if lacks_spectra:
        work.append(Task(partial(spectra.write, heard), costs.SPECTRA))
    metrics, report = scheduler.run("Writing the model and the report", state.with_model(work, scheduler))[0]
    gathered = gathered._replace(metrics=metrics)
    tests = {**_tests(plan, metrics), "spectra": heard.folder.name} if model else {}
    state.publish(_texts(plan, gathered, report), answers.record(plan, trained, gathered), tests, scheduler)
    return metrics
