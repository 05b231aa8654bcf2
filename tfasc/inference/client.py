"""A model behind TF Serving, over gRPC."""

import re

import grpc
import tensorflow as tf
from tensorflow_serving.apis import prediction_service_pb2_grpc
from tensorflow_serving.apis.predict_pb2 import PredictRequest

from tfasc.errors import UserError
from tfasc.inference.model import Arrays, Call


def predict_request(name: str, signature: str, inputs: Arrays) -> PredictRequest:
    request = PredictRequest()
    request.model_spec.name, request.model_spec.signature_name = name, signature
    for key, value in inputs.items():
        request.inputs[key].CopyFrom(tf.make_tensor_proto(value))
    return request


def open_model(url: str, timeout: float) -> Call:
    if not (match := re.fullmatch(r"grpc://([^/]+:\d+)/([^/]+)/?", url)):
        raise UserError(f"{url} must have the form grpc://host:port/name, as in grpc://localhost:8500/scenes.")
    address, name = match.groups()
    channel = grpc.insecure_channel(address, [("grpc.max_send_message_length", -1)])
    stub, version = prediction_service_pb2_grpc.PredictionServiceStub(channel), 0
    causes = {
        grpc.StatusCode.UNAVAILABLE: f"No server answers at {address}. Is it running, and is that its gRPC port?",
        grpc.StatusCode.NOT_FOUND: f"The server at {address} has no model named {name}, or has just replaced it.",
        grpc.StatusCode.DEADLINE_EXCEEDED: f"The server at {address} did not answer in {timeout:g} s. Raise --timeout.",
    }

    def call(signature: str, inputs: Arrays) -> Arrays:
        nonlocal version
        request = predict_request(name, signature, inputs)
        if version:  # Stay with the version that told us its classes and segment length.
            request.model_spec.version.value = version
        try:
            response = stub.Predict(request, timeout=timeout)
        except grpc.RpcError as error:
            raise UserError(causes.get(error.code()) or f"The server at {address} refused: {error.details()}") from None
        version = response.model_spec.version.value
        return {key: tf.make_ndarray(value) for key, value in response.outputs.items()}

    return call
