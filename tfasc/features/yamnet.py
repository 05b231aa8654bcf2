"""YAMNet (Google; trained on AudioSet) as TensorFlow ops. A frame is a patch of 0.975 s, or a step of 0.32 s."""

from collections.abc import Sequence
from functools import lru_cache

import tensorflow as tf

from tfasc.config.features import Yamnet
from tfasc.features import fourier, lite, weights, yamnet_file
from tfasc.features.framing import framewise, part, size_of, window_starts
from tfasc.features.level import levelled

WINDOW, HOP = 400, 160
PATCH_FRAMES, STEP_FRAMES, BANDS = 96, 32, 64
SLACK = 8  # Samples that resampling by a rounded ratio may leave one patch short of.
MEL_BLOCK = 256
PATCHES_AT_ONCE = 16


class _Network(tf.Module):
    def __init__(self, stored: yamnet_file.Weights) -> None:
        super().__init__()
        self.window = stored.window
        self.mel_filters = stored.mel_filters
        self.mel_floor = tf.constant(stored.mel_floor)
        self.kernels = [tf.Variable(layer.kernel, trainable=False) for layer in stored.convolutions]
        self.biases = [tf.Variable(layer.bias, trainable=False) for layer in stored.convolutions]
        self.strides = [layer.stride for layer in stored.convolutions]
        self.depthwise = [layer.depthwise for layer in stored.convolutions]

    def log_mel(self, frames: tf.Tensor) -> tf.Tensor:
        """[frames, 400] -> [frames, 64]"""
        return tf.math.log(fourier.bands(frames, self.window, self.mel_filters) + self.mel_floor)

    def pooled(self, log_mel: tf.Tensor, layers: list[int], step_frames: int) -> tf.Tensor:
        """[batch, frames, 64] -> [batch, steps, channels]: these layers' means over frequency and over each step."""
        x = tf.expand_dims(log_mel, 3)
        rows_per_step = step_frames
        means = []
        for layer in range(max(layers) + 1):
            strides = [1, self.strides[layer], self.strides[layer], 1]
            convolve = tf.nn.depthwise_conv2d if self.depthwise[layer] else tf.nn.conv2d
            x = tf.nn.relu6(tf.nn.bias_add(convolve(x, self.kernels[layer], strides, "SAME"), self.biases[layer]))
            rows_per_step //= self.strides[layer]
            if layer in layers:
                by_step = tf.reshape(x, [-1, rows_per_step, *x.shape[2:]])
                means.append(tf.reduce_mean(by_step, axis=[1, 2]))
        joined = tf.concat(means, axis=1)
        return tf.reshape(joined, [size_of(log_mel, 0), size_of(log_mel, 1) // step_frames, joined.shape[1]])

    def width(self, layer: int) -> int:
        return self.biases[layer].shape[0]


@lru_cache(1)
def _network(digest: str) -> _Network:
    """One for all who use it, so that a deployed model holds the weights once."""
    return _Network(yamnet_file.read(weights.yamnet()))


class _YamnetFrames(tf.Module):
    """The settings differ only in their layers and views, so one pass through the network serves them all."""

    def __init__(self, wanted: Sequence[Yamnet]) -> None:
        super().__init__()
        self.network = _network(weights.digest(weights.yamnet()))
        self.layers_wanted = [list(settings.layers) for settings in wanted]
        self.layers = sorted({layer for settings in wanted for layer in settings.layers})
        self.roots = [settings.root for settings in wanted]
        self.hop_frames = round(wanted[0].hop_seconds * 100)
        self.levels = wanted[0].level
        self.one_pass = wanted[0].one_pass

    def _log_mel(self, waveforms: tf.Tensor) -> tf.Tensor:
        """[batch, samples] -> [batch, frames, 64]"""
        if self.levels:
            waveforms = levelled(waveforms, tf.reduce_mean)
        waveforms = tf.pad(waveforms, [[0, 0], [0, SLACK]])
        return framewise(self.network.log_mel, waveforms, WINDOW, HOP, MEL_BLOCK)

    def _pooled(self, patches: tf.Tensor) -> tf.Tensor:
        """[patches, 96, 64] -> [patches, channels], a few at a time, so that memory does not grow with the audio."""
        layers = list(self.layers)
        channels = sum(map(self.network.width, layers))
        if lite.is_tracing() or (patches.shape[0] is not None and patches.shape[0] <= PATCHES_AT_ONCE):
            return self.network.pooled(patches, layers, PATCH_FRAMES)[:, 0]
        pooled = tf.map_fn(
            lambda start: self.network.pooled(patches[start : start + PATCHES_AT_ONCE], layers, PATCH_FRAMES)[:, 0],
            tf.range(0, size_of(patches, 0), PATCHES_AT_ONCE),
            fn_output_signature=tf.RaggedTensorSpec([None, channels], ragged_rank=0),
            parallel_iterations=1,
        )
        return tf.reshape(pooled.values, [size_of(patches, 0), channels])

    def _by_patches(self, log_mel: tf.Tensor) -> tf.Tensor:
        starts = window_starts(size_of(log_mel, 1), PATCH_FRAMES, self.hop_frames)
        patches = tf.gather(log_mel, starts[:, None] + tf.range(PATCH_FRAMES), axis=1)
        pooled = self._pooled(tf.reshape(patches, [-1, *patches.shape[2:]]))
        return tf.reshape(pooled, [size_of(patches, 0), size_of(patches, 1), pooled.shape[1]])

    def _in_one_pass(self, log_mel: tf.Tensor) -> tf.Tensor:
        whole_steps = part(log_mel, 1, 0, size_of(log_mel, 1) // STEP_FRAMES * STEP_FRAMES)
        with tf.name_scope(lite.INTEGER_SCOPE):
            return self.network.pooled(whole_steps, list(self.layers), STEP_FRAMES)

    def __call__(self, waveforms: tf.Tensor) -> list[tf.Tensor]:
        log_mel = self._log_mel(waveforms)
        joined = self._in_one_pass(log_mel) if self.one_pass else self._by_patches(log_mel)
        widths = [self.network.width(layer) for layer in self.layers]
        by_layer = dict(zip(self.layers, tf.split(joined, widths, axis=2)))
        features = [tf.concat([by_layer[layer] for layer in layers], axis=2) for layers in self.layers_wanted]
        return [tf.sqrt(values) if root else values for values, root in zip(features, self.roots)]


def build(wanted: Sequence[Yamnet], rate: int) -> _YamnetFrames:
    return _YamnetFrames(wanted)


def names(settings: Yamnet) -> list[str]:
    network = _network(weights.digest(weights.yamnet()))
    return [f"layer{layer}_{channel}" for layer in settings.layers for channel in range(network.width(layer))]
