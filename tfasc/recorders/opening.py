"""A run that is to be adapted, or the reason why it cannot be."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tfasc import plugins, runs
from tfasc.config.run import Config
from tfasc.errors import UserError, refuse
from tfasc.experiment import planning, tasks
from tfasc.experiment.spectra import Spectra
from tfasc.exporting import blueprint
from tfasc.exporting.blueprint import Blueprint
from tfasc.features import extractors
from tfasc.files import Place, is_whole
from tfasc.recorders.likeness import LEAST_SEGMENTS
from tfasc.recordings import TaskKind
from tfasc.runs import record
from tfasc.runs.record import Record
from tfasc.runtime import start_tensorflow


class Adaptable(NamedTuple):
    config: Config
    system: Blueprint
    spectra: Spectra
    record: Record

    @property
    def missing_file(self) -> str | None:
        """One of the corpus's, unless they are all at hand."""
        return next((each.file for each in self.record.recordings if not Path(each.file).is_file()), None)


def _spectra(run: Path) -> Spectra:
    index = runs.read_index(run)
    name = index["deployed"].get("spectra")
    if not name or not is_whole(folder := runs.owner(run) / runs.RECORDS / Path(name).name):
        words = ["tfasc", "train", "--config", str(run / runs.CONFIG), "--out", str(runs.owner(run))]
        words += [word for plugin in index["plugins"] for word in ("--plugin", plugin)]
        raise UserError(
            f"{run} lacks the spectra of its training audio, which tfasc stores since 0.3. "
            f"Train it again, which keeps the finished work that still holds: {shlex.join(words)}"
        )
    spectra = Spectra.load(folder)
    if len(spectra.groups) < LEAST_SEGMENTS:
        raise UserError(f"{run} was trained on under {LEAST_SEGMENTS} segments of sound, too few to tell its recorder.")
    return spectra


def adaptable(run: Path, plugin_files: Sequence[Place]) -> Adaptable:
    runs.require(run)
    model = runs.deployed_model(run)
    index = runs.read_index(run)
    if index["task"] == TaskKind.EVENTS:
        raise UserError(f"{run} finds events. Train it with --unlabelled audio from the device, which adapts it.")
    if index["deployed"].get("adapted", {}).get("trained"):
        raise UserError(f"{run} was trained for another recorder. Adapt the run that it was made from.")
    spectra = _spectra(run)
    if index["plugins"] and not plugin_files:
        raise UserError(f"{run} was trained with {', '.join(index['plugins'])}. Give each as --plugin.")
    config = plugins.configure(run / runs.CONFIG, None, None, plugin_files)
    if sources := planning.plugin_sources(config):
        start_tensorflow()
        tasks.load_plugins(sources)
    system = blueprint.load(model)
    refuse(
        f"{run} uses {part.features.kind} features, which are computed outside the model, where no correction reaches "
        "them. Deploy a system without them."
        for part in system.parts
        if not extractors.of(part.features).in_graph
    )
    for part in system.parts:
        extractors.of(part.features).require(part.features)
    return Adaptable(config, system, spectra, record.read(run))
