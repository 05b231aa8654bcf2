"""Frames from a user's own function."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from tfasc import plugins
from tfasc.config.features import PluginFeatures
from tfasc.features.framing import each


def build(wanted: Sequence[PluginFeatures], rate: int) -> Callable[[tf.Tensor], list[tf.Tensor]]:
    """The settings differ only in their view."""
    function = plugins.function("feature", wanted[0].kind)
    options = wanted[0].model_extra or {}

    def describe(waveform: tf.Tensor) -> list[tf.Tensor]:
        return [tf.cast(function(waveform, rate, **options), tf.float32)]

    return lambda waveforms: each(describe, waveforms, outputs=1) * len(wanted)


def names(settings: PluginFeatures) -> None:
    return None
