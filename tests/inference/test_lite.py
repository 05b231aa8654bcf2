"""The .tflite export, and the install that has no TensorFlow."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import httpx
import numpy as np
import pytest
import soundfile
import soxr
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

import tfasc
from tests.support import MEL, MEMBERS, RATE, ROOT, index, launch, noise, vector
from tfasc.exporting import narrowing
from tfasc.inference import lite as lite_reading

FIXTURES = ROOT / "tests/fixtures"


@pytest.fixture(scope="module")
def file(trained, tmp_path_factory):
    """Of every kind of member."""
    path = tmp_path_factory.mktemp("lite") / "model.tflite"
    temporary = tmp_path_factory.mktemp("temporary")
    done = launch("export", trained.out, path, env={**os.environ, "TMPDIR": str(temporary)})
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{path}\n", "")
    assert not list(temporary.iterdir())
    return path


@pytest.fixture(scope="module")
def sound(corpus):
    return corpus / "low-slow/place3-0.wav"


def test_it_answers_as_the_run_does(file, trained, corpus):
    lite, run = tfasc.load(file), tfasc.load(trained.out)
    answers, expected = lite.predict(corpus), run.predict(corpus)
    assert [answer.label for answer in answers] == [answer.label for answer in expected]
    np.testing.assert_allclose([*map(vector, answers)], [*map(vector, expected)], atol=0.03)
    np.testing.assert_allclose(lite.embed(noise(RATE), RATE), run.embed(noise(RATE), RATE), atol=1e-3)


def test_networks_that_keep_every_step_convert_too(train, sound, tmp_path):
    """As the first of the two layers of the paper's GRU does."""
    members = {name: MEMBERS[name] | {"features": MEL} for name in ("lstm", "gru")}
    deeper = {"members.lstm.model.pooling": "mean", "members.gru.model.units": [4, 4], "epochs": 1}
    deeper["members.gru.model.clip_steps"] = 8
    config = {"members": members, "fusions": {"both": {"rule": "mean"}}, "simulate": False}
    run = train(config, tmp_path / "run", overrides=deeper).out
    models = [tfasc.load(each) for each in (tfasc.export(run, tmp_path / "deep.tflite"), run)]
    np.testing.assert_allclose(*(vector(model.predict(sound)) for model in models), atol=1e-4)


def test_small_is_under_a_megabyte_at_48_khz(train, tmp_path):
    for number in range(80):  # With their copies, more than its members keep.
        path = tmp_path / f"sounds/{'ab'[number % 2]}/{number}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, np.convolve(noise(2 * 48_000, number), [1, (-1) ** number], "same"), 48_000)
    quick = {"folds": 2, "simulate": False, "groups": "files", "feature_store": tmp_path / "store"}
    run = train("small", tmp_path / "run", tmp_path / "sounds", overrides=quick).out
    file = tfasc.export(run, tmp_path / "small.tflite")
    assert file.stat().st_size < 1e6
    assert tfasc.load(file).predict(path).label == "b"


def test_evaluate_leaves_out_what_it_was_trained_on(file, trained, corpus):
    scores = tfasc.evaluate(file, corpus, quiet=True)
    assert (scores["left_out"]["trained_on"], scores["accuracy"]) == (54, pytest.approx(trained.accuracy))


def test_it_has_one_signature_only_built_in_ops_and_its_facts(file, trained, capfd):
    interpreter = Interpreter(str(file))
    outputs = interpreter.get_signature_runner()(waveform=noise((1, RATE)))
    assert outputs["probabilities"].shape == (1, 6)
    assert "WARNING" not in capfd.readouterr().err
    model = schema.ModelT.InitFromPackedBuf(file.read_bytes(), 0)
    assert not [code.customCode for code in model.operatorCodes if code.customCode]
    assert {schema.TensorType.INT8, schema.TensorType.FLOAT16} < {tensor.type for tensor in model.subgraphs[0].tensors}
    archive = zipfile.ZipFile(file)
    assert archive.read("labels.txt").decode().splitlines() == index(trained.out)["classes"]
    assert json.loads(archive.read("tfasc.json"))["sample_rate"] == RATE
    assert not [name for name in archive.namelist() if name.startswith("yamnet")]


def test_every_tensor_has_a_name_of_its_own(file):
    names = [tensor.name for tensor in schema.ModelT.InitFromPackedBuf(file.read_bytes(), 0).subgraphs[0].tensors]
    assert all(names)
    assert len(set(names)) == len(names)


@pytest.mark.parametrize(("bits", "most_error"), [(8, 0.01), (4, 0.16)])
def test_quantised_rows_stay_near_their_values(bits, most_error):
    matrix = noise((20, 300)) * np.geomspace(1e-3, 1e3, 20, dtype="f")[:, None]
    integers, scales = narrowing.quantised(matrix, bits)
    assert np.abs(integers).max() == 2 ** (bits - 1) - 1
    assert (np.std(integers * scales[:, None] - matrix, axis=1) / matrix.std(axis=1)).max() < most_error


def test_the_short_script_gives_our_answer_at_another_rate_and_length(file, sound, tmp_path):
    samples = np.resize(soundfile.read(sound)[0], int(2.5 * RATE))
    soundfile.write(tmp_path / "long.wav", soxr.resample(samples, RATE, 44_100), 44_100)
    script = [sys.executable, ROOT / "serving/classify.py", file, tmp_path / "long.wav"]
    _, label, confidence = subprocess.check_output(script, text=True).split("\t")
    expected = tfasc.load(file).predict(tmp_path / "long.wav")
    assert (label, float(confidence)) == (expected.label, pytest.approx(expected.confidence, abs=0.02))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-500], "cut short"),
        (lambda content: content[:9000] + bytes([content[9000] ^ 1]) + content[9001:], "damaged"),
        (lambda content: b"", "not written by tfasc"),
    ],
)
def test_a_damaged_file_is_refused_by_name(file, tmp_path, damage, message):
    (tmp_path / "bad.tflite").write_bytes(damage(file.read_bytes()))
    with pytest.raises(tfasc.UserError, match=rf"bad\.tflite .*{message}"):
        tfasc.load(tmp_path / "bad.tflite")


def test_any_flipped_bit_in_the_zip_records_is_harmless_or_refused_by_name(tmp_path):
    whole = FIXTURES / "lite-format-1/model.tflite"
    content, facts = whole.read_bytes(), lite_reading.read_facts(whole)
    archive = content[facts["model_bytes"] :]
    first_record = archive.index(b"PK\1\2")
    outcomes = []
    for place in [*range(30), *range(first_record, first_record + 46), *range(len(archive) - 22, len(archive))]:
        for bit in range(8):
            damaged = bytearray(content)
            damaged[facts["model_bytes"] + place] ^= 1 << bit
            (tmp_path / "bad.tflite").write_bytes(damaged)
            try:
                outcomes.append(lite_reading.read_facts(tmp_path / "bad.tflite") == facts)
            except tfasc.UserError as error:
                outcomes.append("bad.tflite" in str(error))
    assert all(outcomes)


def test_a_model_that_narrowing_spoils_is_not_written(tmp_path, monkeypatch, train):
    run = train({"members": {"kernel": MEMBERS["kernel"]}, "simulate": False}, tmp_path / "run").out
    quantised = narrowing.quantised
    monkeypatch.setattr(narrowing, "quantised", lambda matrix, bits: quantised(matrix[::-1], bits))
    with pytest.raises(tfasc.UserError, match="answers otherwise"):
        tfasc.export(run, tmp_path / "model.tflite")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_an_export_replaces_no_other_file_or_model(trained, tmp_path):
    (tmp_path / "mine.tflite").write_text("mine")
    with pytest.raises(tfasc.UserError, match="not a model of tfasc"):
        tfasc.export(trained.out, tmp_path / "mine.tflite")
    assert (tmp_path / "mine.tflite").read_text() == "mine"
    other = shutil.copy(FIXTURES / "lite-format-1/model.tflite", tmp_path)
    with pytest.raises(tfasc.UserError, match=r"has classes .*--force"):
        tfasc.export(trained.out, other)


def test_a_run_whose_members_are_gone_or_unrecorded_says_to_train_again(trained, tmp_path):
    run = shutil.copytree(trained.out, tmp_path / "run")
    shutil.rmtree(run / "fits")
    for each in (run, FIXTURES / "run-format-1"):
        with pytest.raises(tfasc.UserError, match=r"Train .*again"):
            tfasc.export(each, tmp_path / "model.tflite")


@pytest.mark.parametrize("number", [1, 2])
def test_a_file_of_each_format_gives_the_answer_that_it_gave(number):
    expected = json.loads((FIXTURES / f"lite-format-{number}/answer.json").read_text())
    samples = (0.05 * np.random.RandomState(0).standard_normal(RATE)).astype("f")
    answer = tfasc.load(FIXTURES / f"lite-format-{number}/model.tflite").predict(samples, RATE)
    assert answer.probabilities == pytest.approx(expected["probabilities"], abs=0.01)
    assert answer.novelty == pytest.approx(expected["novelty"], abs=0.01)


@pytest.mark.slow
def test_the_light_install_is_small_and_predicts_and_serves(file, sound, trained, tmp_path):
    full, light = (tomllib.loads(path.read_text()) for path in (ROOT / "pyproject.toml", ROOT / "lite/pyproject.toml"))
    assert set(light["project"]["dependencies"]) - set(full["project"]["dependencies"]) == {"numpy>=2.0"}
    uv, venv = Path(sys.executable).with_name("uv"), tmp_path / "venv"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, venv], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", venv, ROOT / "lite"], check=True)
    assert not list(venv.glob("lib/*/site-packages/tensorflow*"))
    assert sum(path.stat().st_size for path in (venv / "lib").rglob("*")) < 400e6
    options = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": ""}, "text": True}

    def run(*words):
        return subprocess.run([venv / "bin/tfasc", *words], capture_output=True, **options)

    label = tfasc.load(file).predict(sound).label
    assert json.loads(run("predict", file, sound, "--json").stdout)["label"] == label
    assert run("predict", file, sound, "--timeline").returncode == 0
    assert label in next(tmp_path.glob("timelines/*.labels.txt")).read_text()
    for words in (["predict", trained.out, sound], ["train", "--data", sound.parents[1]]):
        assert "the light install runs only .tflite files" in run(*words).stderr

    with subprocess.Popen([venv / "bin/tfasc", "serve", file, "--port=0"], stdout=subprocess.PIPE, **options) as server:
        try:
            address = next(word for word in server.stdout.readline().split() if word.startswith("http"))
            answer = httpx.post(httpx.URL(address).join("/predict"), content=sound.read_bytes(), timeout=60)
            assert answer.json()["label"] == label
        finally:
            server.terminate()


FORKING = """
import multiprocessing, sys, numpy, tfasc
model = tfasc.load(sys.argv[1])
sounds = list(numpy.random.default_rng(0).standard_normal((70, 8000)) * numpy.linspace(0.01, 1, 70)[:, None])

def answers():
    return [answer.probabilities for answer in model.predict(sounds, 8000)]

assert answers() == [model.predict(sound, 8000).probabilities for sound in sounds]
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(answers).get(60) == answers()
"""


def test_a_batch_gives_what_each_gives_alone_in_a_forked_process_too():
    file = FIXTURES / "lite-format-1/model.tflite"
    done = subprocess.run([sys.executable, "-c", FORKING, file], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
