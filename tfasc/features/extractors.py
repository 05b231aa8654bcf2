"""The table of features. Reading it imports no TensorFlow: a row's code is imported when it is first built."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from tfasc import plugins
from tfasc.config.features import Features
from tfasc.features import compare
from tfasc.files import fingerprint, library_version

# [batch, samples] -> [batch, steps, dims], for each of the settings that it was built for. If it holds weights, it is
# a tf.Module.
Built = Callable[[Any], list[Any]]


class Code(Protocol):
    """What the module of a kind of features provides."""

    def build(self, wanted: Sequence[Any], rate: int, xla: bool) -> Built: ...

    def names(self, settings: Any) -> list[str] | None:
        """Of the dimensions that `build` gives, or None to number them."""


class Extractor(NamedTuple):
    code: Callable[[], Code]
    # In the graph, `build` takes tensors and gives frames, which our functionals summarise. Outside it, `build` takes
    # arrays and gives finished views, and a deployed model has them as inputs.
    in_graph: bool = True
    # Settings for which this gives one value are built together, and share their work.
    shared_work: Callable[[Any, int], Hashable] = lambda settings, rate: fingerprint(settings.front_end())
    # What decides the values besides the settings: weights, a plugin's code, or a library's version.
    digest: Callable[[Any], str | None] = lambda settings: None
    require: Callable[[Any], None] = lambda settings: None  # Raises a UserError if something must be installed.
    licence: str | None = None  # What the user of a model must be told.
    cost: float = 0.001  # The share of a core that keeps up with audio in real time.
    typical_dims: int = 1100  # Of an episode, for estimates of time.


def _mel() -> Code:
    from tfasc.features import mel

    return mel


def _wavelets() -> Code:
    from tfasc.features import wavelets

    return wavelets


def _plugin() -> Code:
    from tfasc.features import plugin

    return plugin


_WPTE = Extractor(_wavelets, digest=lambda settings: library_version("pywavelets"))
EXTRACTORS = {
    "logmel": Extractor(_mel, shared_work=lambda settings, rate: settings.framing(rate)),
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


class Group(NamedTuple):
    """Features that are computed in one call."""

    settings: list[Features]
    compute: Built


def build(wanted: Iterable[Features], rate: int, xla: bool) -> list[Group]:
    sharing = defaultdict(list)
    for settings in dict.fromkeys(wanted):
        sharing[settings.kind, of(settings).shared_work(settings, rate)].append(settings)
    return [Group(group, of(group[0]).code().build(group, rate, xla)) for group in sharing.values()]


def compute(groups: Iterable[Group], waveforms: Any) -> dict[Features, Any]:
    return {settings: values for group in groups for settings, values in zip(group.settings, group.compute(waveforms))}
