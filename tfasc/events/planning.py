"""What a config and a corpus of events decide before any work starts."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from tfasc.audio.ranges import END_SLACK_SECONDS
from tfasc.config import needs
from tfasc.config.features import (
    YAMNET_OVERLAP_SAMPLES,
    YAMNET_RATE,
    YAMNET_STEP_SAMPLES,
    AudioFormat,
    Features,
    Yamnet,
)
from tfasc.config.member import Member
from tfasc.config.models import Network
from tfasc.config.run import Config
from tfasc.corpora.checked import Corpus
from tfasc.corpora.rates import MAX_DEFAULT_RATE, MAX_ULTRASONIC_RATE
from tfasc.data import store
from tfasc.errors import UserError, refuse
from tfasc.events import bands, decoded, passages
from tfasc.events.decoded import DecodedFile
from tfasc.events.passages import Origin, PartSplit, Passage
from tfasc.events.takes import Bundle, Overlay, Stepping
from tfasc.experiment import planning
from tfasc.experiment.planning import RunPlan
from tfasc.experiment.splits import EVERYTHING
from tfasc.features.hearings import Copy
from tfasc.files import fingerprint
from tfasc.findings import Finding, note, warning
from tfasc.report.detectors import duration

VERSION = 3  # Raise it when the same audio would give other takes.
STEPS_PER_PASS = 12
HOPS_PER_SEGMENT = 2  # Where a segment is one step.
MIN_SECONDS, USUAL_SECONDS, MAX_SECONDS = 0.25, 1, 10  # Of such a segment.
MIXTURES_PER_CLASS, MIN_MIXTURES_PER_EXAMPLE = 120, 2
BUNDLE_SECONDS = 360
MIN_BACKGROUND_MINUTES = 10


@dataclass(frozen=True)
class EventsPlan(RunPlan):
    stepping: Stepping
    passages: list[Passage]
    folds: list[PartSplit]
    deployed_split: PartSplit
    lone_classes: set[str]  # All the examples of each are of one group, so that none can be held out.

    @cached_property
    def features(self) -> list[Features]:
        return list(dict.fromkeys(variant.member.features for variant in self.config.variants.values()))

    @property
    def work(self) -> Path:
        return self.run / "work"

    @property
    def channel(self) -> int | None:
        return passages.channel_of(self.config, self.corpus)

    @property
    def trains_on(self) -> str:
        examples = sum(passage.origin == Origin.EXAMPLE for passage in self.passages)
        sources = [f"{examples:,} example(s)"] if examples else []
        for origin in (Origin.MARKED, Origin.UNLABELLED):
            if hours := self.hours(origin):
                sources.append(f"{duration(hours)} of {origin} audio")
        return f"A detector of {len(self.corpus.classes):,} class(es), from {' and '.join(sources)}"

    @cached_property
    def _heard_by_bundle(self) -> list[dict[int, Passage]]:
        return [{number: self.passages[number] for number in numbers} for numbers in _backgrounds(self.passages)]

    @cached_property
    def decoded_files(self) -> list[DecodedFile]:
        return decoded.plan(self._heard_by_bundle, self.audio_format.sample_rate, self.work)

    @cached_property
    def bundles(self) -> list[Bundle]:
        parts = [self.passages[min(heard)].part for heard in self._heard_by_bundle]
        overlays = _overlays(self.passages, parts, self.lone_classes)
        places = {number: file.path(number) for file in self.decoded_files for number in file.passages}
        bundles: list[Bundle] = []
        for heard, over in zip(self._heard_by_bundle, overlays):
            bundle = Bundle(
                passages=heard,
                overlays=over,
                copies=self.copies,
                has_dead_air=not bundles,
                features=self.features,
                stepping=self.stepping,
                classes=self.corpus.classes,
                seed=self.config.seed,
                folder=self.work,
                decoded={number: places[number] for number in heard if number in places},
            )
            bundles.append(bundle._replace(folder=self.work / _key(bundle)))
        return bundles

    def file_name(self, passage: int) -> str:
        """As the corpus lists it. An unlabelled file's begins with the name of its folder."""
        recording, path = self.passages[passage].recording, self.passages[passage].excerpt.path
        if recording == passages.NO_RECORDING:
            return path.relative_to(Path(self.config.unlabelled or "").parent).as_posix()
        return self.corpus.recordings[recording].file

    def hours(self, origin: Origin) -> float:
        return sum(passage.seconds for passage in self.passages if passage.origin == origin) / 3600


def _key(bundle: Bundle) -> str:
    def identity(passage: Passage) -> list:
        events = [event[:3] for event in passage.events]
        return [passage.origin, passage.identity, *passage.excerpt[1:], events, passage.part]

    heard = {number: identity(passage) for number, passage in bundle.passages.items()}
    overlaid = [[each.number, identity(each.example), each.mixtures, each.part] for each in bundle.overlays]
    features = [store.identity(each, bundle.stepping.audio_format) for each in bundle.features]
    copies = [copy.identity() for copy in bundle.copies]
    settings = [bundle.has_dead_air, bundle.stepping, bundle.classes, bundle.seed]
    return fingerprint(VERSION, heard, overlaid, features, copies, settings)


def _backgrounds(all_passages: list[Passage]) -> list[list[int]]:
    """The numbers of the passages of each bundle. Those of one bundle are of one part."""
    by_part: dict[int, list[list[int]]] = defaultdict(lambda: [[]])
    for number, passage in enumerate(all_passages):
        if passage.origin != Origin.EXAMPLE:
            bundles = by_part[passage.part]
            if sum(all_passages[each].seconds for each in bundles[-1]) >= BUNDLE_SECONDS:
                bundles.append([])
            bundles[-1].append(number)
    return [numbers for part in sorted(by_part) for numbers in by_part[part]]


def _overlays(all_passages: list[Passage], parts: list[int], lone_classes: set[str]) -> list[list[Overlay]]:
    """For each bundle, given its part. An example lies over audio of its own part, so both are held out together."""
    examples = {number: passage for number, passage in enumerate(all_passages) if passage.origin == Origin.EXAMPLE}
    counts = Counter(event.label for example in examples.values() for event in example.events)
    overlays: list[list[Overlay]] = [[] for _ in parts]
    for number, example in examples.items():
        labels = [event.label for event in example.events]
        is_lone = not lone_classes.isdisjoint(labels)
        homes = [index for index, part in enumerate(parts) if part == example.part and not is_lone]
        homes = homes or list(range(len(parts)))
        wanted = max(MIXTURES_PER_CLASS // min(counts[label] for label in labels), MIN_MIXTURES_PER_EXAMPLE)
        shares = Counter(homes[(number + each) % len(homes)] for each in range(wanted))
        for home, count in shares.items():
            overlays[home].append(Overlay(number, example, count, parts[home] if is_lone else example.part))
        overlays[homes[number % len(homes)]].append(Overlay(number, example, mixtures=0, part=example.part))
    return overlays


def _gives_steps(member: Member) -> bool:
    features = member.features
    is_by_step = isinstance(features, Yamnet) and features.one_pass and features.view == "frames"
    return is_by_step and not isinstance(member.model, Network)


def _one_pass(config: Config) -> Stepping:
    hop_samples = STEPS_PER_PASS * YAMNET_STEP_SAMPLES
    audio_format = AudioFormat(YAMNET_RATE, hop_samples + YAMNET_OVERLAP_SAMPLES, levelled=config.recorder == "any")
    fixed = {"sample_rate": YAMNET_RATE, "segment_seconds": audio_format.seconds}
    refuse(
        f"{key} is {getattr(config, key):g}, but members with `one_pass` need {value:g}. Leave it out."
        for key, value in fixed.items()
        if getattr(config, key) not in (None, value)
    )
    return Stepping(audio_format, hop_samples, STEPS_PER_PASS)


def _fitting_seconds(all_passages: list[Passage]) -> float:
    """Half of the shorter events' length up to a second, or a quarter if that is more."""
    short_event = np.quantile([event.end - event.start for each in all_passages for event in each.events], 0.25)
    fitting = max(min(short_event / 2, USUAL_SECONDS), short_event / 4)
    return math.ceil(100 * np.clip(fitting, MIN_SECONDS, MAX_SECONDS)) / 100


def _sample_rate(config: Config, all_passages: list[Passage]) -> int:
    """The setting, or else the long audio's commonest. That is lowered to 48 kHz unless a class would be lost."""
    seconds_by_rate: dict[int, float] = defaultdict(float)
    for passage in all_passages:
        if passage.origin != Origin.EXAMPLE:
            seconds_by_rate[passage.sample_rate] += passage.seconds
    own_rate = max(seconds_by_rate, key=lambda rate: (seconds_by_rate[rate], rate))
    rate = config.sample_rate or min(own_rate, MAX_DEFAULT_RATE)
    if not config.sample_rate and bands.unheard(all_passages, rate):
        rate = min(own_rate, MAX_ULTRASONIC_RATE)
    bands.check(all_passages, min(rate, own_rate), advice="The long recordings, at the run's rate, do not reach that.")
    return rate


def _stepping(config: Config, all_passages: list[Passage]) -> Stepping:
    by_kind = {_gives_steps(member): name for name, member in needs.candidates(config)}
    if len(by_kind) > 1:
        raise UserError(
            f"members.{by_kind[True]} gives several steps for each segment, and members.{by_kind[False]} one. "
            "Train them in two configs."
        )
    if True in by_kind:
        stepping = _one_pass(config)
        bands.check(all_passages, YAMNET_RATE, advice="YAMNet cannot hear it. Train with --config default.")
        return stepping
    rate = _sample_rate(config, all_passages)
    samples = planning.segment_samples(config, rate, usual_seconds=_fitting_seconds(all_passages), for_events=True)
    audio_format = AudioFormat(rate, samples, levelled=config.recorder == "any")
    return Stepping(audio_format, samples // HOPS_PER_SEGMENT, steps=1)


def _check_examples(corpus: Corpus) -> None:
    refuse(
        f"The example {excerpt.path} is digital silence, so it cannot show its sound. Remove it."
        for recording, info, excerpt in zip(corpus.recordings, corpus.infos, corpus.excerpts)
        if recording.is_example and info.is_silent
    )


def _check_long_audio(long_parts: set[int], folds: list[PartSplit]) -> None:
    advice = (
        "Add recordings from where it will listen, with --unlabelled DIR. They need no labels, and may hold the sound."
    )
    if not long_parts:
        raise UserError(f"Examples alone cannot show what a detector must ignore. {advice}")
    refuse(
        f"Fold {fold.name} trains on examples alone, which cannot show what a detector must ignore. {advice}"
        for fold in folds
        if long_parts.isdisjoint(fold.train)
    )
    if all(long_parts.isdisjoint(fold.test) for fold in folds):
        raise UserError(f"The test side has examples alone, on which no false alarms can be counted. {advice}")


def _is_filled(passage: Passage) -> bool:
    """Whether its events leave no gap."""
    reached = passage.excerpt.start
    for event in sorted(passage.events):
        if event.start <= reached + END_SLACK_SECONDS:
            reached = max(reached, event.end)
    return passage.origin == Origin.EXAMPLE or reached + END_SLACK_SECONDS >= passage.excerpt.start + passage.seconds


def _findings(config: Config, all_passages: list[Passage], lone_classes: set[str]) -> list[Finding]:
    findings = []
    marked = {event.label for passage in all_passages if passage.origin == Origin.MARKED for event in passage.events}
    if names := ", ".join(sorted(lone_classes - marked)):
        findings.append(warning(f"All examples of {names} are of one source, so their recall cannot be tested."))
    if all(_is_filled(passage) for passage in all_passages):
        findings.append(
            warning(
                "Events fill all the audio that training hears. So it learns no background, and its false alarms say "
                "nothing of one. Add some of your recordings with --unlabelled, or as a folder named background."
            )
        )
    minutes = sum(passage.seconds for passage in all_passages if passage.origin != Origin.EXAMPLE) / 60
    if minutes < MIN_BACKGROUND_MINUTES:
        findings.append(
            warning(
                f"Training hears only {minutes:.2g} minutes of long audio. Expect more false alarms than it counts, "
                "from sounds that it has not met. Add an hour of your recordings with --unlabelled."
            )
        )
    if config.conditions:
        findings.append(note("With events, `conditions` are tested by tfasc evaluate, and not in training."))
    if config.unknown:
        findings.append(note("A model of events gives no `unknown` answer, so that setting is not used."))
    return findings


def make(config: Config, corpus: Corpus, run: Path, copies: list[Copy]) -> EventsPlan:
    planning.check_several_labels(config)
    refuse(
        f"members.{name} has a `tune` block, which a model of events does not take. Use `sweep` to compare values."
        for name, member in config.members.items()
        if member.tune
    )
    _check_examples(corpus)
    folds, all_passages = passages.of_corpus(corpus, config)
    parts = tuple(sorted({part for fold in folds for part in (*fold.train, *fold.test)}))
    if config.unlabelled:
        unlabelled, findings = passages.unlabelled(config, corpus)
        all_passages += passages.dealt(unlabelled, parts)
        corpus = corpus.adding(findings)
    _check_long_audio({passage.part for passage in all_passages if passage.origin != Origin.EXAMPLE}, folds)
    stepping = _stepping(config, all_passages)
    lone_classes = corpus.classes_of_lone_examples
    corpus = corpus.adding(_findings(config, all_passages, lone_classes))
    return EventsPlan(
        config=planning.resolved(config, corpus, stepping.audio_format),
        corpus=corpus,
        audio_format=stepping.audio_format,
        run=run,
        copies=copies,
        stepping=stepping,
        passages=all_passages,
        folds=folds,
        deployed_split=folds[0] if len(folds) == 1 else PartSplit(EVERYTHING, train=parts, test=()),
        lone_classes=lone_classes,
    )
