"""`yamnet` as a model, with its own classes."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr
from ai_edge_litert.interpreter import Interpreter

import tfasc
from tests.inference.small_models import SCENES
from tests.support import command, noise, vector
from tfasc.features import weights

RATE = 16_000


@pytest.fixture(scope="module")
def yamnet():
    if not (weights.folder() / weights.YAMNET).is_file():
        pytest.skip("YAMNet's weights have not been downloaded")
    return tfasc.load("yamnet")


@pytest.fixture(scope="module")
def rooster_at_five(real_data):
    """Faint noise, with a rooster in it from 5 s."""
    samples, rate = soundfile.read(min(real_data.glob("esc10/*Rooster/*.ogg")), dtype="float32")
    crowing = soxr.resample(samples, rate, RATE)
    mixture = noise(15 * RATE) / 20
    mixture[5 * RATE : 5 * RATE + len(crowing)] += crowing
    return mixture


def test_a_patch_gets_the_scores_of_the_makers_file_at_one_level(yamnet):
    patch = np.float32(np.sin(2 * np.pi * np.arange(15_600) / 16))
    interpreter = Interpreter(str(weights.yamnet()))
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], patch * 0.05 / patch.std())
    interpreter.invoke()
    (expected,) = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    answer = yamnet.predict(patch / 500, RATE)
    np.testing.assert_allclose(vector(answer), expected, atol=0.02)
    np.testing.assert_allclose(yamnet.embed(patch / 500, RATE), vector(answer))
    assert "Beep, bleep" in answer.labels
    assert (yamnet.task, len(yamnet.classes), yamnet.classes[0]) == ("events", 521, "Speech")


def test_a_rooster_is_found_where_it_crows(yamnet, rooster_at_five):
    (crow,) = (span for span in yamnet.timeline(rooster_at_five, RATE) if span.label == "Crowing, cock-a-doodle-doo")
    assert 4.5 < crow.start < crow.end < 10


def test_digital_silence_is_silence(yamnet):
    assert yamnet.predict(np.zeros(2 * RATE), RATE).labels == ("Silence",)


def test_the_command_needs_no_tensorflow(yamnet, rooster_at_five, tmp_path):
    soundfile.write(tmp_path / "farm.wav", rooster_at_five, RATE)
    script = "import sys; sys.modules['tensorflow'] = None; from tfasc import cli; cli.main()"
    words = [sys.executable, "-c", script, "predict", "yamnet", tmp_path / "farm.wav", "--json"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.stderr == ""
    assert "Chicken, rooster" in json.loads(done.stdout)["labels"]


def test_a_path_of_that_name_makes_two_readings_and_each_has_its_spelling(yamnet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SCENES, "yamnet")
    with pytest.raises(tfasc.UserError, match=r"two readings.*write \./yamnet") as refusal:
        tfasc.load("yamnet")
    assert tfasc.load("./yamnet").classes == tfasc.load(SCENES).classes
    assert tfasc.load(str(refusal.value).rpartition("its file: ")[2]).classes == yamnet.classes


def test_missing_or_damaged_weights_name_the_command_to_run(tmp_path, monkeypatch):
    monkeypatch.setenv("TFASC_MODELS", str(tmp_path))
    assert "is missing. Run: tfasc download yamnet" in command("predict", "yamnet", "a.wav").stderr
    (tmp_path / weights.YAMNET).write_text("<html>Not found</html>")
    assert "Delete it, and run: tfasc download yamnet" in command("predict", "yamnet", "a.wav").stderr
