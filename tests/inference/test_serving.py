import io
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
import numpy as np
import pytest
import soundfile
import tensorflow as tf
import yaml
from google.protobuf import text_format
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

import tfasc
from tests.support import LDA, MEMBERS, RATE, ROOT, command, index, noise, vector
from tfasc import audio
from tfasc.inference import client
from tfasc.models import fusion, members

COMPARE = {
    "a": {"features": {"kind": "compare"}, "model": "svm"},
    "b": {"features": {"kind": "compare", "view": "episodes", "episode_seconds": 0.5}, "model": "svm"},
    "c": LDA,
}


LINEAR = {"lda": LDA, "kernel": MEMBERS["kernel"]}
SETTINGS = {"calibrated": MEMBERS, "margin": LINEAR, "vote": LINEAR, "compare": COMPARE}
IN_GRAPH = ["calibrated", "margin", "vote"]
SERVICE = yaml.safe_load((ROOT / "serving/compose.yaml").read_text())["services"]["serving"]
SHIPPED_FLAGS = [flag for flag in SERVICE["command"] if not flag.startswith("--model_config_file")]


@pytest.fixture(scope="module")
def exports(trained, train, tmp_path_factory):
    """Exports of every kind of member under a fitted rule, of two unfitted rules, and of ComParE members."""
    folder = tmp_path_factory.mktemp("exports")
    shutil.copytree(trained.out, folder / "calibrated-run")
    for rule in ("margin", "vote"):
        train({"members": SETTINGS[rule], "fusions": {rule: {"rule": rule}}}, folder / f"{rule}-run")
    train({"members": COMPARE, "fusions": {"compare": {"rule": "mean"}}}, folder / "compare-run")
    for name in SETTINGS:
        tfasc.export(folder / f"{name}-run", folder / name)
    return folder


@pytest.fixture(scope="module")
def local(exports):
    return {name: tfasc.load(exports / name) for name in SETTINGS}


def test_a_tflite_file_takes_the_papers_rule_and_refuses_compare_by_name(exports, local, tmp_path):
    lite = tfasc.load(tfasc.export(exports / "margin-run", tmp_path / "margin.tflite"))
    np.testing.assert_allclose(
        *(vector(each.predict(noise(RATE), RATE)) for each in (lite, local["margin"])), atol=0.03
    )
    with pytest.raises(tfasc.UserError, match="ComParE"):
        tfasc.export(exports / "compare-run", tmp_path / "compare.tflite")
    assert not (tmp_path / "compare.tflite").exists()


@contextmanager
def serving(program, exports, names, flags):
    """The gRPC address and the REST address."""
    if program == "stand-in":
        named = [f"{name}={exports / name}" for name in names]
        words = [sys.executable, Path(__file__).with_name("stand_in.py"), *flags, *named]
        process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
        ports = process.stdout.readline().split()
    elif shutil.which(program):
        with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
            ports = [probe.getsockname()[1] for probe in (a, b)]
        entries = "".join(
            f'config {{name: "{n}" base_path: "{exports / n}" model_platform: "tensorflow"}}' for n in names
        )
        (exports / "models.config").write_text(f"model_config_list {{{entries}}}")
        addresses = [f"--port={ports[0]}", f"--rest_api_port={ports[1]}"]
        process = subprocess.Popen([program, *addresses, f"--model_config_file={exports / 'models.config'}", *flags])
        grpc.channel_ready_future(grpc.insecure_channel(f"127.0.0.1:{ports[0]}")).result(120)
        time.sleep(1)
    else:
        pytest.skip("tensorflow_model_server is not on the PATH")
    try:
        yield [f"127.0.0.1:{port}" for port in ports]
    finally:
        process.kill()


@pytest.fixture(scope="module", params=["stand-in", "tensorflow_model_server"])
def server(request, exports):
    with serving(request.param, exports, SETTINGS, SHIPPED_FLAGS) as addresses:
        yield addresses


def ask(server, name, signature="serving_default", **inputs):
    """With the official messages, and none of ours."""
    request = PredictRequest(model_spec={"name": name, "signature_name": signature})
    for key, value in inputs.items():
        request.inputs[key].CopyFrom(tf.make_tensor_proto(value))
    with grpc.insecure_channel(server[0]) as channel:
        response = PredictionServiceStub(channel).Predict(request, timeout=60)
    return {key: tf.make_ndarray(value) for key, value in response.outputs.items()}


def recordings(corpus, samples):
    files = sorted(corpus.glob("*/place3-*.wav"))
    joined = [np.concatenate([soundfile.read(f, dtype="float32")[0] for f in files[n : n + 3]]) for n in (1, 7, 13)]
    return np.stack(joined)[:, :samples]


@pytest.mark.parametrize("rule", IN_GRAPH)
def test_the_served_export_agrees_with_predict_alone_and_in_a_batch(server, local, corpus, rule):
    model = local[rule]
    for samples in (3000, RATE, RATE + 399, RATE + 400, 20_500):
        batch = recordings(corpus, samples)
        expected = [model.predict(row, RATE) for row in batch]
        for size in (1, 3):
            answer = ask(server, rule, waveform=batch[:size], sample_rate=np.full(size, RATE, np.int32))
            np.testing.assert_allclose(answer["probabilities"], [vector(p) for p in expected[:size]], atol=1e-4)
            assert [label.decode() for label in answer["label"]] == [p.label for p in expected[:size]]
            assert answer["classes"].astype(str).tolist() == [model.classes] * size


@pytest.mark.parametrize("system", SETTINGS)
def test_the_export_fuses_its_saved_members_by_segment_and_then_averages(exports, local, corpus, system):
    run = exports / f"{system}-run"
    samples = recordings(corpus, 20_500)[0]
    segments = [segment for _, segment in audio.segments([samples], RATE)]
    systems, posteriors = index(run)["systems"], []
    for name, member in SETTINGS[system].items():
        features = np.stack([tfasc.extract(segment, RATE, **member["features"]) for segment in segments])
        posteriors.append(members.load(run / systems[name]["1"]).score(tf.constant(features))["posteriors"])
    weights = np.load(run / systems[system]["1"] / "posteriors.npz")["weights"]
    fused = fusion.fuse(system.replace("compare", "mean"), tf.stack(posteriors, axis=1), weights)
    np.testing.assert_allclose(vector(local[system].predict(samples, RATE)), fused.numpy().mean(axis=0), atol=1e-4)


def failures_beside_a_bad_request(server):
    """Of three requests sent at once: two good ones of different lengths, and one at the wrong rate."""

    def fails(samples, rate):
        try:
            ask(server, "margin", waveform=noise((1, samples)), sample_rate=np.array([rate], np.int32))
        except grpc.RpcError:
            return True
        return False

    with ThreadPoolExecutor(3) as callers:
        return list(callers.map(fails, [RATE, 2 * RATE, RATE], [RATE, RATE, 44_100]))


def test_under_the_shipped_flags_one_callers_bad_request_fails_no_other(server):
    assert failures_beside_a_bad_request(server) == [False, False, True]


@pytest.mark.slow
def test_with_batching_it_would_fail_them_all(exports):
    with serving("stand-in", exports, ["margin"], ["--enable_batching"]) as server:
        assert failures_beside_a_bad_request(server) == [True, True, True]


def test_our_messages_are_the_official_ones():
    arrays = {"floats": noise((2, 3)), "integers": np.array([7, -1], np.int32)}
    request = PredictRequest.FromString(client.request("scenes", "wav", arrays, version=3))
    assert (request.model_spec.name, request.model_spec.signature_name) == ("scenes", "wav")
    assert request.model_spec.version.value == 3
    np.testing.assert_equal({key: tf.make_ndarray(value) for key, value in request.inputs.items()}, arrays)

    # The server answers with a field for each type, where make_tensor_proto would pack the values.
    response = PredictResponse(model_spec={"version": {"value": 3}})
    fields = {"float_val": [0.5, 2.0], "int_val": [7, -1], "string_val": [b"a", b""], "bool_val": [True, False]}
    for field, values in fields.items():
        tensor = tf.make_tensor_proto([values])
        tensor.ClearField("tensor_content")
        getattr(tensor, field)[:] = values
        response.outputs[field].CopyFrom(tensor)
    outputs, version = client.response(response.SerializeToString())
    assert {key: array.tolist() for key, array in outputs.items()} == {key: [row] for key, row in fields.items()}
    assert version == 3


def test_a_served_model_is_used_without_tensorflow(server):
    script = "import sys, numpy, tfasc; tfasc.load(sys.argv[1]).predict(numpy.ones(99), 8000); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, f"grpc://{server[0]}/margin"], text=True).split()
    assert "grpc" in modules
    assert "tensorflow" not in modules


def test_the_wav_signature_takes_any_channels_and_lengths(server, local, tmp_path):
    contents, expected = [], []
    for samples in (noise(3000), noise((19_000, 2)), noise((9000, 1)) * [1, -1]):
        soundfile.write(wav := io.BytesIO(), samples, RATE, "PCM_16", format="WAV")
        (tmp_path / "a.wav").write_bytes(wav.getvalue())
        contents.append(wav.getvalue())
        expected.append(vector(local["margin"].predict(tmp_path / "a.wav")))
    answer = ask(server, "margin", "wav", wav_bytes=np.array(contents, object))
    np.testing.assert_allclose(answer["probabilities"], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("samples", "rate", "cause"), [([0.1], 44_100, "(?s)8000 Hz.*44100"), ([], RATE, "empty"), ([np.nan], RATE, "NaN")]
)
def test_the_export_refuses_bad_audio_with_the_cause(server, samples, rate, cause):
    with pytest.raises(grpc.RpcError, match=cause):
        ask(server, "margin", waveform=np.array([samples], np.float32), sample_rate=np.array([rate], np.int32))


@pytest.mark.parametrize("name", ["calibrated", "compare"])
def test_the_client_learns_the_format_and_gives_the_local_answer(server, local, name):
    samples = noise(22_050 * (40 if name == "calibrated" else 3))
    remote = tfasc.load(f"grpc://{server[0]}/{name}").predict(samples, 22_050)
    np.testing.assert_allclose(vector(remote), vector(local[name].predict(samples, 22_050)), atol=1e-4)


def test_the_client_says_plainly_what_is_wrong_with_the_server(server, corpus):
    done = command("predict", f"grpc://{server[0]}/other", corpus)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "has no model named other" in done.stderr
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"grpc://127.0.0.1:{mute.getsockname()[1]}/margin"
        with pytest.raises(tfasc.UserError, match=r"did not answer in 0\.3 s"):
            tfasc.load(url, timeout=0.3)
    with pytest.raises(tfasc.UserError, match="No server answers"):
        tfasc.load(url)


@pytest.mark.slow
def test_the_examples_and_the_smoke_test_run(server, exports, local, corpus):
    file, url = corpus / "low-slow/place0-0.wav", f"http://{server[1]}/v1/models/margin"
    label = local["margin"].predict(file).label

    def run(*words):
        return subprocess.run(words, capture_output=True, text=True, cwd=ROOT / "serving")

    assert run(sys.executable, "request.py", file, url).stdout.split()[0] == label
    if shutil.which("sox") and shutil.which("curl"):
        assert f'"label": "{label}"' in run("./request.sh", file, url).stdout
    assert "answers as" in run(sys.executable, "smoke_test.py", exports / "margin", f"grpc://{server[0]}/margin").stdout
    assert "is off by" in run(sys.executable, "smoke_test.py", exports / "vote", f"grpc://{server[0]}/margin").stderr


def test_no_export_holds_an_op_that_the_server_lacks(exports):
    for name in SETTINGS:
        (meta,) = SavedModel.FromString((exports / name / "1/saved_model.pb").read_bytes()).meta_graphs
        functions = meta.graph_def.library.function
        nodes = [*meta.graph_def.node, *(node for function in functions for node in function.node_def)]
        assert "RFFT" in {node.op for node in nodes}
        assert not [n.op for n in nodes if any(word in n.op for word in ("PyFunc", "IO>", "Xla", "Cudnn"))]
        assert not [x for x in (*nodes, *functions) if "_XlaMustCompile" in x.attr and x.attr["_XlaMustCompile"].b]
        assert ("wav" in meta.signature_def) == (name != "compare")


def test_the_model_card_states_opensmiles_licence_only_where_it_applies(exports):
    ours, theirs = ((exports / name / "1/MODEL_CARD.md").read_text() for name in ("margin", "compare"))
    assert "openSMILE" in theirs
    assert "openSMILE" not in ours
    assert all(text in ours for text in ("low-slow", "8000 Hz", "72 recordings", "95% interval", "Parameters"))


def test_the_compose_file_is_pinned_bound_to_loopback_and_matches_the_model_config():
    assert SERVICE["image"].startswith("tensorflow/serving:2.")
    assert all(port.startswith("127.0.0.1:") for port in SERVICE["ports"])
    config = text_format.Parse((ROOT / "serving/config/models.config").read_text(), ModelServerConfig())
    assert config.model_config_list.config[0].base_path == SERVICE["volumes"][0]["target"]
