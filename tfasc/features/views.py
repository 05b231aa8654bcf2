"""Any features in any view, as a graph. Frames are computed once and serve every view of them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tfasc import plugins
from tfasc.config.features import Framed, Logmel, Windowed
from tfasc.features import functionals, mel, wavelets
from tfasc.files import fingerprint

# Each has frames(waveform, rate, settings, xla) and names(settings).
KINDS: dict[str, Any] = {"logmel": mel, "wpte": wavelets, "wef": wavelets}
FRAMES_AT_ONCE = 1 << 14


def frames(waveform: tf.Tensor, rate: int, settings: Framed, xla: bool) -> tf.Tensor:
    """[samples] -> [frames, descriptors]"""
    if settings.kind in KINDS:
        return KINDS[settings.kind].frames(waveform, rate, settings, xla)
    return tf.cast(plugins.function("feature", settings.kind)(waveform, rate, **settings.model_extra or {}), tf.float32)


def view(values: tf.Tensor, samples: int, rate: int, settings: Framed) -> tf.Tensor:
    """The frames of a waveform of `samples` samples -> [steps, dims]."""
    if settings.view == "frames":
        return values
    if settings.view == "summary":
        return functionals.summarise(values[None], settings.functionals)
    total = values.shape[0]
    length, hop = settings.framing(rate) if isinstance(settings, Windowed) else (samples / total,) * 2
    size = min(max(int((round(settings.episode_seconds * rate) - length) // hop) + 1, 1), total)
    # Rounded down, so that rounding never costs the last episode.
    stride = max(int(round(settings.episode_hop_seconds * rate) // hop), 1)
    rows = tf.range(0, total - size + 1, stride)[:, None] + tf.range(size)
    at_once = max(FRAMES_AT_ONCE // size, 1)
    parts = [
        functionals.summarise(tf.gather(values, rows[start : start + at_once]), settings.functionals)
        for start in range(0, rows.shape[0], at_once)
    ]
    return tf.concat(parts, axis=0)


def graph(wanted: Sequence[Framed], rate: int, xla: bool) -> Callable[[tf.Tensor], list[tf.Tensor]]:
    """A function from a waveform of static length to each of the wanted features."""

    def compute(waveform: tf.Tensor) -> list[tf.Tensor]:
        front_ends = {fingerprint(settings.front_end()): settings for settings in wanted}
        shared, by_framing = {}, defaultdict[tuple[int, int], dict[str, Logmel]](dict)
        for key, settings in front_ends.items():
            if isinstance(settings, Logmel):
                by_framing[settings.framing(rate)][key] = settings
            else:
                shared[key] = frames(waveform, rate, settings, xla)
        for group in by_framing.values():
            shared.update(zip(group, mel.together(waveform, rate, list(group.values()), xla)))
        return [view(shared[fingerprint(s.front_end())], waveform.shape[0], rate, s) for s in wanted]

    return compute


def names(settings: Framed, descriptors: int) -> list[str]:
    own = (
        KINDS[settings.kind].names(settings)
        if settings.kind in KINDS
        else [f"{settings.kind}{i}" for i in range(descriptors)]
    )
    return own if settings.view == "frames" else functionals.names(own, settings.functionals)
