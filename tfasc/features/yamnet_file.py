"""YAMNet's numbers, read from its makers' LiteRT file and turned from integers back into floats."""

import struct
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfasc.config.features import YAMNET_CONVOLUTIONS
from tfasc.errors import UserError

OPERATORS = schema.BuiltinOperator
TYPES = {schema.TensorType.FLOAT32: "<f4", schema.TensorType.INT32: "<i4", schema.TensorType.INT8: "i1"}


class Convolution(NamedTuple):
    kernel: np.ndarray  # [height, width, inputs, outputs]; a depthwise one has one output for each input.
    bias: np.ndarray
    stride: int
    depthwise: bool


class Weights(NamedTuple):
    window: np.ndarray  # [400]
    mel_filters: np.ndarray  # [257, 64]
    mel_floor: np.ndarray  # [64]
    convolutions: list[Convolution]


def _constant(model: Any, index: int) -> np.ndarray:
    tensor = model.subgraphs[0].tensors[index]
    values = np.frombuffer(model.buffers[tensor.buffer].data, TYPES[tensor.type]).reshape(tensor.shape)
    if tensor.type == schema.TensorType.FLOAT32:
        return values
    along_channels = [1] * values.ndim
    along_channels[tensor.quantization.quantizedDimension] = -1
    return (values * tensor.quantization.scale.reshape(along_channels)).astype(np.float32)


def _weights(model: Any) -> Weights:
    first: dict[int, Any] = {}  # The first operator of each kind.
    convolutions = []
    for operator in model.subgraphs[0].operators:
        code = model.operatorCodes[operator.opcodeIndex]
        kind = max(code.builtinCode, code.deprecatedBuiltinCode)
        first.setdefault(kind, operator)
        if kind in (OPERATORS.CONV_2D, OPERATORS.DEPTHWISE_CONV_2D):
            kernel = _constant(model, operator.inputs[1]).transpose(1, 2, 3, 0)
            bias = _constant(model, operator.inputs[2])
            depthwise = kind == OPERATORS.DEPTHWISE_CONV_2D
            convolutions.append(Convolution(kernel, bias, int(operator.builtinOptions.strideH), depthwise))
    if len(convolutions) != YAMNET_CONVOLUTIONS:
        raise ValueError("another network")
    mel = first[OPERATORS.FULLY_CONNECTED]
    return Weights(
        window=_constant(model, first[OPERATORS.MUL].inputs[1]),
        mel_filters=_constant(model, mel.inputs[1]).T,
        mel_floor=_constant(model, mel.inputs[2]),
        convolutions=convolutions,
    )


def read(path: Path) -> Weights:
    content = path.read_bytes()
    try:
        return _weights(schema.ModelT.InitFromPackedBuf(content, 0))
    except (struct.error, LookupError, TypeError, ValueError, AttributeError):
        raise UserError(f"{path} is damaged, or is not YAMNet. Delete it, and run: tfasc download yamnet") from None
