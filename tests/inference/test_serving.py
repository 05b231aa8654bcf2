import io
import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import grpc
import numpy as np
import pytest
import soundfile
import tensorflow as tf
import yaml
from google.protobuf import text_format
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

import tfasc
from tests.support import EVERYTHING, LDA, MEMBERS, RATE, ROOT, RULES, command, index, noise, vector
from tfasc import audio
from tfasc.inference.client import predict_request
from tfasc.models import fusion, members

COMPARE = {
    "a": {"features": {"kind": "compare"}, "model": "svm"},
    "b": {"features": {"kind": "compare", "view": "episodes", "episode_seconds": 0.5}, "model": "svm"},
    "c": LDA,
}


@pytest.fixture(scope="module")
def exports(trained, train, tmp_path_factory):
    """An export of each rule over every kind of member, and of a system with ComParE members."""
    folder = tmp_path_factory.mktemp("exports")
    run = shutil.copytree(trained.out, folder / "run")
    for rule in RULES[::-1]:
        train({**EVERYTHING, "deploy": rule}, run)
        tfasc.export(run, folder / rule)
        (folder / rule / "run.index").write_text(json.dumps(index(run)))
    train({"members": COMPARE, "fusions": {"all": {"rule": "mean"}}}, folder / "compare-run")
    tfasc.export(folder / "compare-run", folder / "compare")
    return folder


@pytest.fixture(scope="module", params=["stand-in", "tensorflow_model_server"])
def server(request, exports):
    """The gRPC address and the REST address."""
    names = (*RULES, "compare")
    if request.param == "stand-in":
        words = [sys.executable, Path(__file__).with_name("stand_in.py"), *(f"{n}={exports / n}" for n in names)]
        process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
        ports = process.stdout.readline().split()
    elif shutil.which(request.param):
        with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
            ports = [probe.getsockname()[1] for probe in (a, b)]
        entries = "".join(
            f'config {{name: "{n}" base_path: "{exports / n}" model_platform: "tensorflow"}}' for n in names
        )
        (exports / "models.config").write_text(f"model_config_list {{{entries}}}")
        flags = [
            f"--port={ports[0]}",
            f"--rest_api_port={ports[1]}",
            f"--model_config_file={exports / 'models.config'}",
        ]
        flags += ["--enable_batching", f"--batching_parameters_file={ROOT / 'serving/config/batching.config'}"]
        process = subprocess.Popen([request.param, *flags])
        grpc.channel_ready_future(grpc.insecure_channel(f"127.0.0.1:{ports[0]}")).result(120)
        time.sleep(1)
    else:
        pytest.skip("tensorflow_model_server is not on the PATH")
    yield [f"127.0.0.1:{port}" for port in ports]
    process.kill()


def ask(server, name, signature="serving_default", **inputs):
    with grpc.insecure_channel(server[0]) as channel:
        response = PredictionServiceStub(channel).Predict(predict_request(name, signature, inputs), timeout=60)
    return {key: tf.make_ndarray(value) for key, value in response.outputs.items()}


def recordings(corpus, samples):
    files = sorted(corpus.glob("*/place3-*.wav"))
    joined = [np.concatenate([soundfile.read(f, dtype="float32")[0] for f in files[n : n + 3]]) for n in (1, 7, 13)]
    return np.stack(joined)[:, :samples]


@pytest.mark.parametrize("rule", RULES)
def test_the_served_export_agrees_with_predict_alone_and_in_a_batch(server, exports, corpus, rule):
    model = tfasc.load(exports / rule)
    for samples in (3000, RATE, RATE + 399, RATE + 400, 20_500):
        batch = recordings(corpus, samples)
        expected = [model.predict(row, RATE) for row in batch]
        for size in (1, 3):
            answer = ask(server, rule, waveform=batch[:size], sample_rate=np.full(size, RATE, np.int32))
            np.testing.assert_allclose(answer["probabilities"], [vector(p) for p in expected[:size]], atol=1e-4)
            assert [label.decode() for label in answer["label"]] == [p.label for p in expected[:size]]
            assert answer["classes"].astype(str).tolist() == [model.classes] * size


@pytest.mark.parametrize("rule", [*RULES, "compare"])
def test_the_export_fuses_its_saved_members_by_segment_and_then_averages(exports, corpus, rule):
    run, settings, system = (
        (exports / "compare-run", COMPARE, "all") if rule == "compare" else (exports / "run", MEMBERS, rule)
    )
    samples = recordings(corpus, 20_500)[0]
    segments = [segment for _, segment in audio.segments([samples], RATE)]
    stored = index(run) if rule == "compare" else json.loads((exports / rule / "run.index").read_text())
    systems, posteriors = stored["systems"], []
    for name, member in settings.items():
        features = np.stack([tfasc.extract(segment, RATE, **member["features"]) for segment in segments])
        posteriors.append(members.load(run / systems[name]["all"]).score(tf.constant(features))["posteriors"])
    weights = np.load(run / systems[system]["all"] / "posteriors.npz")["weights"]
    expected = fusion.fuse(rule.replace("compare", "mean"), tf.stack(posteriors, axis=1), weights).numpy().mean(axis=0)
    np.testing.assert_allclose(vector(tfasc.load(exports / rule).predict(samples, RATE)), expected, atol=1e-4)


def test_the_wav_signature_takes_any_channels_and_lengths(server, exports, tmp_path):
    contents, expected = [], []
    for samples in (noise(3000), noise((19_000, 2))):
        soundfile.write(wav := io.BytesIO(), samples, RATE, "PCM_16", format="WAV")
        (tmp_path / "a.wav").write_bytes(wav.getvalue())
        contents.append(wav.getvalue())
        expected.append(vector(tfasc.load(exports / "mean").predict(tmp_path / "a.wav")))
    answer = ask(server, "mean", "wav", wav_bytes=np.array(contents, object))
    np.testing.assert_allclose(answer["probabilities"], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("samples", "rate", "cause"), [([0.1], 44_100, "(?s)8000 Hz.*44100"), ([], RATE, "empty"), ([np.nan], RATE, "NaN")]
)
def test_the_export_refuses_bad_audio_with_the_cause(server, samples, rate, cause):
    with pytest.raises(grpc.RpcError, match=cause):
        ask(server, "mean", waveform=np.array([samples], np.float32), sample_rate=np.array([rate], np.int32))


@pytest.mark.parametrize("name", ["calibrated", "compare"])
def test_the_client_learns_the_format_and_gives_the_local_answer(server, exports, name):
    samples = noise(22_050 * (40 if name == "calibrated" else 3))
    remote, local = (tfasc.load(m).predict(samples, 22_050) for m in (f"grpc://{server[0]}/{name}", exports / name))
    np.testing.assert_allclose(vector(remote), vector(local), atol=1e-4)


def test_the_client_says_plainly_what_is_wrong_with_the_server(server, corpus):
    done = command("predict", f"grpc://{server[0]}/other", corpus)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "has no model named other" in done.stderr
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"grpc://127.0.0.1:{mute.getsockname()[1]}/mean"
        with pytest.raises(tfasc.UserError, match=r"did not answer in 0\.3 s"):
            tfasc.load(url, timeout=0.3)
    with pytest.raises(tfasc.UserError, match="No server answers"):
        tfasc.load(url)


def test_the_examples_and_the_smoke_test_run(server, exports, corpus):
    file, url = corpus / "low-slow/place0-0.wav", f"http://{server[1]}/v1/models/mean"
    label = tfasc.load(exports / "mean").predict(file).label

    def run(*words):
        return subprocess.run(words, capture_output=True, text=True, cwd=ROOT / "serving")

    assert run(sys.executable, "request.py", file, url).stdout.split()[0] == label
    if shutil.which("sox") and shutil.which("curl"):
        assert f'"label": "{label}"' in run("./request.sh", file, url).stdout
    assert "answers as" in run(sys.executable, "smoke_test.py", exports / "mean", f"grpc://{server[0]}/mean").stdout
    assert "is off by" in run(sys.executable, "smoke_test.py", exports / "vote", f"grpc://{server[0]}/mean").stderr


def test_no_export_holds_an_op_that_the_server_lacks(exports):
    for name in (*RULES, "compare"):
        (meta,) = SavedModel.FromString((exports / name / "1/saved_model.pb").read_bytes()).meta_graphs
        functions = meta.graph_def.library.function
        nodes = [*meta.graph_def.node, *(node for function in functions for node in function.node_def)]
        assert "RFFT" in {node.op for node in nodes}
        assert not [n.op for n in nodes if any(word in n.op for word in ("PyFunc", "IO>", "Xla", "Cudnn"))]
        assert not [x for x in (*nodes, *functions) if "_XlaMustCompile" in x.attr and x.attr["_XlaMustCompile"].b]
        assert ("wav" in meta.signature_def) == (name != "compare")


def test_the_model_card_states_opensmiles_licence_only_where_it_applies(exports):
    ours, theirs = ((exports / name / "1/MODEL_CARD.md").read_text() for name in ("mean", "compare"))
    assert "openSMILE" in theirs
    assert "openSMILE" not in ours
    assert all(text in ours for text in ("low-slow", "8000 Hz", "72 recordings", "95% interval", "Parameters"))


def test_the_compose_file_is_pinned_bound_to_loopback_and_matches_the_model_config():
    service = yaml.safe_load((ROOT / "serving/compose.yaml").read_text())["services"]["serving"]
    assert service["image"].startswith("tensorflow/serving:2.")
    assert all(port.startswith("127.0.0.1:") for port in service["ports"])
    config = text_format.Parse((ROOT / "serving/config/models.config").read_text(), ModelServerConfig())
    assert config.model_config_list.config[0].base_path == service["volumes"][0]["target"]
