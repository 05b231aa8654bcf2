"""What a config and a corpus decide before any work starts."""

import math
from collections.abc import Iterator

import numpy as np

from tfasc.config.features import AudioFormat, Windowed
from tfasc.config.member import Member
from tfasc.config.models import Network, Recurrent
from tfasc.config.run import Config
from tfasc.corpora import rates
from tfasc.corpora.corpus import Corpus
from tfasc.errors import UserError, refuse
from tfasc.features import compare

MAX_DEFAULT_SECONDS = 30
EXTRACTION_COST = {"compare": 0.03, "wef": 0.002}  # Of a core, for audio in real time.


def candidates(config: Config) -> Iterator[tuple[str, Member]]:
    """Every member that may be trained, with tuned ones at each corner of their space."""
    for name, variant in config.variants.items():
        yield name, variant.member
        for key, value in variant.member.tune.corners() if variant.member.tune else ():
            yield name, variant.member.changed({key: value})


def uses_compare(config: Config) -> bool:
    return any(member.features.kind == "compare" for _, member in candidates(config))


def check_dependencies(config: Config) -> None:
    if uses_compare(config):
        compare.require()


def samples_needed(member: Member, rate: int) -> int:
    sequence = member.augment and member.augment.sequence
    return member.features.samples_for(member.clip_steps or (sequence.length if sequence else 1), rate)


def audio_format(config: Config, corpus: Corpus) -> AudioFormat:
    rate = rates.choose(corpus, config.sample_rate)
    needs = [(name, samples_needed(member, rate)) for name, member in candidates(config)]
    if config.segment_seconds:
        samples = round(config.segment_seconds * rate)
        refuse(
            f"segment_seconds is {config.segment_seconds:g}, but "
            f"{name} needs {math.ceil(100 * need / rate) / 100:g}. Raise it."
            for name, need in needs
            if need > samples
        )
        return AudioFormat(rate, samples)
    # To a hundredth of a second, so that one odd sample in a file does not decide it.
    median = round(float(np.median([info.seconds for info in corpus.infos])), 2)
    name, need = max(needs, key=lambda item: item[1])
    if need > 600 * rate:
        raise UserError(f"members.{name} needs segments of {need / rate:,.0f} s; the limit is 600. Shorten its clips.")
    return AudioFormat(rate, max(round(min(median, MAX_DEFAULT_SECONDS) * rate), need))


def network_fits(config: Config, corpus: Corpus) -> float:
    """How many networks the whole plan trains, leaving out inner fits: editing a fusion must change no member."""
    networks = [variant.member for variant in config.variants.values() if isinstance(variant.member.model, Network)]
    return math.inf if any(member.tune for member in networks) else len(networks) * len(corpus.folds)


def fit_cost(member: Member, seconds: float, audio: AudioFormat) -> float:
    """Rough seconds on one core, for the order of tasks and the time remaining."""
    features, model = member.features, member.model
    if not isinstance(model, Network):
        return 0.5 + seconds / 4000
    hop = features.framing(audio.sample_rate)[1] if isinstance(features, Windowed) else audio.sample_rate / 100
    per_second = {"frames": 2 * audio.sample_rate / hop, "episodes": 1 / features.episode_hop_seconds}
    dims = compare.DIMS if features.kind == "compare" else 64 if features.view == "frames" else 1100
    units = model.units[0] if isinstance(model, Recurrent) else 64
    return 4 + model.epochs * seconds * per_second.get(features.view, 0.1) * (dims + units) * units * 2.5e-10
