"""Making a training's results the state of its run. The index is written last."""

import shlex
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from tfasc import runs
from tfasc.config import loading
from tfasc.config.run import Config
from tfasc.errors import UserError
from tfasc.experiment import costs, planning, tasks
from tfasc.experiment.jobs import DETAILS
from tfasc.experiment.planning import RunPlan
from tfasc.exporting.blueprint import Blueprint
from tfasc.features import extractors
from tfasc.files import fingerprint, is_whole, library_version, read_json
from tfasc.findings import as_dicts
from tfasc.report import comparing
from tfasc.runs.record import Record
from tfasc.scoring import comparison
from tfasc.work.scheduling import Scheduler, Task


def model_entry(plan: RunPlan, model: Blueprint) -> dict[str, Any]:
    """What the index says of the deployed model itself."""
    return {
        "system": plan.config.deployed,
        "findings": as_dicts(plan.corpus.lasting_findings),
        "model": model.folder.relative_to(plan.run).as_posix(),
        "parameters": sum(read_json(part.folder / DETAILS)["parameters"] for part in model.parts),
        "licences": extractors.licences(part.features for part in model.parts),
    }


def _since(earlier: Path, run: Path) -> str:
    try:
        return f"{comparing.one_line(comparison.compare(earlier, run))} For more: tfasc compare {shlex.quote(str(run))}"
    except UserError as error:
        return f"This training cannot be compared with the last. {error}"


@dataclass(frozen=True)
class RunState:
    plan: RunPlan
    folders: dict[str, dict[str, str]]  # Within the run, by system and split.
    model: Blueprint | None
    replaced: Collection[str]  # The files at the top of the run that may be written.
    also_decided_by: Any  # What decides the results, besides the plan and those folders.

    @cached_property
    def _config(self) -> Config:
        """Folds that `seed` alone would not give again are in the run's record, so its config names the run."""
        holder = str(self.plan.run) if self.plan.corpus.has_kept_folds else None
        return self.plan.config.model_copy(update={"keep_folds": holder})

    @cached_property
    def _key(self) -> str:
        corpus = self.plan.corpus
        settings = [self._config.as_dict(), self._config.systems]
        surveyed = [corpus.described, corpus.task, corpus.lasting_findings, corpus.folds_note]
        model = self.model and self.model.folder.name
        return fingerprint(library_version("tfasc"), self.folders, model, settings, surveyed, self.also_decided_by)

    @property
    def _record_folder(self) -> Path:
        return self.plan.run / runs.RECORDS / self._key

    @property
    def _lacks_model(self) -> bool:
        return self.model is not None and not is_whole(self.model.folder)

    def is_published(self) -> bool:
        """Whether the run is as it should be already."""
        run = self.plan.run
        index = runs.read_index(run)
        is_current = index["key"] == self._key and not index["publishing"]
        are_files_intact = all(runs.is_as_written(run, index, name) for name in self.replaced)
        return is_current and are_files_intact and is_whole(self._record_folder) and not self._lacks_model

    def with_model(self, work: list[Task], scheduler: Scheduler) -> list[Task]:
        """The work, announced, and followed by the building of the model if that is missing."""
        if self.model and self._lacks_model:
            work = [*work, Task(partial(tasks.build_model, self.model), costs.MODEL)]
        scheduler.announce(work)
        return work

    def publish(self, texts: dict[str, str], record: Record, tests: dict[str, Any], scheduler: Scheduler) -> None:
        """`texts` has each result's file but the config. `tests` is what the model's card says of its figures."""
        run, corpus = self.plan.run, self.plan.corpus
        if (runs.read_index(run)["deployed"] or {}).get("adapted"):
            scheduler.progress.say("The new model is not adapted, as the last one was. Run tfasc adapt on it again.")
        earlier_key = runs.read_index(run)["key"]
        earlier = runs.keep_earlier(run, earlier_key) if earlier_key not in (None, self._key) else None
        record.save(self._record_folder)
        plugins = [source.path.name for source in planning.plugin_sources(self._config)]
        flags = "".join(f" --plugin {name}" for name in plugins)
        comment = f"This run's resolved config. To repeat it: tfasc train --config config.yaml{flags}"
        texts = {**texts, runs.CONFIG: loading.dump(self._config, comment)}
        runs.update_index(run, publishing=True)  # Until the end, the files beside the index may be of either config.
        runs.write_files(run, {name: texts[name] for name in self.replaced})
        runs.update_index(
            run,
            publishing=False,
            key=self._key,
            task=corpus.task.value,
            classes=corpus.classes,
            systems=self.folders,
            deployed={**model_entry(self.plan, self.model), **tests} if self.model else None,
            record=self._record_folder.relative_to(run).as_posix(),
            dealing=corpus.dealing and corpus.dealing._asdict(),
            keep_folds=self._config.keep_folds,
            plugins=plugins,
        )
        # A model of events is judged by its alarms, which a comparison of labelled recordings would not show.
        if earlier and not corpus.has_events:
            scheduler.progress.say(_since(earlier, run))
