"""Finding rare sounds from a few examples and unlabelled audio."""

import json

import numpy as np
import pytest

import tfasc
from tests.events.fields import CONFIG, call, field, found, write, write_examples
from tests.support import RATE, command, noise, rows, vector
from tfasc import audio
from tfasc.features import weights
from tfasc.inference import local, timelines

HIDDEN = (20, 95, 130, 200)


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("field")
    write_examples(folder / "examples", 3)
    write(folder / "recordings/north/day.wav", field(240, HIDDEN, seed=1))
    return folder


@pytest.fixture(scope="module")
def detector(train, place):
    return train(CONFIG, place / "run", place / "examples", unlabelled=place / "recordings")


def test_one_class_of_examples_at_another_rate_finds_its_sound_and_nothing_else(detector):
    assert found(detector) == [12, 31, 50]
    assert detector.metrics["sample_rate"] == RATE
    # Two functionals of 16 bands, weighed once in each step.
    macs = round(32 / detector.metrics["step_seconds"])
    assert detector.metrics["systems"]["lda"]["size"] == {"parameters": 33, "bytes": 132, "macs_per_second": macs}


def test_the_alarms_in_the_unlabelled_audio_are_its_hidden_events_and_can_be_played(detector):
    files, ranges = zip(*(row["file"].split("#t=") for row in rows(detector.out / "predictions.csv")))
    middles = sorted(round(np.mean([float(each) for each in both.split(",")]) - 0.5) for both in ranges)
    assert (set(files), tuple(middles)) == ({"recordings/north/day.wav"}, HIDDEN)
    assert detector.metrics["systems"]["lda"]["alarms_per_hour"] == pytest.approx(4 / (240 / 3600))
    assert (detector.out / "report.html").read_text().count("../recordings/north/day.wav#t=") == 4
    assert all(words in str(detector) for words in ("may be real", "threshold", "0 to 10 dB"))


@pytest.mark.parametrize("dead", [np.zeros(5 * RATE, np.float32), noise(5 * RATE) / 1000], ids=["silence", "hiss"])
def test_dead_air_is_no_event(detector, dead):
    assert tfasc.load(detector.out).timeline(dead, RATE) == []


def test_training_again_does_nothing_and_no_features_are_left(train, detector, place):
    written = (detector.out / "metrics.json").stat().st_mtime_ns
    again = train(detector.out / "config.yaml", detector.out, data=None)
    assert (again.metrics, (detector.out / "metrics.json").stat().st_mtime_ns) == (detector.metrics, written)
    assert not list(place.rglob("*.npy"))


@pytest.mark.parametrize("hidden", [(), range(1, 239, 4)], ids=["none", "a quarter of the time"])
def test_one_example_is_enough_however_often_the_sound_is_hidden(train, tmp_path, hidden):
    write(tmp_path / "day.wav", field(240, hidden, seed=2))
    run = train(CONFIG, tmp_path / "run", write_examples(tmp_path / "examples", 1), unlabelled=tmp_path / "day.wav")
    assert found(run) == [12, 31, 50]
    assert run.metrics["systems"]["lda"]["recall"] is None
    assert "recall cannot be tested" in str(run)


def test_a_background_folder_makes_a_detector(train, tmp_path):
    write_examples(tmp_path / "data", 3)
    write(tmp_path / "data/background/day.wav", field(120, (), seed=3))
    run = train(CONFIG, tmp_path / "run", tmp_path / "data")
    assert (run.metrics["task"], run.metrics["corpus"]["classes"]) == ("events", ["owl"])
    assert found(run) == [12, 31, 50]


def test_tracks_examples_and_sampled_unlabelled_audio_come_together(train, place, tmp_path):
    write_examples(tmp_path / "data", 2)
    for number in range(3):
        write(tmp_path / f"data/site{number}.wav", field(30, [3 + number], seed=number))
        (tmp_path / f"data/site{number}.txt").write_text(f"{3 + number}\t{4 + number}\towl\n")
    config = {**CONFIG, "unlabelled_hours": 0.04}
    run = train(config, tmp_path / "run", tmp_path / "data", unlabelled=place / "recordings")
    corpus = run.metrics["corpus"]
    assert (corpus["examples"], corpus["marked_hours"] * 3600, corpus["unlabelled_hours"] * 3600) == pytest.approx(
        (2, 90, 120)
    )
    assert "unlabelled_hours" in json.dumps(run.metrics["findings"])
    assert found(run) == [12, 31, 50]


def test_allowing_more_alarms_lowers_the_threshold(train, detector, place, tmp_path):
    config = {**CONFIG, "alarms_per_hour": 3000}
    eager = train(config, tmp_path, place / "examples", unlabelled=place / "recordings")
    assert eager.metrics["thresholds"]["owl"] <= detector.metrics["thresholds"]["owl"]
    assert eager.metrics["thresholds"]["owl"] == 0.01


def test_examples_alone_are_told_what_to_add(place, tmp_path):
    for words in ([], ["--set=task=events"]):
        done = command("train", "--data", place / "examples", "--out", tmp_path / "run", *words, cwd=tmp_path)
        assert (done.returncode, "--unlabelled DIR" in done.stderr) == (2, True)


@pytest.mark.parametrize("seed", range(20))
def test_the_steps_of_any_sound_cover_it_once(seed):
    samples = int(np.random.default_rng(seed).integers(1, 400_000))
    ends = np.array([end for end, _ in audio.segments([np.zeros(samples)], 61_680, 61_440)])
    is_step, edges = timelines.step_places(ends, 61_680, 61_440, steps=12)
    assert (is_step.sum(), edges[0]) == (len(edges) - 1, 0)
    assert 0 <= samples - edges[-1] < 5120
    assert np.all((np.diff(edges) >= 0) & (np.diff(edges) <= 1.5 * 5120 + 120))


@pytest.fixture(scope="module")
def needs_yamnet():
    if not (weights.folder() / weights.YAMNET).is_file():
        pytest.skip("YAMNet's weights have not been downloaded")


def test_bats_are_refused_by_yamnet_with_the_config_that_hears_them(needs_yamnet, train, tmp_path):
    write_examples(tmp_path / "examples", 2, rate=96_000, hz=30_000)
    night = noise(96_000 * 30)
    night[96_000 * 5 : 96_000 * 6] += call(30_000, 96_000)
    write(tmp_path / "night.wav", night, 96_000)
    done = command("train", "--data=examples", "--unlabelled=night.wav", cwd=tmp_path)
    assert "owl lies above 8 kHz" in done.stderr
    assert "--config default" in done.stderr


@pytest.mark.slow
def test_the_shipped_detector_gives_one_answer_everywhere(needs_yamnet, place, tmp_path):
    words = ["--data", place / "examples", "--unlabelled", place / "recordings", "--set=folds=3", "--out=run"]
    assert command("train", *words, cwd=tmp_path).returncode == 0
    model, samples = tfasc.load(tmp_path / "run"), np.repeat(field(30, (12, 28), seed=9), 2)
    spans = model.timeline(samples, 16_000)
    assert [round((span.start + span.end) / 2 - 0.5) for span in spans] == [12, 28]
    np.testing.assert_allclose(np.diff(model.steps(samples, 16_000).edges)[1:80], 0.32)

    streamed = model.merged(model.stream(np.array_split(samples, 77), 16_000))
    lite = tfasc.load(tfasc.export(tmp_path / "run", tmp_path / "owl.tflite")).timeline(samples, 16_000)
    for others, tolerance in ((streamed, 1e-4), (lite, 0.2)):
        np.testing.assert_allclose([span[:2] for span in others], [span[:2] for span in spans], atol=tolerance)

    graph = local.open_model(model.folder)
    for end in (12.5, 12.7, 13, 15.5):
        for heard in (samples[: round(end * 16_000)], samples[11 * 16_000 : round(end * 16_000)]):
            served = graph("serving_default", {"waveform": heard[None], "sample_rate": np.array([16_000], np.int32)})
            np.testing.assert_allclose(served["probabilities"][0], vector(model.predict(heard, 16_000)), atol=1e-4)


def test_a_classifier_refuses_a_config_of_events():
    with pytest.raises(tfasc.UserError, match="finds events"):
        tfasc.Classifier({**CONFIG, "task": "events"}, sample_rate=RATE).fit([noise(RATE), noise(RATE, 1)], ["a", "b"])
