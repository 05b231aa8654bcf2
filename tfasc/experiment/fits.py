"""A fit is one member trained on one split. This module names fits and sees that they exist."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tfasc import plugins, runs
from tfasc.config.member import Member
from tfasc.config.models import Network
from tfasc.data import store
from tfasc.data.store import Content
from tfasc.experiment import costs, tasks
from tfasc.experiment.jobs import SHARE_DONE, FitJob
from tfasc.experiment.planning import Plan
from tfasc.experiment.splits import FitSplit
from tfasc.features import extractors
from tfasc.files import fingerprint, is_whole
from tfasc.work.scheduling import Scheduler, Task

VERSION = 2  # Raise it when the same settings would train another model.


class Fit(NamedTuple):
    system: str
    member: Member
    split: FitSplit
    folder: Path


def key(plan: Plan, member: Member, split: FitSplit) -> str:
    code = [source.digest for source in plugins.used_by(member)]
    features = store.identity(member.features, plan.audio_format)
    sizes = [plan.config.memory_mb, plan.most_segments]
    copies = [hearing.identity() for hearing in plan.training_hearings if hearing]
    return fingerprint(VERSION, member.as_dict(), features, code, split.key, sizes, copies, plan.finds_unknown)


def named(plan: Plan, system: str, member: Member, split: FitSplit) -> Fit:
    return Fit(system, member, split, folder=plan.run / "fits" / key(plan, member, split))


def _task(plan: Plan, fit: Fit) -> Task:
    split = fit.split
    is_network = isinstance(fit.member.model, Network)
    curves = plan.run / "tensorboard" / runs.slug(fit.system) / f"fold-{runs.slug(split.name)}-{fit.folder.name[:6]}"
    job = FitJob(
        member=fit.member,
        source=plan.source(fit.member.features, plan.training_hearings),
        train=split.train_rows,
        targets=split.targets,
        parts=split.row_parts,
        test=split.test_rows,
        copies=split.copies,
        most_segments=plan.most_segments,
        memory_bytes=plan.config.memory_mb * 1e6,
        folder=fit.folder,
        scratch=plan.run / "work" / fit.folder.name,
        curves=curves if is_network and not split.is_inner else None,
        save_model=not split.is_inner,
        find_novelty=plan.finds_unknown,
    )
    share_of_corpus = len(job.train) / len(plan.corpus.recordings)
    audio_seconds = share_of_corpus * sum(shard.seconds for shard in plan.shards)
    cost = costs.fit(fit.member, audio_seconds, plan.audio_format.sample_rate)
    return Task(partial(tasks.fit, job), cost, network=is_network, status=job.scratch / SHARE_DONE)


class Fitter:
    """Makes what is missing or damaged. It checks each folder of features once in a run."""

    def __init__(self, plan: Plan, scheduler: Scheduler) -> None:
        self.plan = plan
        self.scheduler = scheduler
        self._checked: set[Path] = set()

    def _extraction(self, wanted: Iterable[Content]) -> list[Task]:
        plan = self.plan
        folders = {store.folder(plan.feature_store, each, plan.audio_format): each for each in set(wanted)}
        unchecked = {folder: folders[folder] for folder in sorted(folders.keys() - self._checked)}
        if not unchecked:
            return []
        self._checked |= unchecked.keys()
        for content in unchecked.values():
            store.describe(plan.feature_store, content, plan.audio_format)
        shard_tasks = []
        for shard in plan.shards:
            outputs = {folder / shard.name: content for folder, content in unchecked.items()}
            missing = [content.features for path, content in outputs.items() if not path.exists()]
            work = partial(tasks.write_shard, shard, plan.audio_format, outputs)
            on_gpu = any(extractors.of(features).on_gpu for features in missing)
            shard_tasks.append(Task(work, costs.shard(missing, shard.seconds), on_gpu=on_gpu))
        return shard_tasks

    def extract(self, wanted: Iterable[Content]) -> None:
        self.extract_and_run(wanted, "Extracting features", work=[])

    def extract_and_run(
        self, wanted: Iterable[Content], title: str, work: list[Task], on_done: Callable[[], None] | None = None
    ) -> None:
        """Run tasks, after making the features that they read."""
        extraction = self._extraction(wanted)
        self.scheduler.announce([*extraction, *work])
        self.scheduler.run("Extracting features", extraction)
        self.scheduler.run(title, work, on_done)

    def ensure(self, fits: Iterable[Fit], title: str = "Training", on_done: Callable[[], None] | None = None) -> None:
        distinct = {fit.folder: fit for fit in fits}
        missing = [fit for fit in distinct.values() if not is_whole(fit.folder)]
        wanted = [Content(fit.member.features, hearing) for fit in missing for hearing in self.plan.training_hearings]
        self.extract_and_run(wanted, title, [_task(self.plan, fit) for fit in missing], on_done)
