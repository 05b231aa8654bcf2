"""A model behind TF Serving, over gRPC. The official classes of its messages would import all of TensorFlow."""

import re
from typing import Any, NamedTuple

import grpc
import numpy as np
from google.protobuf import descriptor_pb2, message_factory

from tfasc.errors import UserError
from tfasc.inference.inputs import Arrays, Call

METHOD = "/tensorflow.serving.PredictionService/Predict"
_Descriptor = descriptor_pb2.FieldDescriptorProto


class _Field(NamedTuple):
    name: str
    number: int
    type: str  # A scalar type of protobuf, or one of these messages.
    repeated: bool = False


class _Dtype(NamedTuple):
    number: int  # In TensorFlow's DataType.
    field: str  # Of a Tensor, for values that are not packed into `content`.


# On the wire, a map is a repeated message of a key and a value.
SCHEMA = {
    "Version": [_Field("value", 1, "int64")],
    "ModelSpec": [_Field("name", 1, "string"), _Field("version", 2, "Version"), _Field("signature_name", 3, "string")],
    "Dim": [_Field("size", 1, "int64")],
    "Shape": [_Field("dims", 2, "Dim", repeated=True)],
    "Tensor": [
        _Field("dtype", 1, "int32"),
        _Field("shape", 2, "Shape"),
        _Field("content", 4, "bytes"),
        _Field("floats", 5, "float", repeated=True),
        _Field("integers", 7, "int32", repeated=True),
        _Field("strings", 8, "bytes", repeated=True),
        _Field("booleans", 11, "bool", repeated=True),
    ],
    "Entry": [_Field("key", 1, "string"), _Field("value", 2, "Tensor")],
    "Request": [_Field("model_spec", 1, "ModelSpec"), _Field("inputs", 2, "Entry", repeated=True)],
    "Response": [_Field("outputs", 1, "Entry", repeated=True), _Field("model_spec", 2, "ModelSpec")],
}
DTYPES: dict[np.dtype, _Dtype] = {
    np.dtype("<f4"): _Dtype(1, "floats"),
    np.dtype("<i4"): _Dtype(3, "integers"),
    np.dtype(object): _Dtype(7, "strings"),
    np.dtype(bool): _Dtype(10, "booleans"),
}


def _message_classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="tfasc.proto", syntax="proto3")
    for message_name, fields in SCHEMA.items():
        message = file.message_type.add(name=message_name)
        for field in fields:
            label = _Descriptor.LABEL_REPEATED if field.repeated else _Descriptor.LABEL_OPTIONAL
            described = message.field.add(name=field.name, number=field.number, label=label)
            if field.type in SCHEMA:
                described.type_name = field.type
            else:
                described.type = getattr(_Descriptor, f"TYPE_{field.type.upper()}")
    return message_factory.GetMessages([file])


_CLASSES = _message_classes()


def request(name: str, signature: str, inputs: Arrays, version: int = 0) -> bytes:
    """A PredictRequest with inputs of numbers. Version 0 is the newest."""
    message = _CLASSES["Request"]()
    message.model_spec.name = name
    message.model_spec.signature_name = signature
    if version:
        message.model_spec.version.value = version
    for key, array in inputs.items():
        tensor = message.inputs.add(key=key).value
        tensor.dtype = DTYPES[array.dtype].number
        tensor.content = array.tobytes()
        for size in array.shape:
            tensor.shape.dims.add(size=size)
    return message.SerializeToString()


def _array(tensor: Any) -> np.ndarray:
    dtype = next(dtype for dtype, known in DTYPES.items() if known.number == tensor.dtype)
    if tensor.content:
        values = np.frombuffer(tensor.content, dtype)
    else:
        values = np.array(list(getattr(tensor, DTYPES[dtype].field)), dtype)
    return values.reshape([dim.size for dim in tensor.shape.dims])


def response(content: bytes) -> tuple[Arrays, int]:
    """A PredictResponse's outputs, and the version that gave them."""
    message = _CLASSES["Response"].FromString(content)
    return {entry.key: _array(entry.value) for entry in message.outputs}, message.model_spec.version.value


def open_model(url: str, timeout: float) -> Call:
    match = re.fullmatch(r"grpc://([^/]+:\d+)/([^/]+)/?", url)
    if not match:
        raise UserError(f"{url} must have the form grpc://host:port/name, as in grpc://localhost:8500/scenes.")
    address, name = match.groups()
    channel = grpc.insecure_channel(address, [("grpc.max_send_message_length", -1)])
    causes = {
        grpc.StatusCode.UNAVAILABLE: f"No server answers at {address}. Is it running, and is that its gRPC port?",
        grpc.StatusCode.NOT_FOUND: f"The server at {address} has no model named {name}, or has just replaced it.",
        grpc.StatusCode.DEADLINE_EXCEEDED: f"The server at {address} did not answer in {timeout:g} s. Raise --timeout.",
    }
    version = 0  # After the first call, we stay with the version that told us its classes and segment length.

    def call(signature: str, inputs: Arrays) -> Arrays:
        nonlocal version
        predict = channel.unary_unary(METHOD)
        try:
            content = predict(request(name, signature, inputs, version), timeout=timeout)
        except grpc.RpcError as error:
            raise UserError(causes.get(error.code()) or f"The server at {address} refused: {error.details()}") from None
        outputs, version = response(content)
        return outputs

    return call
