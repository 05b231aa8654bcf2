"""Our .tflite files in the real tflite-runtime and MediaPipe, each in an environment of its own."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soxr

import tfasc
from tests.inference.small_models import LITE_2, beeps, train_beep_detector
from tests.support import MEMBERS, RATE, noise
from tfasc.features import weights
from tfasc.inference import lite

pytestmark = pytest.mark.slow
WITHOUT_NETWORK = ["unshare", "--map-root-user", "--net"]  # MediaPipe reports its use to its makers.
IN_TFLITE_RUNTIME = """
import json, sys, numpy
from tflite_runtime.interpreter import Interpreter

run = Interpreter(sys.argv[1]).get_signature_runner()
outputs = [run(waveform=numpy.float32([segment])) for segment in json.load(sys.stdin)]
print(json.dumps([{name: values.tolist() for name, values in each.items()} for each in outputs]))
"""
IN_MEDIAPIPE = """
import json, sys, numpy
from mediapipe.tasks.python import BaseOptions, audio
from mediapipe.tasks.python.components.containers import AudioData

sounds, rate, options = json.load(sys.stdin)
options = audio.AudioClassifierOptions(BaseOptions(model_asset_path=sys.argv[1]), **options)
with audio.AudioClassifier.create_from_options(options) as classifier:
    results = [classifier.classify(AudioData.create_from_array(numpy.float32(each), rate))[0] for each in sounds]
firsts = [result.classifications[0].categories for result in results]
print(json.dumps([[(category.category_name, category.score) for category in first] for first in firsts]))
"""


def python_with(packages, folder):
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", folder, *packages], check=True)
    return folder / "bin/python"


def answer_of(command, given):
    done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def old_runtime(tmp_path_factory):
    if sys.platform != "linux" or sys.version_info >= (3, 12):
        pytest.skip("tflite-runtime 2.14 has wheels only for Linux, and up to Python 3.11")
    python = python_with(["tflite-runtime==2.14.0", "numpy<2"], tmp_path_factory.mktemp("runtime"))
    return lambda file, segments: answer_of([python, "-I", "-c", IN_TFLITE_RUNTIME, file], segments.tolist())


@pytest.fixture(scope="module")
def mediapipe(tmp_path_factory):
    """A function that gives each sound's labels and scores, as MediaPipe's samples would show them."""
    if not shutil.which("unshare") or subprocess.run([*WITHOUT_NETWORK, "true"], capture_output=True).returncode:
        pytest.skip("MediaPipe must run without a network, and `unshare` cannot arrange that here")
    python = python_with(["mediapipe"], tmp_path_factory.mktemp("mediapipe"))

    def classify(file, sounds, rate, **options):
        command = [*WITHOUT_NETWORK, python, "-I", "-c", IN_MEDIAPIPE, file]
        return answer_of(command, [[sound.tolist() for sound in sounds], rate, options])

    return classify


@pytest.fixture(scope="module")
def every_member(trained, tmp_path_factory):
    return tfasc.export(trained.out, tmp_path_factory.mktemp("every") / "model.tflite")


@pytest.fixture(scope="module")
def with_unknown(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unknown")
    run = train({"members": {"kernel": MEMBERS["kernel"]}, "unknown": True, "simulate": False}, folder / "run").out
    return tfasc.export(run, folder / "model.tflite")


@pytest.fixture(scope="module")
def detector(train, tmp_path_factory):
    if not (weights.folder() / weights.YAMNET).is_file():
        pytest.skip("YAMNet's weights have not been downloaded")
    folder = tmp_path_factory.mktemp("detector")
    return tfasc.export(train_beep_detector(train, folder), folder / "model.tflite")


@pytest.mark.parametrize("name", ["every_member", "with_unknown", "detector"])
def test_tflite_runtime_gives_litert_s_answers(old_runtime, name, request):
    file = request.getfixturevalue(name)
    white = noise((3, lite.read_facts(file)["segment_samples"]))
    segments = np.float32([np.convolve(row, np.ones(width), "same") for row, width in zip(white, (1, 3, 9))])
    run = lite.runner(file.read_bytes())
    for segment, outputs in zip(segments, old_runtime(file, segments), strict=True):
        expected = run(waveform=segment[None])
        np.testing.assert_allclose(outputs["probabilities"], expected["probabilities"], atol=0.02)
        np.testing.assert_allclose(outputs.get("novelty", 0), expected.get("novelty", 0), atol=0.1)
    assert b"2.14.0\0" in file.read_bytes()


def test_mediapipe_names_a_class_or_unknown_at_any_rate(mediapipe, with_unknown, corpus):
    model = tfasc.load(with_unknown)
    familiar = np.concatenate(list(model.intake(corpus / "low-slow/place0-0.wav")))
    whistle = np.float32(0.3 * np.sin(np.arange(RATE)))
    expected = model.predict(familiar, RATE)
    of_familiar, of_whistle = mediapipe(with_unknown, [familiar, whistle], RATE)
    assert of_familiar[0] == ["low-slow", pytest.approx(expected.confidence, abs=1e-3)]
    assert of_whistle == [["unknown", 1]]
    (resampled,) = mediapipe(with_unknown, [soxr.resample(familiar, RATE, 44_100)], 44_100, max_results=1)
    assert [label for label, _ in resampled] == ["low-slow"]


def test_mediapipe_applies_a_detectors_thresholds(mediapipe, detector):
    model = tfasc.load(detector)
    samples, starts = beeps(seed=9)
    with_beep = soxr.resample(samples[round((starts[0] - 1) * RATE) :], RATE, model.sample_rate)
    without = soxr.resample(noise(4 * RATE), RATE, model.sample_rate)
    sounds = [each[: model.segment_samples] for each in (with_beep, without)]
    expected = model.predict(sounds[0], model.sample_rate).confidence
    answers = mediapipe(detector, sounds, model.sample_rate)
    assert answers == [[["beep", pytest.approx(expected, abs=0.02)]], [["background", 1]]]


def test_mediapipe_takes_a_list_of_wanted_labels(mediapipe):
    assert mediapipe(LITE_2, [np.zeros(RATE)], RATE, category_allowlist=["unknown"]) == [[["unknown", 1]]]
