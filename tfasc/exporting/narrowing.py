"""Storing a LiteRT model's largest matrices in few bits.

The converter can only do that to all matrices at once, and filters and Fourier transforms would not survive it.
"""

import copy
from collections import Counter
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfasc.features import lite

TYPES = {8: schema.TensorType.INT8, 4: schema.TensorType.INT4}
PRODUCT = schema.BuiltinOperator.FULLY_CONNECTED
PRODUCT_VERSION = 12  # The first that takes a scale for each row.
WIDENING_VERSION = 3  # The first that takes float16.
EMPTY_BUFFER = 0
ALIGNMENT = 16
TINY = 1e-20
CLIPPING_SHARES = np.linspace(0.3, 1, 8, dtype=np.float32)  # Of a row's largest value.


class _AlignedBuilder(flatbuffers.Builder):
    """LiteRT copies, with a warning, every constant that is not aligned."""

    def CreateNumpyVector(self, x: np.ndarray) -> int:
        if x.dtype == np.uint8:
            self.Prep(ALIGNMENT, x.nbytes)
        return super().CreateNumpyVector(x)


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


def _matrix(model: Any, tensor: Any) -> np.ndarray:
    return model.buffers[tensor.buffer].data.view(np.float32).reshape(tensor.shape)


def _as_integers(model: Any, product: Any, bits: int) -> None:
    """LiteRT then multiplies in integers too."""
    tensor = model.subgraphs[0].tensors[product.inputs[1]]
    integers, scales = quantised(_matrix(model, tensor), bits)
    model.buffers[tensor.buffer].data = _packed(integers, bits)
    tensor.type = TYPES[bits]
    tensor.quantization = schema.QuantizationParametersT()
    tensor.quantization.scale = scales
    tensor.quantization.zeroPoint = np.zeros(len(scales), np.int64)
    product.builtinOptions.asymmetricQuantizeInputs = True
    model.operatorCodes[product.opcodeIndex].version = PRODUCT_VERSION


def _as_halves(model: Any, product: Any) -> None:
    """An op before the product widens them again, once, when the model is loaded."""
    graph = model.subgraphs[0]
    widened = graph.tensors[product.inputs[1]]
    matrix = _matrix(model, widened)
    if np.abs(matrix).max() > np.finfo(np.float16).max:
        return
    halves = copy.copy(widened)
    halves.type = schema.TensorType.FLOAT16
    model.buffers[halves.buffer].data = matrix.astype(np.float16).ravel().view(np.uint8)
    widened.buffer = EMPTY_BUFFER
    graph.tensors.append(halves)

    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.DEQUANTIZE
    code.version = WIDENING_VERSION
    model.operatorCodes.append(code)
    widening = schema.OperatorT()
    widening.opcodeIndex = len(model.operatorCodes) - 1
    widening.inputs = [len(graph.tensors) - 1]
    widening.outputs = [product.inputs[1]]
    graph.operators.insert(0, widening)


def _strip(graph: Any) -> None:
    """Names list every op that was merged into a tensor. With the empty tables, they take room."""
    for number, tensor in enumerate(graph.tensors):
        if number not in (*graph.inputs, *graph.outputs):
            tensor.name = None
        if tensor.quantization and tensor.quantization.scale is None:
            tensor.quantization = None


def narrowed(content: bytes) -> bytes:
    """With the constant of each `lite.narrow_product` in its bits."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    graph = model.subgraphs[0]
    uses = Counter(graph.tensors[index].buffer for operator in graph.operators for index in operator.inputs)
    products = [each for each in graph.operators if model.operatorCodes[each.opcodeIndex].builtinCode == PRODUCT]
    for product in products:
        constant, output = graph.tensors[product.inputs[1]], graph.tensors[product.outputs[0]]
        names = (constant.name + output.name).decode()  # The converter keeps the scope in one or the other.
        bits = max((bits for bits, scope in lite.NARROW_SCOPES.items() if scope in names), default=None)
        if bits is None or uses[constant.buffer] > 1:
            continue
        if bits == 16:
            _as_halves(model, product)
        else:
            _as_integers(model, product, bits)
    _strip(graph)
    builder = _AlignedBuilder(len(content))
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
