"""A fit is one member trained on one split. This module names fits and sees that they exist."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc import plugins, runs
from tfasc.config.features import AudioFormat, Features
from tfasc.config.member import Member
from tfasc.config.models import Network
from tfasc.config.run import Config
from tfasc.corpora.corpus import Corpus
from tfasc.corpora.splits import Split, inner_parts
from tfasc.data import store
from tfasc.experiment import planning
from tfasc.files import fingerprint
from tfasc.work.scheduling import Scheduler, Task

VERSION = 1  # Raise it when the same settings would train another model.
POSTERIORS, DETAILS = "posteriors.npz", "fit.json"


class Side:
    """A split, with what every member needs to know of it."""

    def __init__(self, split: Split, corpus: Corpus, config: Config, inner: bool = False) -> None:
        self.name, self.train, self.test = split
        self.corpus, self.config, self.is_inner = corpus, config, inner

    @cached_property
    def parts(self) -> np.ndarray:
        labels, groups = self.corpus.labels[self.train], self.corpus.groups[self.train]
        return inner_parts(labels, groups, self.config.inner_folds, self.config.seed)

    @cached_property
    def inner(self) -> list["Side"]:
        held_out = [self.parts == part for part in np.unique(self.parts[self.parts >= 0])]
        splits = [Split(f"{self.name}.{n}", self.train[~held], self.train[held]) for n, held in enumerate(held_out, 1)]
        return [Side(split, self.corpus, self.config, inner=True) for split in splits]

    @cached_property
    def key(self) -> str:
        """The test side's audio counts, and its labels do not: no fit is ever given them."""
        corpus = self.corpus
        audio = [[corpus.digests[index] for index in side.tolist()] for side in (self.train, self.test)]
        return fingerprint(
            audio, corpus.labels[self.train].tolist(), self.parts.tolist(), corpus.classes, self.is_inner
        )


class Fit(NamedTuple):
    system: str
    member: Member
    side: Side
    folder: Path


class Job(NamedTuple):
    """All that a worker is told of a fit."""

    member: Member
    source: store.Source
    train: np.ndarray
    labels: np.ndarray  # Of `train` alone.
    parts: np.ndarray
    test: np.ndarray
    classes: int
    memory_bytes: float
    folder: Path
    work: Path  # For the checkpoint and the share done.
    curves: Path | None  # For TensorBoard. An inner fit has none, and its network is not saved.


class Trainer:
    def __init__(self, config: Config, corpus: Corpus, audio: AudioFormat, run: Path, scheduler: Scheduler) -> None:
        self.config, self.corpus, self.audio, self.run, self.scheduler = config, corpus, audio, run, scheduler
        self.store = Path(config.feature_store).expanduser().absolute()
        self.folds = [Side(split, corpus, config) for split in corpus.folds]
        self.everything = Side(Split("all", np.arange(len(corpus.recordings)), np.zeros(0, int)), corpus, config)
        self.verified: set[Path] = set()
        self.members: dict[Path, Member] = {}  # Of every fit that has been named.

    @cached_property
    def shards(self) -> list[store.Shard]:
        return store.plan_shards(self.corpus, self.audio)

    def key(self, member: Member, side: Side) -> str:
        sources = [plugin.digest for plugin in plugins.used_by(member)]
        features = store.identity(member.features, self.audio)
        return fingerprint(VERSION, member.plain(), features, sources, side.key, self.config.memory_mb)

    def fit(self, system: str, member: Member, side: Side) -> Fit:
        folder = self.run / "fits" / self.key(member, side)
        self.members[folder] = member
        return Fit(system, member, side, folder)

    def _extraction(self, wanted: Iterable[Features]) -> list[Task]:
        """Shards that exist are checked as well, once in a run, and rebuilt if damaged."""
        folders = {store.folder(self.store, features, self.audio): features for features in wanted}
        folders = {folder: features for folder, features in sorted(folders.items()) if folder not in self.verified}
        self.verified |= set(folders)
        for features in folders.values():
            store.describe(self.store, features, self.audio)
        tasks = []
        for shard in self.shards if folders else ():
            targets = {folder / shard.name: features for folder, features in folders.items()}
            rate = sum(planning.EXTRACTION_COST.get(f.kind, 0.001) for path, f in targets.items() if not path.exists())
            arguments = (self.corpus.root.absolute(), shard, self.audio, targets)
            tasks.append(Task("tfasc.data.records:write_shard", arguments, 0.01 + rate * shard.seconds))
        return tasks

    def _training(self, fit: Fit, seconds_each: float) -> Task:
        member, side, key = fit.member, fit.side, fit.folder.name
        folder = store.folder(self.store, member.features, self.audio)
        job = Job(
            member,
            store.Source(folder, [shard.name for shard in self.shards], [shard.first for shard in self.shards]),
            side.train,
            self.corpus.labels[side.train],
            side.parts,
            side.test,
            len(self.corpus.classes),
            self.config.memory_mb * 1e6,
            fit.folder,
            self.run / "work" / key,
            None
            if side.is_inner
            else self.run / "tensorboard" / runs.slug(fit.system) / f"fold-{runs.slug(side.name)}-{key[:6]}",
        )
        cost = planning.fit_cost(member, seconds_each * len(side.train), self.audio)
        return Task("tfasc.experiment.tasks:fit", (job,), cost, isinstance(member.model, Network), job.work / "share")

    def ensure(self, fits: Iterable[Fit], title: str = "Training", on_done: Callable[[], None] | None = None) -> None:
        """Extract the features that the missing fits need, and then train those, the longest first."""
        missing = list({fit.folder: fit for fit in fits if not fit.folder.exists()}.values())
        if not missing:
            return
        seconds_each = sum(shard.seconds for shard in self.shards) / len(self.corpus.recordings)
        stages = [
            self._extraction(fit.member.features for fit in missing),
            [self._training(f, seconds_each) for f in missing],
        ]
        self.scheduler.progress.expect(sum(task.cost for stage in stages for task in stage))
        self.scheduler.run("Extracting features", sorted(stages[0], key=lambda task: -task.cost))
        self.scheduler.run(title, sorted(stages[1], key=lambda task: -task.cost), on_done)


class Posteriors(NamedTuple):
    """A system's output on some recordings, by segment."""

    values: np.ndarray  # [segments, classes]
    positions: np.ndarray  # [segments]: the recording's place among them.
    clips: np.ndarray | None = None  # [segments, clips]: a network's class for each clip.

    def by_recording(self) -> np.ndarray:
        starts = np.flatnonzero(np.diff(self.positions, prepend=-1))
        return np.add.reduceat(self.values.astype(np.float64), starts) / np.bincount(self.positions)[:, None]


def read_posteriors(folder: Path, prefix: str = "") -> Posteriors:
    with np.load(folder / POSTERIORS) as stored:
        return Posteriors(stored[f"{prefix}values"], stored[f"{prefix}positions"], stored.get(f"{prefix}clips"))
