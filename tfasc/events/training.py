"""The stages of training a model of events, in order, and the tasks that workers do for them."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tfasc import plugins, runs
from tfasc.config import needs
from tfasc.config.models import Network
from tfasc.corpora.trained_on import TrainedOn
from tfasc.events import decoded, figures
from tfasc.events.jobs import SplitJob
from tfasc.events.passages import NO_RECORDING, Origin, PartSplit
from tfasc.events.planning import EventsPlan
from tfasc.events.takes import TABLE, Bundle
from tfasc.experiment import costs, tuning
from tfasc.experiment.run_state import RunState
from tfasc.exporting import blueprint
from tfasc.exporting.blueprint import Blueprint, DeployedMember
from tfasc.features import extractors
from tfasc.files import fingerprint, is_whole, json_text, read_json, remove
from tfasc.findings import as_dicts
from tfasc.report import detectors, tables
from tfasc.report.detectors import Alarm
from tfasc.scoring import results, sizes
from tfasc.work.scheduling import Scheduler, Task

VERSION = 2  # Raise it when the same takes would give other systems, thresholds or figures.
ELSEWHERE = "It was not tested on audio from elsewhere: tfasc evaluate does that, on annotated recordings."
# For estimates of time: the length of a mixture, and the seconds that it takes to decode a passage.
MIXTURE_SECONDS, DECODING_COST = 8, 0.2


def _make_bundle(bundle: Bundle) -> None:
    from tfasc.events import extraction  # As in `experiment.tasks`, only a worker imports TensorFlow.

    extraction.make(bundle)


def _fit_split(job: SplitJob) -> None:
    from tfasc.events import fitting

    fitting.fit(job)


def _job(plan: EventsPlan, split: PartSplit) -> SplitJob:
    config = plan.config
    members = {name: variant.member for name, variant in config.variants.items()}
    fusions: dict[str, tuple[str, tuple[str, ...]]] = {
        name: (fusion.rule, config.parts(name)) for name, fusion in config.fusions.items()
    }
    bundles = [bundle.folder for bundle in plan.bundles]
    saves_models = bool(config.deployed) and split == plan.deployed_split
    key = fingerprint(
        VERSION,
        [
            [name, member.as_dict(), [file.digest for file in plugins.used_by(member)]]
            for name, member in members.items()
        ],
        list(fusions.items()),
        [folder.name for folder in bundles],
        [split, config.inner_folds, config.alarms_per_hour, config.memory_mb, saves_models],
    )
    return SplitJob(
        split=split,
        members={name: (member, plan.features.index(member.features)) for name, member in members.items()},
        fusions=fusions,
        bundles=bundles,
        stepping=plan.stepping,
        copies=len(plan.copies),
        inner_folds=config.inner_folds,
        alarms_per_hour=config.alarms_per_hour,
        memory_bytes=config.memory_mb * 1e6,
        saves_models=saves_models,
        scratch=plan.work / key,
        folder=plan.run / "fits" / key,
    )


def _seconds(bundle: Bundle) -> float:
    heard = sum(passage.seconds for passage in bundle.passages.values())
    marked = sum(passage.seconds for passage in bundle.passages.values() if passage.origin == Origin.MARKED)
    mixtures = sum(overlay.mixtures for overlay in bundle.overlays)
    return heard + len(bundle.copies) * marked + MIXTURE_SECONDS * mixtures


def _clear_work(plan: EventsPlan) -> None:
    """Also of what an interrupted training with other settings left."""
    bundles = [table.parent for table in plan.work.glob(f"*/{TABLE}")]
    for folder in [*bundles, *plan.work.glob(f"{decoded.PREFIX}*")]:
        remove(folder)


def _fit(plan: EventsPlan, scheduler: Scheduler, jobs: list[SplitJob]) -> None:
    """Mixtures change with every example and every file, so their features are kept only until they are used."""
    missing = [job for job in jobs if not is_whole(job.folder)]
    if missing:
        members = [member for member, _ in jobs[0].members.values()]
        on_gpu = any(extractors.of(features).on_gpu for features in plan.features)
        has_network = any(isinstance(member.model, Network) for member in members)
        extraction = [
            Task(partial(_make_bundle, bundle), costs.shard(plan.features, _seconds(bundle)), on_gpu=on_gpu)
            for bundle in plan.bundles
        ]
        seconds = sum(map(_seconds, plan.bundles))
        cost = sum(costs.fit(member, seconds, plan.audio_format.sample_rate) for member in members)
        fits = [Task(partial(_fit_split, job), cost * len(job.split.train), network=has_network) for job in missing]
        decoding = [
            Task(partial(decoded.make, file), DECODING_COST * len(file.passages)) for file in plan.decoded_files
        ]
        scheduler.announce([*decoding, *extraction, *fits])
        scheduler.run("Decoding", decoding)
        scheduler.run("Mixing, and extracting features", extraction)
        scheduler.run("Training", fits)
    _clear_work(plan)


def _blueprint(plan: EventsPlan, job: SplitJob, system: str) -> Blueprint:
    corpus = plan.corpus
    trained = {
        each.recording for each in plan.passages if each.recording != NO_RECORDING and each.part in job.split.train
    }
    key = fingerprint(blueprint.VERSION, job.folder.name, system, plan.channel)
    return Blueprint(
        parts=[
            DeployedMember(job.members[part][0].features, job.folder / job.system_folder(part))
            for part in plan.config.parts(system)
        ],
        rule=job.fusions[system][0] if system in job.fusions else "mean",
        fusion=job.folder / job.system_folder(system) if system in job.fusions else None,
        classes=corpus.classes,
        audio_format=plan.audio_format,
        unknown=None,
        silence_is_unknown=False,
        decisions=job.decisions(system),
        trained_on=TrainedOn.of(corpus, np.array(sorted(trained), int)),
        folder=plan.run / "models" / key,
        task=corpus.task.value,
        channel=plan.channel,
    )


def _size(plan: EventsPlan, job: SplitJob, system: str) -> dict[str, Any]:
    by_member = [read_json(job.folder / job.details_file(part)) for part in plan.config.parts(system)]
    classes, seconds = len(plan.corpus.classes), plan.stepping.step_seconds
    return sizes.of_system(sizes.of_member(details, classes, seconds) for details in by_member)._asdict()


def _metrics(plan: EventsPlan, by_system: dict[str, figures.StepAnswers], model: Blueprint | None) -> dict[str, Any]:
    config, corpus = plan.config, plan.corpus
    return {
        "task": corpus.task.value,
        "deploy": config.deployed,
        "corpus": {
            **results.describe(corpus),
            "folds": [fold.name for fold in plan.folds],
            "examples": sum(passage.origin == Origin.EXAMPLE for passage in plan.passages),
            "marked_hours": plan.hours(Origin.MARKED),
            "unlabelled_hours": plan.hours(Origin.UNLABELLED),
        },
        "sample_rate": config.sample_rate,
        "segment_seconds": config.segment_seconds,
        "step_seconds": plan.stepping.step_seconds,
        "systems": {name: figures.of_system(plan, answers) for name, answers in by_system.items()},
        "thresholds": dict(zip(corpus.classes, model.decisions.thresholds)) if model and model.decisions else {},
        "findings": as_dicts(corpus.lasting_findings),
        "optimistic": tuning.is_optimistic(config, corpus),
        "licences": extractors.licences(member.features for _, member in needs.candidates(config)),
    }


def _alarms(plan: EventsPlan, answers: figures.StepAnswers) -> list[Alarm]:
    return [
        Alarm(
            excerpt=plan.passages[found.passage].excerpt._replace(start=found.start, end=found.end),
            name=plan.file_name(found.passage),
            label=found.label,
            confidence=found.confidence,
            may_be_real=found.is_marked is None,
        )
        for found in figures.detections(plan, answers)
        if not found.is_marked
    ]


def _report(metrics: dict[str, Any], alarms: list[Alarm], run: Path) -> str:
    from tfasc.report import detector_page

    return detector_page.html(metrics, alarms, run)


def train(plan: EventsPlan, scheduler: Scheduler, replaced: Collection[str]) -> dict[str, Any]:
    """Write the `replaced` files, and return what metrics.json holds."""
    config = plan.config
    splits = [*plan.folds, plan.deployed_split] if config.deployed else plan.folds
    jobs = {split: _job(plan, split) for split in splits}
    _fit(plan, scheduler, list(jobs.values()))
    model = _blueprint(plan, jobs[plan.deployed_split], config.deployed) if config.deployed else None
    by_split = {split.name: job.folder.relative_to(plan.run).as_posix() for split, job in jobs.items()}
    state = RunState(plan, dict.fromkeys(config.systems, by_split), model, replaced, also_decided_by=VERSION)
    if state.is_published():
        return read_json(plan.run / runs.METRICS)

    by_system = {name: figures.read([jobs[fold] for fold in plan.folds], name) for name in config.systems}
    metrics = _metrics(plan, by_system, model)
    for name, system in metrics["systems"].items():
        system["size"] = _size(plan, jobs[plan.folds[0]], name)
    leader = tables.leader(metrics)
    work = [Task(partial(_report, metrics, _alarms(plan, by_system[leader]), plan.run), costs.REPORT)]
    report = scheduler.run("Writing the model and the report", state.with_model(work, scheduler))[0]
    table, headline = detectors.by_class(metrics), detectors.headline(metrics)
    texts = {
        runs.METRICS: json_text(metrics),
        runs.PREDICTIONS: figures.predictions_csv(plan, by_system),
        runs.REPORT: report,
        runs.MARKDOWN: tables.markdown(table, headline),
        runs.LATEX: tables.latex(table, headline),
    }
    tests = {"corpus": metrics["corpus"], "figures": detectors.figures(metrics), "in_the_field": [ELSEWHERE]}
    state.publish(texts, figures.record(plan, by_system[leader], leader), tests, scheduler)
    return metrics
