"""The architectures. Each maps clips, [batch, steps, dims], to the vector that the output layer classifies."""

import math
from collections.abc import Callable
from typing import Any

import keras
from keras import KerasTensor, layers

from tfasc import plugins
from tfasc.config import models as settings
from tfasc.models.recurrent import GruLayer, LstmLayer

RECURRENT = (layers.LSTM, layers.GRU, layers.SimpleRNN, layers.Bidirectional)
AT_EACH_PLACE = (
    *(layers.Dense, layers.Conv1D, layers.Conv2D),
    *(layers.DepthwiseConv1D, layers.DepthwiseConv2D, layers.SeparableConv1D, layers.SeparableConv2D),
)


def _l2(spec: settings.Recurrent) -> keras.Regularizer | None:
    return keras.regularizers.L2(spec.l2) if spec.l2 else None


def _recurrent(x: KerasTensor, spec: settings.Recurrent, layer: Any, dropout: float, **options: Any) -> KerasTensor:
    widths = spec.units * spec.layers
    for depth, units in enumerate(widths, 1):
        sequences = depth < len(widths) or spec.pooling == "mean"
        x = layer(
            units, return_sequences=sequences, kernel_regularizer=_l2(spec), recurrent_regularizer=_l2(spec), **options
        )(x)
        x = layers.Dropout(dropout)(x) if dropout else x
    return layers.GlobalAveragePooling1D()(x) if spec.pooling == "mean" else x


def _lstm(x: KerasTensor, spec: settings.Lstm) -> KerasTensor:
    x = _recurrent(x, spec, LstmLayer, dropout=0)
    for units in spec.dense:
        x = layers.Dropout(spec.dropout)(layers.Dense(units, "relu", kernel_regularizer=_l2(spec))(x))
    return x


def _gru(x: KerasTensor, spec: settings.Gru) -> KerasTensor:
    return _recurrent(x, spec, GruLayer, spec.dropout, reset_after=spec.reset_after)


def _cnn(x: KerasTensor, spec: settings.Cnn) -> KerasTensor:
    """A few strided convolutions, so a small receptive field. Time is pooled away, and frequency is kept."""
    x = keras.ops.expand_dims(x, -1)
    for depth, filters in enumerate(spec.filters):
        x = layers.Conv2D(filters, 3 if depth else 5, strides=2, padding="same", use_bias=False)(x)
        x = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))
    pooled = layers.Concatenate()([keras.ops.mean(x, axis=1), keras.ops.max(x, axis=1)])
    return layers.Dropout(spec.dropout)(layers.Flatten()(pooled))


def _plugin(x: KerasTensor, spec: settings.Network) -> KerasTensor:
    return plugins.function("model", spec.kind)(x, **spec.model_extra or {})


ARCHITECTURES: dict[str, Callable[[KerasTensor, Any], KerasTensor]] = {"lstm": _lstm, "gru": _gru, "cnn": _cnn}


def build(spec: settings.Network, steps: int | None, dims: int, classes: int, mixed: bool = False) -> keras.Model:
    """A model from clips to logits."""
    keras.config.set_dtype_policy("mixed_bfloat16" if mixed else "float32")
    clips = keras.Input([steps, dims])
    hidden = ARCHITECTURES.get(spec.kind, _plugin)(clips, spec)
    regularizer = _l2(spec) if isinstance(spec, settings.Recurrent) else None
    return keras.Model(clips, layers.Dense(classes, dtype="float32", kernel_regularizer=regularizer)(hidden))


def _uses(layer: keras.Layer) -> int | None:
    """How often a clip meets the layer's kernels. None if its kind, or a shape that varies, does not tell."""
    if isinstance(layer, RECURRENT):
        sequences, *_ = keras.tree.flatten(layer.input)
        return sequences.shape[1]
    if not isinstance(layer, AT_EACH_PLACE):
        return None
    places = layer.output.shape[1:-1]
    return None if None in places else math.prod(places)


def macs(model: keras.Model) -> int | None:
    """The multiply-accumulates of its kernels for one clip, whose steps it must know."""
    total = 0
    for layer in model.layers:
        weights = [weight for weight in layer.weights if len(weight.shape) > 1 and weight.name != "bias"]
        if not weights:
            continue
        uses = _uses(layer)
        if uses is None:
            return None
        total += uses * sum(math.prod(weight.shape) for weight in weights)
    return total
