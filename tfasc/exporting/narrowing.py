"""Storing a LiteRT model's largest matrices in few bits.

The converter can only do that to all matrices at once, and filters and Fourier transforms would not survive it.
"""

from collections import Counter
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfasc.exporting.lite_graph import EMPTY_BUFFER, LiteGraph, set_integers
from tfasc.features import lite

OPERATORS = schema.BuiltinOperator
TYPES = {8: schema.TensorType.INT8, 4: schema.TensorType.INT4}
PRODUCT_VERSIONS = {8: 9, 4: 10}  # The first that take floats and a matrix of that many bits.
WIDENING_VERSION = 3  # The first that takes float16.
NO_BIAS = -1
TINY = 1e-20
CLIPPING_SHARES = np.linspace(0.3, 1, 8, dtype=np.float32)  # Of a row's largest value.


def _rounded(matrix: np.ndarray, scales: np.ndarray, largest: int) -> np.ndarray:
    return np.clip(np.rint(matrix / scales[:, None]), -largest, largest)


def quantised(matrix: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """Integers, and the scale of each row that loses least. With few bits, it pays to clip the largest values."""
    largest = 2 ** (bits - 1) - 1
    unclipped = np.maximum(np.abs(matrix).max(axis=1), TINY) / largest
    candidates = CLIPPING_SHARES[:, None] * unclipped
    errors = [np.square(_rounded(matrix, each, largest) * each[:, None] - matrix).sum(axis=1) for each in candidates]
    scales = unclipped * CLIPPING_SHARES[np.argmin(errors, axis=0)]
    integers = _rounded(matrix, scales, largest)
    # Clipping shortens a row, which would lengthen every distance. So each keeps its product with its exact self.
    scales = np.square(matrix).sum(axis=1) / np.maximum((integers * matrix).sum(axis=1), TINY)
    return integers.astype(np.int8), np.maximum(scales, TINY)


def _packed(integers: np.ndarray, bits: int) -> np.ndarray:
    flat = integers.ravel().view(np.uint8)
    if bits == 8:
        return flat
    return (flat[0::2] & 0x0F) | (flat[1::2] << 4)


def _scale_outputs(graph: LiteGraph, product: Any, scales: np.ndarray) -> None:
    """Multiply each of a product's outputs by its own scale, before the bias and the activation that were its own."""
    rows, matrix, bias = product.inputs
    (result,) = product.outputs
    place = graph.operators.index(product) + 1
    factors = graph.add_tensor(result, "scales", scales.astype(np.float32))
    graph.tensors[factors].shape = [len(scales)]
    product.inputs = [rows, matrix, NO_BIAS]
    product.outputs = [graph.add_tensor(result, "unscaled")]
    scaled = result if bias == NO_BIAS else graph.add_tensor(result, "scaled")

    last = graph.insert(place, OPERATORS.MUL, 1, [product.outputs[0], factors], scaled)
    last.builtinOptionsType, last.builtinOptions = schema.BuiltinOptions.MulOptions, schema.MulOptionsT()
    if bias != NO_BIAS:
        last = graph.insert(place + 1, OPERATORS.ADD, 1, [scaled, bias], result)
        last.builtinOptionsType, last.builtinOptions = schema.BuiltinOptions.AddOptions, schema.AddOptionsT()
    last.builtinOptions.fusedActivationFunction = product.builtinOptions.fusedActivationFunction
    product.builtinOptions.fusedActivationFunction = schema.ActivationFunctionType.NONE


def _as_integers(graph: LiteGraph, product: Any, bits: int) -> None:
    """LiteRT then multiplies in integers too. Older runtimes take no scale for each row, so a later op applies it."""
    integers, scales = quantised(graph.floats(product.inputs[1]), bits)
    matrix = graph.tensors[product.inputs[1]]
    matrix.buffer = graph.add_buffer(_packed(integers, bits))
    set_integers(matrix, TYPES[bits], scales=1)
    product.builtinOptions.asymmetricQuantizeInputs = True
    graph.set_kind(product, OPERATORS.FULLY_CONNECTED, PRODUCT_VERSIONS[bits])
    _scale_outputs(graph, product, scales)


def _as_halves(graph: LiteGraph, product: Any) -> None:
    """An op before the product widens them again, once, when the model is loaded."""
    widened = product.inputs[1]
    matrix = graph.floats(widened)
    if np.abs(matrix).max() > np.finfo(np.float16).max:
        return
    halves = graph.add_tensor(widened, "halves", matrix.astype(np.float16))
    graph.tensors[halves].type = schema.TensorType.FLOAT16
    graph.tensors[widened].buffer = EMPTY_BUFFER
    graph.insert(0, OPERATORS.DEQUANTIZE, WIDENING_VERSION, [halves], widened)


def narrow(graph: LiteGraph) -> None:
    """Store the constant of each `lite.narrow_product` in its bits."""
    uses = Counter(graph.tensors[number].buffer for operator in graph.operators for number in operator.inputs)
    for product in graph.operators_of(OPERATORS.FULLY_CONNECTED):
        scoped_bits = [bits for bits, scope in lite.NARROW_SCOPES.items() if graph.is_in_scope(product, scope)]
        if not scoped_bits or uses[graph.tensors[product.inputs[1]].buffer] > 1:
            continue
        if max(scoped_bits) == 16:
            _as_halves(graph, product)
        else:
            _as_integers(graph, product, max(scoped_bits))
