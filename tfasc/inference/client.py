"""A model behind TF Serving, over gRPC."""

import re

import grpc

from tfasc.errors import UserError
from tfasc.inference import messages
from tfasc.inference.inputs import Arrays, Call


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
        predict = channel.unary_unary(messages.METHOD)
        try:
            content = predict(messages.request(name, signature, inputs, version), timeout=timeout)
        except grpc.RpcError as error:
            raise UserError(causes.get(error.code()) or f"The server at {address} refused: {error.details()}") from None
        outputs, version = messages.response(content)
        return outputs

    return call
