"""Training a config's deployed system alone, on all the recordings: the stages of a run, without its folds."""

import os
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import loky

from tfasc import plugins, runs
from tfasc.config.run import Config
from tfasc.corpora.corpus import grouped
from tfasc.corpora.inspection import Memory
from tfasc.corpora.listing import Listing
from tfasc.errors import UserError, refuse
from tfasc.experiment import costs, planning, publishing, systems, tasks, tuning
from tfasc.experiment.fits import Fitter
from tfasc.experiment.planning import Plan
from tfasc.experiment.run_state import model_entry
from tfasc.exporting.blueprint import Blueprint
from tfasc.findings import Finding
from tfasc.work import progress
from tfasc.work.scheduling import Task
from tfasc.work.standing import StandingScheduler


class Deployed(NamedTuple):
    needed: list[Path]  # The files and folders of the run that opening and exporting the model take.
    tuned: dict[str, dict[str, Any]]  # For each member with a `tune` block, the values that its search chose.
    findings: list[Finding]


def check(config: Config, workers: int | None) -> None:
    """Refuse, before any audio is read, what cannot be carried out."""
    if not config.deployed:
        raise UserError(f"The config says `deploy: none`. Set deploy to one of: {', '.join(config.systems)}.")
    planning.check(config, workers)


def _plan(config: Config, listing: Listing, run: Path, shown: progress.Progress) -> Plan:
    copies, conditions = planning.hearings_of(config)
    corpus, _ = grouped(listing, config, Memory(None, listing.root), shown.checking)
    refuse(corpus.errors)
    return replace(planning.make(config, corpus, run, copies, conditions), remembers_features=True)


def _prepare_worker(working_folder: Path, run: Path, sources: list[plugins.PluginFile]) -> None:
    """The worker may have been started elsewhere, for an earlier fit. What libraries leave behind goes with the run."""
    os.chdir(working_folder)
    tempfile.tempdir = str(run)
    tasks.load_plugins(sources)


def _write_index(plan: Plan, model: Blueprint) -> None:
    corpus = {"name": plan.corpus.root.name, "layout": plan.corpus.layout, "recordings": len(plan.corpus.recordings)}
    entry = {**model_entry(plan, model), "corpus": corpus}
    runs.update_index(plan.run, task=plan.corpus.task.value, classes=plan.corpus.classes, deployed=entry)


def train(config: Config, listing: Listing, run: Path, workers: int | None, quiet: bool) -> Deployed:
    """Into `run`, a new folder that the caller deletes."""
    assert config.deployed
    run.mkdir()
    with progress.display(quiet) as shown:
        plan = _plan(config, listing, run, shown)
        for finding in plan.corpus.findings:
            shown.say(str(finding))
        with StandingScheduler(
            cores=workers or loky.cpu_count(),
            planned_networks=plan.network_fits,
            log=run / runs.LOG,
            prepare=partial(_prepare_worker, Path.cwd(), run, planning.plugin_sources(config)),
            progress=shown,
            cluster=None,
        ) as scheduler:
            fitter = Fitter(plan, scheduler)
            tuned, searches = tuning.nested(plan, fitter, shown.say)
            trained = systems.train(plan, fitter, scheduler, tuned)
            model = publishing.blueprint_of(plan, trained, config.deployed)
            building = [Task(partial(tasks.build_model, model), costs.MODEL)]
            scheduler.announce(building)
            scheduler.run("Writing the model", building)
    _write_index(plan, model)
    fusion = [model.fusion] if model.fusion else []
    return Deployed(
        needed=[run / runs.INDEX, model.folder, *fusion, *(part.folder for part in model.parts)],
        tuned={name: by_split[plan.deployed_split.name]["best"]["values"] for name, by_split in searches.items()},
        findings=list(plan.corpus.findings),
    )
