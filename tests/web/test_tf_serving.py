"""TF Serving's REST API, against what the export's own signatures give."""

import base64
import subprocess
import sys

import numpy as np
import pytest
from google.protobuf import json_format
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.get_model_metadata_pb2 import SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusResponse, ModelVersionStatus

from tests.inference.small_models import EVENTS, SCENES, hums_and_whistles, wav_bytes
from tests.support import RATE, ROOT, noise
from tests.web.served import served
from tfasc.inference import local, stored

PREDICT = "/v1/models/scenes:predict"
WAVS = [wav_bytes(hums_and_whistles(0.1)), wav_bytes(noise((9000, 2)))]
SIGNATURES = {
    "serving_default": {"waveform": np.stack([hums_and_whistles(1.3), np.zeros(10_400)]), "sample_rate": [RATE] * 2},
    "embed": {"waveform": np.stack([hums_and_whistles(1.3), noise(10_400)]), "sample_rate": [RATE] * 2},
    "wav": {"wav_bytes": WAVS},
    "info": {"ignored": [0, 0]},
}


@pytest.fixture(scope="module", params=["scenes", "events", "format 1", "trained"])
def pair(request):
    """A client, and the SavedModel that it is served."""
    paths = {"scenes": SCENES, "events": EVENTS, "format 1": ROOT / "tests/fixtures/run-format-1"}
    path = paths.get(request.param) or request.getfixturevalue("trained").out
    with served(path) as client:
        yield client, stored.locate(path)


@pytest.fixture(scope="module")
def client():
    with served(SCENES, name="scenes") as client:
        yield client


def as_json(value):
    return {"b64": base64.b64encode(value).decode()} if isinstance(value, bytes) else np.asarray(value).tolist()


def signature_defs(folder):
    graph = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0]
    return {name: signature for name, signature in graph.signature_def.items() if not name.startswith("__")}


def assert_equal(given, expected):
    assert set(given) == set(expected)
    for name, values in expected.items():
        if values.dtype == object:
            assert given[name] == np.char.decode(values.astype(bytes)).tolist()
        else:
            assert np.array(given[name]).dtype.kind == values.dtype.kind
            np.testing.assert_allclose(given[name], values, rtol=1e-3, atol=1e-4)


def test_each_signature_answers_as_the_exports_own_by_row_and_by_column(pair):
    client, folder = pair
    call = local.open_model(folder)
    for signature in signature_defs(folder):
        inputs = SIGNATURES[signature]
        expected = call(signature, inputs)
        columns = {name: [as_json(value) for value in values] for name, values in inputs.items()}
        rows = [dict(zip(columns, row)) for row in zip(*columns.values())]
        bodies = [{"inputs": columns}, {"instances": rows}]
        if len(columns) == 1:
            bodies += [{key: values} for values in columns.values() for key in ("inputs", "instances")]
        for body in bodies:
            answer = client.post(PREDICT, json={"signature_name": signature, **body}).json()
            given = answer["outputs" if "inputs" in body else "predictions"]
            if len(expected) == 1:
                given = dict.fromkeys(expected, given)
            elif "instances" in body:
                given = {name: [row[name] for row in given] for name in given[0]}
            assert_equal(given, expected)


def test_the_metadata_and_the_status_are_the_official_messages(pair):
    client, folder = pair

    def outline(signatures):
        return {
            (key, side, name): (tensor.dtype, len(tensor.tensor_shape.dim))
            for key, signature in signatures.items()
            for side in ("inputs", "outputs")
            for name, tensor in getattr(signature, side).items()
        }

    metadata = client.get("/v1/models/any/versions/1/metadata").json()["metadata"]
    described = json_format.ParseDict(metadata["signature_def"], SignatureDefMap())
    assert outline(described.signature_def) == outline(signature_defs(folder))
    (status,) = json_format.Parse(client.get("/v1/models/any").text, GetModelStatusResponse()).model_version_status
    assert (status.version, status.state) == (1, ModelVersionStatus.AVAILABLE)


def waveform(samples, rate=RATE):
    return {"instances": [{"waveform": samples, "sample_rate": rate}]}


def wav(*contents):
    return {"signature_name": "wav", "instances": [as_json(content) for content in contents]}


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ([], 400, "either"),
        ({"instances": [1], "inputs": [1]}, 400, "either"),
        ({"instances": []}, 400, "a value for each row"),
        ({"instances": [[0.1]]}, 400, "waveform, sample_rate"),
        ({"signature_name": "wave", "instances": [1]}, 400, "Did you mean wav?"),
        ({"inputs": {"waveform": [[0.1], [0.1, 0.2]], "sample_rate": [RATE] * 2}}, 400, "shape [-1, -1]"),
        (waveform(0.1), 400, "shape [-1, -1]"),
        (waveform([0.1], 16_000), 400, "8000 Hz. Resample it from 16000"),
        (waveform([0.1], 2**40), 400, "int32"),
        (waveform([0.1], RATE + 0.7), 400, "int32"),
        (waveform([0.1], float(RATE)), 400, "int32"),
        (waveform([0.1, "0.1"]), 400, "float32"),
        (waveform([0.1, True]), 400, "float32"),
        (waveform([0.1, None]), 400, "float32"),
        ({"signature_name": "wav", "instances": [{"b64": base64.urlsafe_b64encode(WAVS[1]).decode()}]}, 400, "base64"),
        (waveform([]), 400, "empty"),
        (waveform([1e300]), 400, "infinite"),
        (wav(wav_bytes(noise(99), 16_000)), 400, "Resample"),
        (wav(wav_bytes(noise(99), subtype="PCM_24")), 400, "16-bit"),
        (wav(*[wav_bytes(noise(9))] * 41), 413, "over 20 s"),
        ({"signature_name": "wav", "instances": [{"b64": "a"}]}, 400, "base64"),
        ({"signature_name": "info", "instances": [0] * 5000}, 413, "5,000 rows"),
        ({"instances": [[]] * 300_000}, 413, "brackets"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_the_servers_form_of_error(client, body, status, message):
    response = client.post(PREDICT, json=body)
    assert response.status_code == status
    assert message in response.json()["error"]


def test_whole_numbers_are_floats_and_base64_needs_neither_padding_nor_a_single_line(client):
    assert client.post(PREDICT, json=waveform([0.1, 0])).status_code == 200
    wrapped = base64.encodebytes(WAVS[1]).decode()
    assert wrapped.endswith("=\n")
    answer = client.post(PREDICT, json={"signature_name": "wav", "instances": [{"b64": wrapped.rstrip("=\n")}]})
    assert answer.json()["predictions"] == client.post(PREDICT, json=wav(WAVS[1])).json()["predictions"]


def test_text_that_is_not_json_and_other_names_and_versions_are_refused(client):
    for content in (b"{", b"\xff", b"[" * 100_000):
        assert "not JSON" in client.post(PREDICT, content=content).json()["error"]
    assert client.post("/v1/models/scenes/versions/1:predict", json=waveform([0.1])).status_code == 200
    for servable, named in (("birds", "Latest(birds)"), ("scenes/versions/2", "Specific(scenes, 2)")):
        response = client.post(f"/v1/models/{servable}:predict", json=waveform([0.1]))
        assert (response.status_code, response.json()) == (404, {"error": f"Servable not found for request: {named}"})


def test_the_example_client_of_tf_serving_works_unchanged(client, tmp_path):
    (tmp_path / "a.wav").write_bytes(content := wav_bytes(hums_and_whistles(1)))
    words = [sys.executable, ROOT / "serving/request.py", tmp_path / "a.wav", f"{client.base_url}/v1/models/scenes"]
    label, _ = subprocess.check_output(words, text=True).split()
    assert label == client.versions.current.model.predict(content).label
