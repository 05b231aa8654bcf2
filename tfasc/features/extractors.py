"""The table of features. Reading it imports no TensorFlow: a row's code is imported when it is first built."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from tfasc import plugins
from tfasc.config.features import YAMNET_RATE, AudioFormat, Features
from tfasc.features import compare, weights
from tfasc.features.level import levelled
from tfasc.files import fingerprint, library_version

# [batch, samples] -> [batch, steps, dims], for each of the settings that it was built for. If it holds weights, it is
# a tf.Module.
Built = Callable[[Any], list[Any]]


class Code(Protocol):
    """What the module of a kind of features provides."""

    def build(self, wanted: Sequence[Any], rate: int) -> Built: ...

    def names(self, settings: Any) -> list[str] | None:
        """Of the dimensions that `build` gives, or None to number them."""


class Extractor(NamedTuple):
    code: Callable[[], Code]
    # In place of its `build`, where XLA may be used. An export may not use it.
    build_with_xla: Callable[[Sequence[Any], int], Built] | None = None
    # In the graph, `build` takes tensors and gives frames, which our functionals summarise. Outside it, `build` takes
    # arrays and gives finished views, and a deployed model has them as inputs.
    in_graph: bool = True
    own_rate: Callable[[Any], int | None] = lambda settings: None  # If it has one, the graph resamples to it.
    # Settings for which this gives one value are built together, and share their work.
    shared_work: Callable[[Any, int], Hashable] = lambda settings, rate: fingerprint(settings.front_end())
    # What decides the values besides the settings: weights, a plugin's code, or a library's version.
    digest: Callable[[Any], str | None] = lambda settings: None
    require: Callable[[Any], object] = lambda settings: None  # Raises a UserError if something must be installed.
    licence: str | None = None  # What the user of a model must be told.
    on_gpu: bool = False  # Whether it gains from one.
    cost: float = 0.001  # The share of a core that keeps up with audio in real time.
    typical_dims: int = 1100  # Of an episode, for estimates of time.


def _mel() -> Code:
    from tfasc.features import mel

    return mel


def _wavelets() -> Code:
    from tfasc.features import wavelets

    return wavelets


def _compiled_wavelets(wanted: Sequence[Any], rate: int) -> Built:
    from tfasc.features import wavelets

    return wavelets.build(wanted, rate, xla=True)


def _yamnet() -> Code:
    from tfasc.features import yamnet

    return yamnet


def _savedmodel() -> Code:
    from tfasc.features import savedmodel

    return savedmodel


def _plugin() -> Code:
    from tfasc.features import plugin

    return plugin


_WPTE = Extractor(_wavelets, build_with_xla=_compiled_wavelets, digest=lambda settings: library_version("pywavelets"))
EXTRACTORS = {
    "logmel": Extractor(_mel, shared_work=lambda settings, rate: (settings.framing(rate), settings.decimation(rate))),
    "wpte": _WPTE,
    "wef": _WPTE._replace(cost=0.002),
    "compare": Extractor(
        lambda: compare,
        in_graph=False,
        shared_work=lambda settings, rate: None,
        digest=lambda settings: library_version("opensmile"),
        require=lambda settings: compare.require(),
        licence=compare.LICENCE,
        cost=0.03,
        typical_dims=compare.DIMS,
    ),
    "yamnet": Extractor(
        _yamnet,
        own_rate=lambda settings: YAMNET_RATE,
        shared_work=lambda settings, rate: (settings.hop_seconds, settings.level, settings.one_pass),
        digest=lambda settings: weights.digest(weights.yamnet()),
        require=lambda settings: weights.yamnet(),
        licence=weights.YAMNET_CREDIT,
        on_gpu=True,
        cost=0.003,
    ),
    "savedmodel": Extractor(
        _savedmodel,
        own_rate=lambda settings: settings.sample_rate,
        shared_work=lambda settings, rate: (settings.path, settings.sample_rate, settings.signature, settings.level),
        digest=lambda settings: weights.digest(weights.saved_model(settings.path)),
        require=lambda settings: weights.saved_model(settings.path),
        licence="It holds the SavedModel that its features come from, whose own licence applies.",
        on_gpu=True,
        cost=0.01,
    ),
}
PLUGIN = Extractor(_plugin, digest=lambda settings: plugins.digest("feature", settings.kind))


def of(settings: Features) -> Extractor:
    return EXTRACTORS.get(settings.kind, PLUGIN)


def identity(settings: Features) -> dict[str, Any]:
    """All that decides these features of a given waveform."""
    return {"features": settings.as_dict(), "digest": of(settings).digest(settings)}


def licences(wanted: Iterable[Features]) -> list[str]:
    texts = [of(settings).licence for settings in wanted]
    return list(dict.fromkeys(text for text in texts if text))


class Group:
    """Features that are computed in one call."""

    def __init__(self, settings: list[Features], rate: int, xla: bool) -> None:
        extractor = of(settings[0])
        own_rate = extractor.own_rate(settings[0]) or rate
        self.settings = settings
        build = extractor.build_with_xla if xla and extractor.build_with_xla else extractor.code().build
        self.built = build(settings, own_rate)
        self.resample: Callable[[Any], Any] = lambda waveforms: waveforms
        if own_rate != rate:
            from tfasc.features.resampling import resampler

            self.resample = resampler(rate, own_rate)

    def compute(self, waveforms: Any) -> list[Any]:
        return self.built(self.resample(waveforms))


def build(wanted: Iterable[Features], rate: int, xla: bool) -> list[Group]:
    sharing = defaultdict(list)
    for settings in dict.fromkeys(wanted):
        sharing[settings.kind, of(settings).shared_work(settings, rate)].append(settings)
    return [Group(group, rate, xla) for group in sharing.values()]


def compute(groups: Iterable[Group], waveforms: Any) -> dict[Features, Any]:
    return {settings: values for group in groups for settings, values in zip(group.settings, group.compute(waveforms))}


def outside_the_graph(
    wanted: Iterable[Features], audio_format: AudioFormat
) -> Callable[[np.ndarray], dict[Features, np.ndarray]]:
    """A function of [batch, samples], for training and for the client of a deployed model."""
    groups = build(wanted, audio_format.sample_rate, xla=False)

    def of_segments(segments: np.ndarray) -> dict[Features, np.ndarray]:
        return compute(groups, levelled(segments, np.mean) if groups and audio_format.levelled else segments)

    return of_segments
