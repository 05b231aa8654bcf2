"""A stand-in for TF Serving on loopback, which never imports tfasc: python stand_in.py [FLAG...] NAME=EXPORT...

It loads each export's newest version into a session, as the server does, and prints its gRPC and REST ports.
Of the server's flags it heeds --enable_batching.
"""

import base64
import json
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2, prediction_service_pb2_grpc

BATCHING = "--enable_batching" in sys.argv
BATCH_SECONDS = 1  # Long, so that requests sent together surely share a batch.


class Servable:
    def __init__(self, export):
        folder = max(Path(export).glob("[0-9]*"), key=lambda path: int(path.name))
        self.version, self.session = int(folder.name), tf.compat.v1.Session(graph=tf.Graph())
        self.queues, self.lock = defaultdict(list), threading.Lock()
        with self.session.graph.as_default():
            self.signatures = tf.compat.v1.saved_model.load(self.session, ["serve"], str(folder)).signature_def
        for record in tf.data.TFRecordDataset(str(folder / "assets.extra/tf_serving_warmup_requests")):
            self.answer(prediction_log_pb2.PredictionLog.FromString(record.numpy()).predict_log.request)

    def run(self, name, inputs):
        signature = self.signatures[name]
        assert set(inputs) == set(signature.inputs)
        feed = {signature.inputs[key].name: value for key, value in inputs.items()}
        return self.session.run({key: output.name for key, output in signature.outputs.items()}, feed)

    def run_batched(self, name, inputs):
        """As the server's batcher: requests queue by signature alone, and a whole batch has one status."""
        with self.lock:
            self.queues[name].append((inputs, result := Future()))
        time.sleep(BATCH_SECONDS)
        with self.lock:
            batch = self.queues.pop(name, [])
        try:
            if any(len({request[key].shape[1:] for request, _ in batch}) > 1 for key in inputs):
                raise tf.errors.InvalidArgumentError(None, None, "Tensors from different tasks have different shapes")
            joined = batch and self.run(name, {k: np.concatenate([r[k] for r, _ in batch]) for k in inputs})
            start = 0
            for request, future in batch:
                end = start + len(next(iter(request.values())))
                future.set_result({key: value[start:end] for key, value in joined.items()})
                start = end
        except tf.errors.InvalidArgumentError as error:
            for _, future in batch:
                future.set_exception(error)
        return result.result()

    def answer(self, request):
        inputs = {key: tf.make_ndarray(value) for key, value in request.inputs.items()}
        response = predict_pb2.PredictResponse()
        response.model_spec.version.value = self.version
        run = self.run_batched if BATCHING else self.run
        for key, value in run(request.model_spec.signature_name, inputs).items():
            response.outputs[key].CopyFrom(tf.make_tensor_proto(value))
        return response


class Grpc(prediction_service_pb2_grpc.PredictionServiceServicer):
    def Predict(self, request, context):
        model = MODELS.get(request.model_spec.name)
        if not model or request.model_spec.version.value not in (0, model.version):
            context.abort(grpc.StatusCode.NOT_FOUND, "Servable not found for request")
        try:
            return model.answer(request)
        except tf.errors.InvalidArgumentError as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, error.message)


class Rest(BaseHTTPRequestHandler):
    """The row format, for signatures of one input."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        model = MODELS[self.path.rpartition("/")[2].removesuffix(":predict")]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        values = [base64.b64decode(v["b64"]) if isinstance(v, dict) else v for v in body["instances"]]
        (name,) = model.signatures[body["signature_name"]].inputs
        outputs = model.run(body["signature_name"], {name: values})
        rows = [{key: np.asarray(v[row], v.dtype).tolist() for key, v in outputs.items()} for row in range(len(values))]
        content = json.dumps({"predictions": rows}, default=bytes.decode).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(content)


if __name__ == "__main__":
    named = [word.split("=", 1) for word in sys.argv[1:] if not word.startswith("--")]
    MODELS = {name: Servable(export) for name, export in named}
    assert "tfasc" not in sys.modules
    server = grpc.server(ThreadPoolExecutor(4), options=[("grpc.max_receive_message_length", -1)])
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Grpc(), server)
    rest = HTTPServer(("127.0.0.1", 0), Rest)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, rest.server_port, flush=True)
    rest.serve_forever()
