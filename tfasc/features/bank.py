"""Several features of segments, computed together. Training and the deployed model both use this."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import tensorflow as tf

from tfasc.config.features import AudioFormat, Features
from tfasc.errors import UserError
from tfasc.features import extractors, views
from tfasc.features.correction import Taps, corrector
from tfasc.features.framing import by_segments
from tfasc.features.level import levelled
from tfasc.files import fingerprint

MAX_BANKS = 32


class Bank:
    def __init__(
        self, wanted: Sequence[Features], audio_format: AudioFormat, xla: bool, correction: Taps | None = None
    ) -> None:
        self.correct = corrector(correction)
        self.wanted = list(wanted)
        self.audio_format = audio_format
        distinct: list[Any] = list(dict.fromkeys(wanted))
        self.inside = [settings for settings in distinct if extractors.of(settings).in_graph]
        self.outside = [settings for settings in distinct if not extractors.of(settings).in_graph]
        self._inside_groups = extractors.build(self.inside, audio_format.sample_rate, xla)
        self._outside = extractors.outside_the_graph(self.outside, audio_format)

    @property
    def modules(self) -> list[tf.Module]:
        """What holds the features' weights."""
        return [group.built for group in self._inside_groups if isinstance(group.built, tf.Module)]

    def _inside(self, segments: tf.Tensor) -> list[tf.Tensor]:
        segments = self.correct(segments)
        if self.audio_format.levelled:
            segments = levelled(segments, tf.reduce_mean)
        frames = extractors.compute(self._inside_groups, segments)
        samples, rate = self.audio_format.segment_samples, self.audio_format.sample_rate
        return [views.view(frames[settings], samples, rate, settings) for settings in self.inside]

    def in_graph(self, segments: tf.Tensor) -> list[tf.Tensor]:
        """[batch, samples] -> [batch, steps, dims] for each of `inside`."""
        return by_segments(self._inside, segments, outputs=len(self.inside)) if self.inside else []

    def out_of_graph(self, segments: np.ndarray) -> dict[Features, np.ndarray]:
        return self._outside(segments)

    def in_order(self, inside: Sequence[Any], outside: Mapping[Features, Any]) -> list[Any]:
        """The results of those two, in the order of `wanted`."""
        by_settings = {**dict(zip(self.inside, inside)), **outside}
        return [by_settings[settings] for settings in self.wanted]


def _check(settings: Features, values: np.ndarray) -> None:
    if values.ndim != 3 or not values.size or not np.isfinite(values).all():
        raise UserError(f"The {settings.kind} features must be finite and [steps, dims], and are {values.shape[1:]}.")


@lru_cache(MAX_BANKS)
def _traced(wanted: tuple[Features, ...], audio_format: AudioFormat, identity: str) -> tuple[Bank, Callable]:
    """`identity` keeps an edited plugin from being served its earlier graph."""
    bank = Bank(wanted, audio_format, xla=True)
    segments = tf.TensorSpec([None, audio_format.segment_samples])
    return bank, tf.function(bank.in_graph, autograph=False).get_concrete_function(segments)


def on_arrays(wanted: Sequence[Features], audio_format: AudioFormat) -> Callable[[np.ndarray], list[np.ndarray]]:
    """A function from [batch, samples] to each of the wanted features, [batch, steps, dims]."""
    in_one_order = tuple(sorted(set(wanted), key=repr))  # So that one graph serves these features in any order.
    identity = fingerprint([extractors.identity(settings) for settings in in_one_order])
    bank, graph = _traced(in_one_order, audio_format, identity)

    def compute(segments: np.ndarray) -> list[np.ndarray]:
        inside = [values.numpy() for values in graph(tf.constant(segments))]
        by_settings = dict(zip(bank.wanted, bank.in_order(inside, bank.out_of_graph(segments))))
        for settings, values in by_settings.items():
            _check(settings, values)
        return [by_settings[settings] for settings in wanted]

    return compute
