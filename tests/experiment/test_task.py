"""The task and the channel are decided once, and reach all that is made from a run."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml

import tfasc
from tests import support
from tests.review.reviews import CONFIG, opened, walk, whistle, write
from tfasc.review import playback
from tfasc.runs import record


def checked(data):
    done = support.command("check", "--data", data, "--json")
    return done.returncode, json.loads(done.stdout)


def test_check_gives_scripts_the_task_and_the_events_of_each_class(tmp_path):
    for seed, name in enumerate("abcde"):
        walk(tmp_path / f"{name}.wav", seed)
        (tmp_path / f"{name}.txt").write_text("1\t2.5\tdog\n2\t4\tcar\n5\t6\tdog\n")
    status, reading = checked(tmp_path)
    assert (status, reading["task"], reading["classes"], reading["groups"]) == (0, "events", {"car": 5, "dog": 10}, 5)
    assert {each["severity"] for each in reading["findings"]} == {"note"}


def test_check_gives_scripts_its_errors_too(own_corpus, tmp_path):
    (own_corpus / "low-slow/place0-0.wav").write_bytes(b"RIFF")
    for data, named in [(own_corpus, "place0-0.wav"), (tmp_path / "nowhere", "nowhere")]:
        status, reading = checked(data)
        (message,) = [each["message"] for each in reading["findings"] if each["severity"] == "error"]
        assert (status, named in message) == (2, True)


def test_a_run_keeps_its_task_and_channel_for_evaluating_and_reviewing(corpus, train, tmp_path):
    for number, row in enumerate(support.rows(corpus / "manifest.csv")):
        scene = soundfile.read(corpus / row["file"])[0]
        hiss = np.random.default_rng(number).uniform(-0.9, 0.9, len(scene))
        write(tmp_path / row["split"] / row["file"], np.stack([hiss, scene / 10], axis=1))
    result = train({**CONFIG, "channel": 2}, tmp_path / "run", data=tmp_path / "train")
    run, model = result.out, tfasc.load(result.out)
    config = yaml.safe_load((run / "config.yaml").read_text())
    assert config["task"] == support.index(run)["task"] == result.metrics["task"] == model.task == "single-label"
    assert {recording.channel for recording in record.read(run).recordings} == {model.channel} == {2}
    assert "(channel 2)" in (run / "report.html").read_text()

    assert tfasc.evaluate(run, tmp_path / "test", quiet=True)["accuracy"] > 0.8
    assert tfasc.evaluate(run, tmp_path / "test", quiet=True, channel=1)["accuracy"] < 0.5
    with pytest.raises(tfasc.UserError, match="its task is single-label"):
        tfasc.evaluate(run, tmp_path / "test", task="multi-label")

    with opened(run) as session:
        session.write_manifest()
        heard = session.suspects[0].recording
    assert {(row["task"], row["channel"]) for row in support.rows(run / "review/manifest.csv")} == {
        ("single-label", "2")
    }
    played, rate = soundfile.read(io.BytesIO(playback.render(heard, support.RATE).wav))
    hiss, scene = soundfile.read(heard.file)[0].T
    played = np.interp(np.arange(len(scene)) / support.RATE, np.arange(len(played)) / rate, played)
    assert np.corrcoef(played, scene)[0, 1] > 0.9 > 0.1 > abs(np.corrcoef(played, hiss)[0, 1])

    write(tmp_path / "pool/mono.wav", scene)
    write(tmp_path / "pool/stereo.wav", np.stack([hiss, scene], axis=1))
    with opened(run, tmp_path / "pool") as session:
        channels = {Path(item.file).stem: item.recording.channel for item in session.proposals}
    assert channels == {"mono": None, "stereo": 2}


def test_evaluate_hears_a_mono_file_as_predict_does(corpus, train, tmp_path):
    for row in support.rows(corpus / "manifest.csv"):
        scene = soundfile.read(corpus / row["file"])[0]
        is_mono = row["split"] == "test" and not row["file"].endswith("0.wav")
        write(tmp_path / row["split"] / row["file"], scene if is_mono else np.stack([0 * scene, scene], axis=1))
    run = train({**CONFIG, "channel": 2}, tmp_path / "run", data=tmp_path / "train").out
    tfasc.evaluate(run, tmp_path / "test", quiet=True, out=tmp_path / "each.csv")
    evaluated = [float(row["confidence"]) for row in support.rows(tmp_path / "each.csv")]
    predicted = [each.confidence for each in tfasc.load(run).predict(tmp_path / "test", unknown=False)]
    assert sorted(evaluated) == pytest.approx(sorted(predicted), abs=1e-4)
    with pytest.raises(tfasc.UserError, match="is mono, so it has no channel 2"):
        tfasc.evaluate(run, tmp_path / "test", quiet=True, channel=2)


def test_check_takes_one_class_of_examples_with_unlabelled_audio(tmp_path):
    for seed in range(5):
        write(tmp_path / f"examples/whistle/{'abcde'[seed]}.wav", whistle(1, seed))
    walk(tmp_path / "field/night.wav", 9)
    words = ["check", "--data", tmp_path / "examples", "--json"]
    assert "--unlabelled" in support.command(*words).stderr
    done = support.command(*words, "--unlabelled", tmp_path / "field")
    reading = json.loads(done.stdout)
    assert (done.returncode, reading["task"], reading["classes"]) == (0, "events", {"whistle": 5})
    assert "0.133 minutes of unlabelled audio" in done.stdout
    done = support.command(*words, "--unlabelled", tmp_path / "nowhere")
    assert (done.returncode, "nowhere" in done.stderr) == (2, True)
