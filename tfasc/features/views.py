"""From a waveform's frames to a view of them: the frames themselves, episodes, or one summary."""

import tensorflow as tf

from tfasc.config.features import Framed, Windowed
from tfasc.features import functionals
from tfasc.features.framing import size_of

FRAMES_AT_ONCE = 1 << 14


def episode_framing(settings: Framed, rate: int, frame_samples: float, hop_samples: float) -> tuple[int, int]:
    """The frames in an episode, and those from one episode's start to the next's."""
    size = int((round(settings.episode_seconds * rate) - frame_samples) // hop_samples) + 1
    # Rounded down, so that rounding never costs the last episode.
    stride = int(round(settings.episode_hop_seconds * rate) // hop_samples)
    return max(size, 1), max(stride, 1)


def episodes(frames: tf.Tensor, size: int, stride: int, settings: Framed) -> tf.Tensor:
    """[batch, frames, descriptors] -> [batch, episodes, dims]"""
    _, total, width = frames.shape
    size = min(size, total)
    rows = tf.range(0, total - size + 1, stride)[:, None] + tf.range(size)
    at_once = max(FRAMES_AT_ONCE // size, 1)
    parts = []
    for start in range(0, rows.shape[0], at_once):
        taken = rows[start : start + at_once]
        runs = tf.reshape(tf.gather(frames, taken, axis=1), [-1, size, width])
        values = functionals.summarise(runs, settings.functionals)
        parts.append(tf.reshape(values, [size_of(frames, 0), taken.shape[0], values.shape[1]]))
    return tf.concat(parts, axis=1)


def view(frames: tf.Tensor, samples: int, rate: int, settings: Framed) -> tf.Tensor:
    """The frames of waveforms of `samples` samples -> [batch, steps, dims]."""
    if settings.view == "frames":
        return frames
    if settings.view == "summary":
        return functionals.summarise(frames, settings.functionals)[:, None]
    even_share = samples / frames.shape[1]
    frame, hop = settings.framing(rate) if isinstance(settings, Windowed) else (even_share, even_share)
    return episodes(frames, *episode_framing(settings, rate, frame, hop), settings)
