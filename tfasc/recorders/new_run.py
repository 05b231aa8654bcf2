"""The run that adapting writes: the old one's members or newly trained ones, and a model with the correction."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tfasc import runs
from tfasc.config.run import Config
from tfasc.corpora.corpus import Corpus
from tfasc.experiment import planning, publishing, startup, systems, tasks, tuning
from tfasc.experiment.fits import Fitter
from tfasc.experiment.planning import Plan
from tfasc.exporting import blueprint
from tfasc.exporting.blueprint import Blueprint
from tfasc.features.hearings import Copy, Hearing
from tfasc.files import fingerprint, remove
from tfasc.findings import warning
from tfasc.recorders.simulated import Corrected

TRAINED_FOR_A_RECORDER = (
    "`tfasc adapt` trained and tested this run on the corpus as another recorder would have heard it. "
    "Its figures are simulated, and its config alone does not repeat them."
)


@dataclass(frozen=True)
class _RecorderPlan(Plan):
    corrected: Corrected | None = None

    @property
    def training_hearings(self) -> list[Hearing | None]:
        """The folds are tested on the first."""
        assert self.corrected
        return [replace(self.corrected, before=hearing) for hearing in (None, *self.copies)]


def train(config: Config, corrected: Corrected, new_run: Path, workers: int | None, quiet: bool) -> Blueprint:
    """The whole config again, on what the recorder leaves of the corpus."""

    def make_plan(config: Config, corpus: Corpus, run: Path, copies: list[Copy], _: Any) -> _RecorderPlan:
        plan = planning.make(config, corpus.adding([warning(TRAINED_FOR_A_RECORDER)]), run, copies, conditions={})
        return _RecorderPlan(**vars(plan), corrected=corrected)

    with startup.started(config, make_plan, new_run, runs.RESULTS, workers, None, quiet) as (plan, scheduler):
        fitter = Fitter(plan, scheduler)
        tuned, searches = tuning.nested(plan, fitter, scheduler.progress.say)
        trained = systems.train(plan, fitter, scheduler, tuned)
        publishing.publish(plan, scheduler, trained, searches, runs.RESULTS)
    return blueprint.load(runs.deployed_model(new_run))


def copy(run: Path, new_run: Path) -> Blueprint:
    """All that its index names, but the model. Its reviews and earlier states stay behind."""
    index, owner = runs.read_index(run), runs.owner(run)
    folders = {folder for by_split in index["systems"].values() for folder in by_split.values()}
    folders |= {index["record"], f"{runs.RECORDS}/{index['deployed']['spectra']}"}
    for folder in folders:
        shutil.copytree(owner / folder, new_run / folder)
    for name in runs.RESULTS:
        if (run / name).exists():
            shutil.copy(run / name, new_run)
    runs.update_index(new_run, **{**index, "earlier": []})

    def moved(folder: Path) -> Path:
        return new_run / folder.relative_to(owner)

    old = blueprint.load(runs.deployed_model(run))
    parts = [part._replace(folder=moved(part.folder)) for part in old.parts]
    return old._replace(parts=parts, fusion=old.fusion and moved(old.fusion), folder=moved(old.folder))


def deploy(system: Blueprint, taps: list[list[float]] | None, new_run: Path, adapted: dict[str, Any]) -> None:
    """Replace the model by one with the correction. `adapted` is what the index says of that."""
    key = fingerprint(system.folder.name, taps)
    tasks.build_model(system._replace(correction=taps, folder=system.folder.with_name(key)))
    remove(system.folder)
    index = runs.read_index(new_run)
    deployed = {**index["deployed"], "model": f"models/{key}", "adapted": adapted}
    runs.update_index(new_run, key=fingerprint(index["key"], key), deployed=deployed)
