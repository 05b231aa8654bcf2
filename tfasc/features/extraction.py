"""Running the features on arrays: segments for the store, or whole recordings for a user."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from tfasc import plugins
from tfasc.config.features import AudioFormat, Features, Framed
from tfasc.errors import UserError
from tfasc.features import compare, views
from tfasc.files import fingerprint

_graphs: dict[str, Callable[[np.ndarray], list[tf.Tensor]]] = {}
MAX_GRAPHS = 32


def _traced(key: str, compute: Callable[[tf.Tensor], list[tf.Tensor]], samples: int | None) -> Callable:
    if key not in _graphs:
        if len(_graphs) >= MAX_GRAPHS:
            del _graphs[next(iter(_graphs))]
        _graphs[key] = tf.function(compute, autograph=False).get_concrete_function(tf.TensorSpec([samples]))
    return _graphs[key]


def segment_features(wanted: Sequence[Features], audio: AudioFormat) -> Callable[[np.ndarray], list[np.ndarray]]:
    """A function from one segment to each of the wanted features, in their order."""
    inside = [settings for settings in wanted if isinstance(settings, Framed)]
    outside = [settings for settings in wanted if not isinstance(settings, Framed)]
    key = fingerprint([(s.plain(), plugins.digest("feature", s.kind)) for s in inside], audio)
    graph = _traced(key, views.graph(inside, audio.sample_rate, xla=True), audio.segment_samples)

    def compute(segment: np.ndarray) -> list[np.ndarray]:
        ours = iter(graph(tf.constant(segment)) if inside else [])
        theirs = iter(compare.extract(segment, audio.sample_rate, outside) if outside else [])
        values = [next(ours).numpy() if isinstance(s, Framed) else next(theirs) for s in wanted]
        for settings, value in zip(wanted, values):
            if value.ndim != 2 or not value.size or not np.isfinite(value).all():
                raise UserError(
                    f"The {settings.kind} features must be finite and [steps, dims], and are {value.shape}."
                )
        return values

    return compute


def _frames(waveform: np.ndarray, rate: int, settings: Framed, xla: bool) -> tf.Tensor:
    key = fingerprint(settings.front_end(), plugins.digest("feature", settings.kind), rate, xla)
    graph = _traced(key, lambda samples: [views.frames(samples, rate, settings, xla)], None)
    return graph(tf.constant(waveform))[0]


def whole(waveform: np.ndarray, rate: int, settings: Features, xla: bool) -> np.ndarray:
    """[steps, dims] over a whole waveform. One too short for a single step is repeated."""
    if len(waveform) < (least := settings.samples_for(1, rate)):
        waveform = np.resize(waveform, least)
    if not isinstance(settings, Framed):
        return compare.extract(waveform, rate, [settings])[0]
    return views.view(_frames(waveform, rate, settings, xla), len(waveform), rate, settings).numpy()


def names(settings: Features, rate: int) -> list[str]:
    if not isinstance(settings, Framed):
        return compare.names(settings)
    silence = np.zeros(rate, np.float32)
    descriptors = 0 if settings.kind in views.KINDS else _frames(silence, rate, settings, xla=False).shape[1]
    return views.names(settings, descriptors)
