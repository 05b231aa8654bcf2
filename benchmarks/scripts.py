"""The peers' features: competent, direct use of librosa, PyWavelets, openSMILE and Keras."""

from functools import cache
from typing import Any

import numpy as np
import pywt
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import entr

RATE = 44_100


def logmel(samples: np.ndarray, rate: int) -> np.ndarray:
    import librosa

    spectrum = librosa.stft(samples, n_fft=1024, hop_length=220, center=False)
    return np.log(_mel_filters(rate) @ (spectrum.real**2 + spectrum.imag**2) + 1e-10).T


@cache
def _mel_filters(rate: int) -> np.ndarray:
    import librosa

    return librosa.filters.mel(sr=rate, n_fft=1024, n_mels=64, htk=True, norm=None)


def wavelet_frames(samples: np.ndarray, kind: str) -> np.ndarray:
    """One call for each level, over all frames and nodes, in float32."""
    level = sliding_window_view(samples, 1764)[::882, None]
    levels = [level]
    for _ in range(7):
        level = np.stack(pywt.dwt(level, "db7" if kind == "wef" else "rbio3.3"), axis=2)
        levels.append(level := level.reshape(len(level), -1, level.shape[-1]))
    columns = [0.5 * np.log(np.einsum("fnk,fnk->fn", w, w) / w.shape[2] + 1e-16) for w in levels]
    if kind == "wef":
        bands = [levels[-1][:, 0] ** 2, *(w[:, 1] ** 2 for w in levels[:0:-1])]
        scale = 100 / (sum(band.sum(axis=1, keepdims=True) for band in bands) + 1e-16)
        for e in (band * scale for band in bands):
            columns.append(np.stack([e.mean(1), e.var(1, ddof=1), np.abs(np.diff(e)).sum(1), entr(e).sum(1)], axis=1))
    return np.concatenate(columns, axis=1)


def wavelet_views(samples: np.ndarray, kind: str) -> tuple[np.ndarray, np.ndarray]:
    frames = wavelet_frames(samples, kind)

    def functionals(runs: np.ndarray) -> np.ndarray:
        bias = runs @ np.linalg.pinv(np.vander(np.arange(runs.shape[2]), 2))[1].astype("f")
        return np.concatenate([runs.max(2), runs.mean(2), runs.min(2), bias], axis=1)

    return functionals(frames.T[None]), functionals(sliding_window_view(frames, 49, axis=0)[::25])


@cache
def _smile() -> Any:
    import opensmile

    return opensmile.Smile(opensmile.FeatureSet.ComParE_2016)


def compare_summary(samples: np.ndarray) -> np.ndarray:
    return _smile()(samples, RATE).reshape(1, -1)


def compare_episodes(samples: np.ndarray) -> np.ndarray:
    return np.concatenate([compare_summary(second) for second in sliding_window_view(samples, RATE)[:: RATE // 2]])


def keras_yamnet() -> Any:
    """A traced function from a waveform at 16 kHz to embeddings, in patches that overlap by half as published."""
    import keras
    import tensorflow as tf

    from tfasc.features import weights, yamnet_file

    stored = yamnet_file.read(weights.yamnet())
    network = keras.Sequential([keras.Input([96, 64, 1])])
    for kernel, bias, stride, depthwise in stored.convolutions:
        options = {"kernel_size": kernel.shape[:2], "strides": stride, "padding": "same", "activation": "relu6"}
        network.add(keras.layers.DepthwiseConv2D(**options) if depthwise else keras.layers.Conv2D(len(bias), **options))
        network.layers[-1].set_weights([kernel, bias])
    network.add(keras.layers.GlobalAveragePooling2D())

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def embed(waveform: Any) -> Any:
        magnitudes = tf.abs(tf.signal.stft(waveform, 400, 160, 512))
        log_mel = tf.math.log(magnitudes @ stored.mel_filters + stored.mel_floor)
        return network(tf.signal.frame(log_mel, 96, 48, axis=0)[..., None])

    return embed
