"""What a config and a corpus decide before any work starts."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from tfasc import plugins
from tfasc.config import needs
from tfasc.config.features import AudioFormat, Features
from tfasc.config.member import Member
from tfasc.config.models import Network
from tfasc.config.needs import candidates
from tfasc.config.run import DEMO, Config
from tfasc.corpora import clips, rates
from tfasc.corpora.corpus import Corpus
from tfasc.data import store
from tfasc.errors import UserError, refuse
from tfasc.experiment.splits import FitSplit, folds_and_deployed
from tfasc.features import extractors, hearings
from tfasc.features.hearings import Copy, Hearing
from tfasc.findings import note, warning

MAX_DEFAULT_SECONDS = 30
MAX_SECONDS = 600


@dataclass(frozen=True)
class RunPlan:
    """What every training has, whatever its task."""

    config: Config  # Resolved: it has absolute paths, the task, the sample rate and the segment length.
    corpus: Corpus  # With the findings of planning too.
    audio_format: AudioFormat
    run: Path
    copies: list[Copy]

    @property
    def feature_store(self) -> Path:
        return Path(self.config.feature_store)

    @property
    def trains_on(self) -> str:
        """The start of a sentence."""
        return f"{len(self.corpus.recordings):,} recordings in {len(self.corpus.classes)} classes"

    @property
    def network_fits(self) -> float:
        """How many networks are trained, leaving out inner fits: editing a fusion must change no member."""
        members = [variant.member for variant in self.config.variants.values()]
        networks = [member for member in members if isinstance(member.model, Network)]
        if any(member.tune for member in networks):
            return math.inf
        # Without folds, a network gets the threads that it would get with them, and so the same weights.
        return len(networks) * (len(self.corpus.folds) or self.config.folds)


@dataclass(frozen=True)
class Plan(RunPlan):
    """For recordings with one label or several."""

    folds: list[FitSplit]
    deployed_split: FitSplit
    conditions: dict[str, Hearing]  # By the heading of each one's column.
    remembers_features: bool = False  # For a store that does not outlast the run.

    @property
    def finds_unknown(self) -> bool:
        return self.config.unknown and not self.corpus.has_several_labels

    @property
    def is_for_clips(self) -> bool:
        return warning(clips.FOR_CLIPS) in self.corpus.findings

    @property
    def has_thresholds(self) -> bool:
        """Then every system needs its answers on the inner splits, where they are chosen."""
        return self.config.unknown or self.corpus.has_several_labels

    @property
    def training_hearings(self) -> list[Hearing | None]:
        return [None, *self.copies]

    @cached_property
    def shards(self) -> list[store.Shard]:
        shards = store.plan_shards(self.corpus, self.audio_format)
        return [shard._replace(is_remembered=self.remembers_features) for shard in shards]

    @cached_property
    def most_segments(self) -> int:
        """At least as many as the largest fit trains on."""
        seconds = np.array([info.seconds for info in self.corpus.infos])[self.deployed_split.train]
        by_recording = np.ceil(np.maximum(seconds / self.audio_format.seconds - 0.04, 1))
        return int(by_recording.sum()) * (1 + len(self.copies))

    def source(self, features: Features, heard_as: Sequence[Hearing | None]) -> store.Source:
        paths, firsts = [], []
        for number, hearing in enumerate(heard_as):
            folder = store.folder(self.feature_store, store.Content(features, hearing), self.audio_format)
            paths += [os.path.join(folder, shard.name) for shard in self.shards]
            firsts += [number * len(self.corpus.recordings) + shard.first for shard in self.shards]
        return store.Source(paths, firsts)

    def splits(self, system: str) -> list[FitSplit]:
        """The folds, and for what is deployed its split too."""
        deployed = self.config.deployed
        if deployed and system in (deployed, *self.config.parts(deployed)):
            return list(dict.fromkeys([*self.folds, self.deployed_split]))
        return self.folds


def _warnings(plan: Plan) -> list[str]:
    """What the results must say of how they were made."""
    warnings = [
        f"The top-level epochs ({plan.config.epochs}) overrides the values that members.{name} tries."
        for name, member in plan.config.members.items()
        if plan.config.epochs and "model.epochs" in {**(member.sweep or {}), **_space(member)}
    ]
    trained_with = {sound.digest for copy in plan.copies for sound in copy.responses}
    warnings += [
        f"Training heard impulse responses of the condition {heading}, so that is no test of other recorders."
        for heading, hearing in plan.conditions.items()
        if isinstance(hearing, hearings.Convolved) and trained_with & {sound.digest for sound in hearing.responses}
    ]
    splits = [*plan.folds, plan.deployed_split]
    if not plan.folds:
        warnings += _warnings_without_folds(plan.deployed_split)
    elif any(not split.inner for split in splits):
        warnings.append(
            "Some folds train on one recording of each class, which leaves nothing to calibrate on. Their "
            "confidence means little, and an SVM there takes the median of its values of C. Add recordings."
        )
    elif any(split.has_too_few_groups for split in splits):
        warnings.append(
            "Some folds train on only one group of most classes, so their inner splits are by recording. Accuracy "
            "is still tested on other groups, but confidence will be too high there. Add a third group."
        )
    return warnings


def _warnings_without_folds(split: FitSplit) -> list[str]:
    if not split.inner:
        return [
            "There is one recording of each class, which leaves nothing to calibrate on. Confidence means little, "
            "and an SVM takes the median of its values of C. Add recordings."
        ]
    if split.has_too_few_groups:
        return [
            "Most classes have only one group, so the inner splits are by recording, and confidence will be too "
            "high. Add a second group."
        ]
    return []


def _space(member: Member) -> dict:
    return member.tune.space if member.tune else {}


def plugin_sources(config: Config) -> list[plugins.PluginFile]:
    return sorted({source for _, member in candidates(config) for source in plugins.used_by(member)})


def check(config: Config, workers: int | None) -> None:
    """Refuse, before any audio is read, what cannot be carried out."""
    if workers is not None and workers < 1:
        raise UserError(f"workers is {workers}. Give 1 or more, or leave it out to use all cores.")
    for _, member in candidates(config):
        extractors.of(member.features).require(member.features)
    refuse(
        f"members.{name}.tune is a grid of {member.tune.size:,} points, but its `trials` allow {member.tune.budget:,}. "
        "Raise or remove `trials`, or use the algorithm random."
        for name, member in config.members.items()
        if member.tune and member.tune.algorithm == "grid" and member.tune.budget < member.tune.size
    )


def segment_samples(config: Config, rate: int, usual_seconds: float, for_events: bool = False) -> int:
    """The setting, or else `usual_seconds` if that is enough for the members."""
    least = needs.segment_samples(config, rate, for_events).items()
    if config.segment_seconds:
        samples = round(config.segment_seconds * rate)
        refuse(
            f"segment_seconds is {config.segment_seconds:g}, but "
            f"{name} needs {math.ceil(100 * need / rate) / 100:g}. Raise it."
            for name, need in least
            if need > samples
        )
        return samples
    name, need = max(least, key=lambda item: item[1])
    if need > MAX_SECONDS * rate:
        raise UserError(
            f"members.{name} needs segments of {need / rate:,.0f} s; the limit is {MAX_SECONDS}. Shorten its clips."
        )
    return max(round(usual_seconds * rate), need)


def _absolute(path: str | None) -> str | None:
    return path and str(Path(path).expanduser().absolute())


def hearings_of(config: Config) -> tuple[list[Copy], dict[str, Hearing]]:
    """The copies that training hears, and the conditions that it is tested under."""
    responses = hearings.read_responses(config.impulse_responses, "impulse_responses")
    first = Copy(number=0, seed=config.seed, responses=responses, noises=hearings.read_noises(config.noise))
    copies = [replace(first, number=number) for number in range(config.copy_count)]
    wanted = [hearings.SIMULATED, *config.conditions] if config.simulate else config.conditions
    return copies, hearings.conditions(wanted, simulated=first)


def check_several_labels(config: Config) -> None:
    cause = "cannot give several labels, and this corpus has them."
    members = [
        f"members.{name} is an SVM, which {cause} Use kernel, lda or a network."
        for name, member in candidates(config)
        if member.model.kind == "svm"
    ]
    fusions = [
        f"fusions.{name} has the rule {fusion.rule}, which {cause} Use mean, log-mean, calibrated or learned."
        for name, fusion in config.fusions.items()
        if fusion.rule in ("margin", "vote")
    ]
    baseline = ["baseline is an accuracy, which a corpus with several labels does not have."] if config.baseline else []
    refuse([*members, *fusions, *baseline])


def resolved(config: Config, corpus: Corpus, audio_format: AudioFormat) -> Config:
    settled = {
        "corpus": DEMO if config.corpus == DEMO else _absolute(config.corpus),
        "test_corpus": _absolute(config.test_corpus),
        "unlabelled": _absolute(config.unlabelled),
        "feature_store": _absolute(config.feature_store),
        "impulse_responses": _absolute(config.impulse_responses),
        "noise": _absolute(config.noise),
        "conditions": tuple(each if hearings.is_named(each) else _absolute(each) for each in config.conditions),
        "task": corpus.task.value,
        "sample_rate": audio_format.sample_rate,
        "segment_seconds": audio_format.seconds,
    }
    return config.model_copy(update=settled)


def make(config: Config, corpus: Corpus, run: Path, copies: list[Copy], conditions: dict[str, Hearing]) -> Plan:
    if corpus.has_events:
        raise UserError(f"{corpus.root} holds events, and only `tfasc train` learns those.")
    if config.alarms_per_hour:
        raise UserError(f"alarms_per_hour is for events, and the task is {corpus.task}. Remove it, or set task=events.")
    if corpus.has_several_labels:
        check_several_labels(config)
        if config.unknown:
            message = "With several labels, an unfamiliar sound gets none of them, so `unknown` is not used."
            corpus = corpus.adding([note(message)])
    rate, of_rate = rates.choose(corpus.cut.source if corpus.cut else corpus, config.sample_rate)
    corpus = corpus.adding([*of_rate, *clips.findings(corpus, config)])
    # To a hundredth of a second, so that one odd sample in a file does not decide it.
    median = round(float(np.median([info.seconds for info in corpus.infos])), 2)
    samples = segment_samples(config, rate, usual_seconds=min(median, MAX_DEFAULT_SECONDS))
    audio_format = AudioFormat(rate, samples, levelled=config.recorder == "any")
    folds, deployed_split = folds_and_deployed(corpus, config)
    plan = Plan(
        config=resolved(config, corpus, audio_format),
        corpus=corpus,
        audio_format=audio_format,
        run=run,
        folds=folds,
        deployed_split=deployed_split,
        copies=copies,
        conditions=conditions,
    )
    return replace(plan, corpus=corpus.adding(map(warning, _warnings(plan))))
