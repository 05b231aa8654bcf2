"""Storing a LiteRT model's largest matrices as small integers.

The converter can only do that to all matrices at once, and filters and Fourier transforms would not survive it.
"""

from collections import Counter
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tfasc.features import lite

TYPES = {8: schema.TensorType.INT8, 4: schema.TensorType.INT4}
PRODUCT = schema.BuiltinOperator.FULLY_CONNECTED
PRODUCT_VERSION = 12  # The first that takes a scale for each row.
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


def _narrow(model: Any, operator: Any, bits: int) -> None:
    tensor = model.subgraphs[0].tensors[operator.inputs[1]]
    buffer = model.buffers[tensor.buffer]
    matrix = buffer.data.view(np.float32).reshape(tensor.shape)
    integers, scales = quantised(matrix, bits)
    buffer.data = _packed(integers, bits)
    tensor.type = TYPES[bits]
    tensor.quantization = schema.QuantizationParametersT()
    tensor.quantization.scale = scales
    tensor.quantization.zeroPoint = np.zeros(len(scales), np.int64)
    operator.builtinOptions.asymmetricQuantizeInputs = True
    model.operatorCodes[operator.opcodeIndex].version = PRODUCT_VERSION


def narrowed(content: bytes) -> bytes:
    """With the constant of each `lite.narrow_product` as integers."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    graph = model.subgraphs[0]
    uses = Counter(graph.tensors[index].buffer for operator in graph.operators for index in operator.inputs)
    for operator in graph.operators:
        if model.operatorCodes[operator.opcodeIndex].builtinCode != PRODUCT:
            continue
        name = graph.tensors[operator.outputs[0]].name.decode()
        is_shared = uses[graph.tensors[operator.inputs[1]].buffer] > 1
        for bits, scope in lite.NARROW_SCOPES.items():
            if scope in name and not is_shared:
                _narrow(model, operator, bits)
    for number in set(range(len(graph.tensors))) - {*graph.inputs, *graph.outputs}:
        graph.tensors[number].name = str(number)  # A name lists every op that was merged into it, and they add up.
    builder = _AlignedBuilder(len(content))
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
