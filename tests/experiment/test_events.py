"""Several labels and events, from training to the deployed model."""

import csv
import json

import numpy as np
import pytest
import soundfile

import tfasc
from tests.support import LDA, MEL, MEMBERS, RATE, command, index, noise, rows, vector, write_rows
from tfasc.corpora.readers import layouts
from tfasc.inference import local

HZ = {"high": 2500, "low": 400}
SPECTRUM = {**MEL, "view": "summary", "functionals": ["mean", "max"]}
CNN = {"kind": "cnn", "filters": [4], "clip_steps": 16, "epochs": 4, "learning_rate": 0.03}
CONFIG = {
    "inner_folds": 2,
    "unknown": True,
    "members": {
        "lda": {"features": SPECTRUM, "model": "lda"},
        "kernel": {"features": SPECTRUM, "model": "kernel"},
        "cnn": {"features": MEL, "model": CNN, "augment": {"mixup": 0.2}},
    },
    "fusions": {rule: {"rule": rule} for rule in ("mean", "log-mean", "calibrated", "learned")},
}


def write_scape(path, events, seed, seconds=20):
    samples, time = noise(seconds * RATE, seed), np.arange(seconds * RATE) / RATE
    for start, end, label in events:
        samples += 0.1 * np.sin(2 * np.pi * HZ[label] * time) * ((time >= start) & (time < end))
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)
    path.with_suffix(".txt").write_text("".join(f"{start}\t{end}\t{label}\n" for start, end, label in events))


def write_scapes(folder, test_labels=tuple(HZ)):
    rng = np.random.default_rng(0)
    for number in range(8):
        events = [
            (start, start + 2, label) for label in HZ for start in rng.uniform(0, 3, 2).round(2) + np.array([1, 11])
        ]
        path = folder / ("train" if number < 6 else "test") / f"{number}.wav"
        write_scape(path, events, number)
        if number >= 6:
            renamed = dict(zip(HZ, test_labels))
            path.with_suffix(".txt").write_text("".join(f"{a}\t{b}\t{renamed[label]}\n" for a, b, label in events))
    return folder


@pytest.fixture(scope="module")
def scapes(tmp_path_factory):
    return write_scapes(tmp_path_factory.mktemp("events") / "scapes")


@pytest.fixture(scope="module")
def detector(train, scapes):
    return train(CONFIG, scapes.with_name("run"), scapes)


@pytest.fixture(scope="module")
def model(detector):
    return tfasc.load(detector.out)


def test_a_tflite_file_finds_the_same_events(detector, model, scapes, tmp_path):
    lite = tfasc.load(tfasc.export(detector.out, tmp_path / "events.tflite"))
    found, expected = lite.timeline(scapes / "test/6.wav"), model.timeline(scapes / "test/6.wav")
    assert lite.decisions == model.decisions
    assert [span.label for span in found] == [span.label for span in expected] != []
    np.testing.assert_allclose([span[:2] for span in found], [span[:2] for span in expected], atol=0.02)


@pytest.fixture(scope="module")
def walk(scapes):
    write_scape(scapes.with_name("new") / "walk.wav", [(2, 6, "low"), (5, 8, "high")], seed=99, seconds=12)
    return scapes.with_name("new") / "walk.wav"


def test_every_kind_of_member_and_rule_finds_the_events_and_the_results_say_so(detector, tmp_path):
    assert detector.metrics["segment_seconds"] == 1
    assert all(system["recall"] > 0.85 for system in detector.metrics["systems"].values())
    assert detector.accuracy > 0.85
    card = (tfasc.export(detector.out, tmp_path) / "MODEL_CARD.md").read_text()
    for text in (str(detector), (detector.out / "report.html").read_text(), card):
        assert "false alarms an hour" in text
        assert "precision" not in text
    found = [row for row in rows(detector.out / "predictions.csv") if row["system"] == "learned" and row["label"]]
    assert sorted(row["predicted"] for row in found) == ["high"] * 4 + ["low"] * 4


def test_swapping_the_test_labels_changes_no_posterior_and_no_answer(detector, train, tmp_path):
    swapped = train({**CONFIG, "deploy": "none"}, tmp_path / "run", write_scapes(tmp_path / "data", ("low", "high")))
    assert swapped.metrics["systems"]["learned"]["by_class"] != detector.metrics["systems"]["learned"]["by_class"]
    ours, theirs = (
        np.load(run.out / index(run.out)["systems"]["lda"]["1"] / "posteriors.npz") for run in (swapped, detector)
    )
    for system, tested in ours.items():
        np.testing.assert_array_equal(tested, theirs[system][: len(tested)])
    ours, theirs = (
        [(row["file"], row["predicted"]) for row in rows(run.out / "predictions.csv")] for run in (swapped, detector)
    )
    assert ours == theirs


def test_a_timeline_has_overlapping_spans_and_its_files_read_back(detector, walk, tmp_path):
    done = command("predict", detector.out, walk, "--timeline", "--steps", "--format=csv", "--out", tmp_path)
    steps = list(csv.DictReader(done.stdout.splitlines()))
    assert (len(steps), steps[0]["start"], steps[-1]["end"]) == (23, "0.000", "12.000")
    assert float(steps[10]["high"]) > 0.5 < float(steps[10]["low"])
    (tmp_path / "walk.wav").symlink_to(walk)
    for written in ("walk.labels.txt", "walk.Table.1.selections.txt"):
        (tmp_path / written).rename(tmp_path / f"{written}.aside")
    for written in ("walk.labels.txt", "walk.Table.1.selections.txt"):
        (tmp_path / f"{written}.aside").rename(tmp_path / "walk.txt")
        spans = layouts.read(tmp_path).recordings
        assert [span.label for span in spans] == ["low", "high"]
        np.testing.assert_allclose([(span.start, span.end) for span in spans], [(2, 6), (5, 8)], atol=0.4)


def test_the_graph_and_python_agree_on_a_long_recording_and_on_one_without_events(model, walk):
    for samples, label in ((soundfile.read(walk, 90_700, dtype="float32")[0], "high;low"), (noise(20_000, 5), "")):
        answer = model.predict(samples, RATE)
        inputs = {"waveform": samples[None], "sample_rate": np.array([RATE], np.int32)}
        served = local.open_model(model.folder)("serving_default", inputs)
        assert (answer.label, served["label"][0].decode(), ";".join(answer.labels)) == (label,) * 3
        np.testing.assert_allclose(served["probabilities"][0], vector(answer), atol=1e-4)
    assert model.timeline(noise(20_000, 5), RATE) == []


def test_evaluate_scores_timelines_and_leaves_out_the_files_that_were_trained_on(detector, scapes, tmp_path):
    out = tmp_path / "each.csv"
    scores = json.loads(command("evaluate", detector.out, "--data", scapes, "--json", "--out", out).stdout)
    by_file = [float(row["segment_based_f1"]) for row in rows(out) if not row["left_out"]]
    assert len(by_file) == 2
    assert min(by_file) - 1e-6 <= scores["segment_based"]["f1"] <= max(by_file) + 1e-6
    assert (scores["recordings"], scores["left_out"]["trained_on"]) == (2, 6)
    assert scores["segment_based"]["f1"] > 0.85
    assert scores["event_based"]["f1"] > 0.3


def test_clips_with_several_labels_train_and_evaluate_alike(train, corpus, tmp_path):
    table = [{**row, "file": corpus / row["file"], "label": None} for row in rows(corpus / "manifest.csv")]
    manifest = [{**row, "labels": row["file"].parent.name.replace("-", ";")} for row in table]
    config = {"members": {"lda": LDA}, "recorder": "any", "copies": 1}
    result = train(config, tmp_path / "run", write_rows(tmp_path / "manifest.csv", manifest))
    trained = result.metrics["systems"]["lda"]
    assert result.metrics["corpus"]["classes"] == ["flutter", "high", "low", "quick", "slow"]
    assert trained["mean_average_precision"] > 0.8
    scores = tfasc.evaluate(result.out, tmp_path / "manifest.csv", quiet=True, out=tmp_path / "each.csv")
    assert {row["file"]: row["predicted"] for row in rows(tmp_path / "each.csv") if not row["left_out"]} == {
        row["file"]: row["predicted"] for row in rows(result.out / "predictions.csv")
    }
    assert (scores["f1"], scores["log_loss"]) == pytest.approx((trained["f1"], trained["log_loss"]), abs=1e-3)


def test_what_cannot_give_several_labels_is_refused_before_extraction(train, scapes, tmp_path):
    config = {
        "members": {"svm": MEMBERS["svm"]},
        "fusions": {"f": {"rule": "vote"}},
        "feature_store": str(tmp_path / "s"),
    }
    with pytest.raises(tfasc.UserError, match=r"members.svm is an SVM.*\nfusions.f has the rule vote"):
        train(config, tmp_path / "run", scapes)
    assert not list(tmp_path.rglob("*.tfrecord"))


def test_scenes_that_are_labelled_by_range_score_as_the_same_clips_as_files(train, corpus, tmp_path):
    table = rows(corpus / "manifest.csv")
    ranged = []
    for group in dict.fromkeys(row["group"] for row in table):
        clips = [row for row in table if row["group"] == group]
        joined = np.concatenate([soundfile.read(corpus / row["file"], dtype="int16")[0] for row in clips])
        soundfile.write(tmp_path / f"{group}.wav", joined, RATE)
        ranged += [{**row, "file": f"{group}.wav", "start": n, "end": n + 1} for n, row in enumerate(clips)]
    config = {"members": {"lda": LDA}, "deploy": "none"}
    by_range = train(config, tmp_path / "a", write_rows(tmp_path / "manifest.csv", ranged)).metrics["systems"]["lda"]
    by_file = train(config, tmp_path / "b").metrics["systems"]["lda"]
    assert (by_range["accuracy"], by_range["log_loss"]) == pytest.approx((by_file["accuracy"], by_file["log_loss"]))
