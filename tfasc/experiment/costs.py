"""Rough seconds on one core, for the order of tasks and the time remaining."""

from collections.abc import Iterable

from tfasc.config.features import Features, Windowed
from tfasc.config.member import Member
from tfasc.config.models import Network, Recurrent
from tfasc.features import extractors

FUSION, SCORING, MODEL, REPORT, SPECTRA = 0.1, 0.1, 4.0, 5.0, 2.0


def shard(missing: Iterable[Features], audio_seconds: float) -> float:
    return 0.01 + audio_seconds * sum(extractors.of(features).cost for features in missing)


def _steps_per_second(features: Features, rate: int) -> float:
    if features.view == "summary":
        return 0.1
    if features.view == "episodes":
        return 1 / features.episode_hop_seconds
    hop = features.framing(rate)[1] if isinstance(features, Windowed) else rate / 100
    return 2 * rate / hop  # Clips overlap by half.


def fit(member: Member, audio_seconds: float, rate: int) -> float:
    features, model = member.features, member.model
    if not isinstance(model, Network):
        return 0.5 + audio_seconds / 4000
    steps = model.epochs * audio_seconds * _steps_per_second(features, rate)
    dims = 64 if features.view == "frames" else extractors.of(features).typical_dims
    units = model.units[0] if isinstance(model, Recurrent) else 64
    return 4 + steps * (dims + units) * units * 2.5e-10
