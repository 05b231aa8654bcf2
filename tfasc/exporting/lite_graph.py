"""A converted LiteRT model, opened for editing."""

import copy
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

EMPTY_BUFFER = 0
ALIGNMENT = 16


class _AlignedBuilder(flatbuffers.Builder):
    """LiteRT copies, with a warning, every constant that is not aligned."""

    def CreateNumpyVector(self, x: np.ndarray) -> int:
        if x.dtype == np.uint8:
            self.Prep(ALIGNMENT, x.nbytes)
        return super().CreateNumpyVector(x)


def set_integers(tensor: Any, integer_type: int, scales: Any, zero: int = 0, axis: int = 0) -> None:
    """Declare that a tensor stands for scale * (integer - zero), with one scale or one for each place on an axis."""
    tensor.type = integer_type
    tensor.quantization = schema.QuantizationParametersT()
    tensor.quantization.scale = np.atleast_1d(scales).astype(np.float32)
    tensor.quantization.zeroPoint = np.full(np.size(scales), zero, np.int64)
    tensor.quantization.quantizedDimension = axis


class LiteGraph:
    """Operators name their tensors by number, which is the place in `tensors`."""

    def __init__(self, content: bytes) -> None:
        self.model = schema.ModelT.InitFromPackedBuf(content, 0)
        self.main = self.model.subgraphs[0]
        self.tensors = self.main.tensors
        self.operators = self.main.operators

    def operators_of(self, *kinds: int) -> list[Any]:
        return [operator for operator in self.operators if self.kind(operator) in kinds]

    def kind(self, operator: Any) -> int:
        return self.model.operatorCodes[operator.opcodeIndex].builtinCode

    def is_in_scope(self, operator: Any, scope: str) -> bool:
        """The converter keeps a name scope in the name of an operator's constant, or in that of its output."""
        return any(scope in self.tensors[number].name.decode() for number in (operator.inputs[1], operator.outputs[0]))

    def floats(self, number: int) -> np.ndarray:
        tensor = self.tensors[number]
        return self.model.buffers[tensor.buffer].data.view(np.float32).reshape(tensor.shape)

    def add_buffer(self, values: np.ndarray) -> int:
        self.model.buffers.append(schema.BufferT())
        self.model.buffers[-1].data = values.ravel().view(np.uint8)
        return len(self.model.buffers) - 1

    def add_tensor(self, like: int, role: str, constant: np.ndarray | None = None) -> int:
        """Of the type and shape of another, which it is named after."""
        tensor = copy.copy(self.tensors[like])
        tensor.name = role.encode() + b"/" + tensor.name
        tensor.buffer = EMPTY_BUFFER if constant is None else self.add_buffer(constant)
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def set_kind(self, operator: Any, kind: int, version: int) -> None:
        """A runtime refuses an operator whose version is newer than any that it knows."""
        codes = self.model.operatorCodes
        listed = [(code.builtinCode, code.version) for code in codes]
        if (kind, version) not in listed:
            codes.append(schema.OperatorCodeT())
            codes[-1].builtinCode = codes[-1].deprecatedBuiltinCode = kind
            codes[-1].version = version
            listed.append((kind, version))
        operator.opcodeIndex = listed.index((kind, version))

    def insert(self, place: int, kind: int, version: int, inputs: list[int], output: int) -> Any:
        """A new operator, which runs before the one that had this place."""
        operator = schema.OperatorT()
        operator.inputs = inputs
        operator.outputs = [output]
        self.set_kind(operator, kind, version)
        self.operators.insert(place, operator)
        return operator

    def entry(self, name: str) -> bytes:
        """Of the model's table of metadata."""
        (buffer,) = [entry.buffer for entry in self.model.metadata if entry.name == name.encode()]
        return self.model.buffers[buffer].data.tobytes()

    def set_entry(self, name: str, content: bytes) -> None:
        entry: Any = schema.MetadataT()
        entry.name = name.encode()
        entry.buffer = self.add_buffer(np.frombuffer(content, np.uint8))
        self.model.metadata = [*(other for other in self.model.metadata if other.name != entry.name), entry]

    def _drop_replaced_constants(self) -> None:
        used = {*self.main.inputs, *self.main.outputs}
        used.update(number for operator in self.operators for number in (*operator.inputs, *operator.outputs))
        for number in set(range(len(self.tensors))) - used:
            self.tensors[number].buffer = EMPTY_BUFFER
        holders = [*self.model.metadata, *(tensor for graph in self.model.subgraphs for tensor in graph.tensors)]
        for number in set(range(len(self.model.buffers))) - {holder.buffer for holder in holders}:
            self.model.buffers[number].data = None

    def _tidy_tensors(self) -> None:
        """A name lists every op that was merged into its tensor, and only the first stays. Empty tables go too."""
        taken = set()
        for number, tensor in enumerate(self.tensors):
            if number not in (*self.main.inputs, *self.main.outputs):
                first = tensor.name.split(b";")[0]
                tensor.name = b"%s_%d" % (first, number) if first in taken else first
            taken.add(tensor.name)
            if tensor.quantization and tensor.quantization.scale is None:
                tensor.quantization = None

    def packed(self) -> bytes:
        self._drop_replaced_constants()
        self._tidy_tensors()
        builder = _AlignedBuilder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
