"""YAMNet's convolutions in 8-bit integers, from the log-mel spectrum to each layer's output.

That takes a third of the time of floats, and a quarter of the bytes. The converter would need sample audio to find
the activations' ranges, and would treat the spectrum and the classifiers alike. Here the ranges are known.
"""

from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfasc.exporting.lite_graph import LiteGraph, set_integers
from tfasc.features import lite

OPERATORS = schema.BuiltinOperator
INT8, INT32 = schema.TensorType.INT8, schema.TensorType.INT32
CHANNEL_AXES = {OPERATORS.CONV_2D: 0, OPERATORS.DEPTHWISE_CONV_2D: 3}  # Of a kernel, for its outputs.
CONVOLUTION_VERSION, QUANTIZE_VERSION, DEQUANTIZE_VERSION = 3, 1, 2  # The first that take int8.
LARGEST_WEIGHT, LARGEST_BIAS = 127, 2**30
LEAST_SCALE = 1e-9  # For a channel whose weights are all 0.


class IntegerScale(NamedTuple):
    step: float
    zero: int  # The integer that stands for 0.


LOG_MEL = IntegerScale(0.04802, 16)  # From -6.9 to 5.3, as in the makers' file.
RELU6 = IntegerScale(6 / 255, -128)


def _round_constants(graph: LiteGraph, convolution: Any, input_step: float) -> None:
    """With a scale for each output channel. The weights came from such integers, so they lose nothing."""
    source, kernel_number, bias_number = convolution.inputs
    axis = CHANNEL_AXES[graph.kind(convolution)]
    kernel = np.moveaxis(graph.floats(kernel_number), axis, -1)
    bias = graph.floats(bias_number)
    for_weights = np.abs(kernel).max(axis=(0, 1, 2)) / LARGEST_WEIGHT
    for_bias = np.abs(bias) / (input_step * LARGEST_BIAS)
    scales = np.maximum(np.maximum(for_weights, for_bias), LEAST_SCALE)

    # New tensors, since features on patches may share the floats.
    weights = graph.add_tensor(kernel_number, "int8", np.moveaxis(np.rint(kernel / scales), -1, axis).astype(np.int8))
    offsets = graph.add_tensor(bias_number, "int32", np.rint(bias / (input_step * scales)).astype(np.int32))
    set_integers(graph.tensors[weights], INT8, scales, axis=axis)
    set_integers(graph.tensors[offsets], INT32, input_step * scales)
    convolution.inputs = [source, weights, offsets]


def _integer_twin(graph: LiteGraph, floats: int, scale: IntegerScale) -> int:
    twin = graph.add_tensor(floats, "int8")
    set_integers(graph.tensors[twin], INT8, scale.step, scale.zero)
    return twin


def in_integers(graph: LiteGraph) -> None:
    """Change the convolutions in `lite.INTEGER_SCOPE`. Whatever else reads their outputs still gets floats."""
    convolutions = [each for each in graph.operators_of(*CHANNEL_AXES) if graph.is_in_scope(each, lite.INTEGER_SCOPE)]
    read_as_floats = {number for other in graph.operators if other not in convolutions for number in other.inputs}
    twins: dict[int, int] = {}
    for convolution in convolutions:
        source, result = convolution.inputs[0], convolution.outputs[0]
        if source not in twins:
            twins[source] = _integer_twin(graph, source, LOG_MEL)
            place = graph.operators.index(convolution)
            graph.insert(place, OPERATORS.QUANTIZE, QUANTIZE_VERSION, [source], twins[source])
        twins[result] = _integer_twin(graph, result, RELU6)
        _round_constants(graph, convolution, graph.tensors[twins[source]].quantization.scale[0])
        convolution.inputs[0] = twins[source]
        convolution.outputs = [twins[result]]
        graph.set_kind(convolution, graph.kind(convolution), CONVOLUTION_VERSION)
        if result in read_as_floats:
            place = graph.operators.index(convolution) + 1
            graph.insert(place, OPERATORS.DEQUANTIZE, DEQUANTIZE_VERSION, [twins[result]], result)
