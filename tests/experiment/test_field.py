"""Other recorders and unknown sounds, from training to the deployed model."""

import json
import re
import shutil

import numpy as np
import pytest
import soundfile
import soxr

import tfasc
from tests.encoding import write
from tests.inference.small_models import wav_bytes
from tests.support import LDA, MEMBERS, RATE, command, noise, rows, stamps, stored_posteriors, vector, write_rows
from tfasc.cli import printing
from tfasc.exporting import blueprint, lite_file, saved_model
from tfasc.inference import lite, local
from tfasc.scoring import unknown

CONFIG = {
    "recorder": "any",
    "copies": 2,
    "unknown": True,
    "conditions": ["quiet", "phone"],
    "inner_folds": 2,
    "members": {"lda": LDA, "kernel": MEMBERS["kernel"], "gru": MEMBERS["gru"]},
    "fusions": {"fused": {"rule": "learned"}},
}
WHISTLE = (0.3 * np.sin(2 * np.pi * 2500 * np.arange(RATE) / RATE) * (np.arange(RATE) % 4000 < 500)).astype("f")


@pytest.fixture(scope="module")
def manifest(corpus, tmp_path_factory):
    """The corpus, with one of its classes named `unknown`."""
    table = [{**row, "file": corpus / row["file"]} for row in rows(corpus / "manifest.csv")]
    renamed = [{**row, "label": row["label"].replace("low-slow", "unknown")} for row in table]
    return write_rows(tmp_path_factory.mktemp("field") / "manifest.csv", renamed)


@pytest.fixture(scope="module")
def field(train, manifest):
    return train(CONFIG, manifest.with_name("run"), manifest)


@pytest.fixture(scope="module")
def model(field):
    return tfasc.load(field.out)


@pytest.fixture(scope="module")
def familiar(corpus):
    return soundfile.read(corpus / "low-slow/place0-0.wav", dtype="float32")[0]


@pytest.mark.parametrize("gain", [1e-4, 0.25, 30])
def test_a_gain_changes_no_probability(model, corpus, gain):
    samples = soundfile.read(corpus / "high-quick/place3-1.wav", dtype="float32")[0]
    np.testing.assert_allclose(*(vector(model.predict(x, RATE)) for x in (samples, gain * samples)), atol=1e-3)


def test_copies_raise_the_accuracy_on_other_recorders(field, train, manifest, tmp_path):
    same = {"members": {"lda": LDA}, "deploy": "none"}
    without = train(same, tmp_path, manifest)
    before, after = (run.metrics["systems"]["lda"]["conditions"]["simulated"] for run in (without, field))
    assert after["accuracy"] > before["accuracy"]
    assert after["log_loss"] < 0.8 * before["log_loss"]
    assert "set recorder=any" in str(without)


def test_shuffling_the_test_labels_changes_nothing_that_copies_decide(field, train, manifest, tmp_path):
    table = rows(manifest)
    tested = [row for row in table if row["split"] == "test"]
    for row, label in zip(tested, np.roll([row["label"] for row in tested], 4)):
        row["label"] = label
    shuffled = train({**CONFIG, "deploy": "none"}, tmp_path / "run", write_rows(tmp_path / "manifest.csv", table))
    for system, scores in shuffled.metrics["systems"].items():
        np.testing.assert_array_equal(*(stored_posteriors(run.out, system, "1") for run in (shuffled, field)))
        assert scores["unknown_share"] == field.metrics["systems"][system]["unknown_share"]


def test_no_copy_crosses_an_inner_split(train, tmp_path):
    """Under random labels, only a recording's own copy could tell a held-out recording's class."""
    rng = np.random.default_rng(0)
    for number in range(60):
        (tmp_path / f"data/{number % 2}").mkdir(parents=True, exist_ok=True)
        tones = np.sin(np.outer(np.arange(4000), rng.uniform(0.3, 2, 6))).sum(axis=1)
        soundfile.write(tmp_path / f"data/{number % 2}/{number}.wav", 0.05 * tones + noise(4000, number) / 9, RATE)
    features = {"kind": "logmel", "frame_samples": 256, "view": "summary", "functionals": ["detail"]}
    member = {"features": features, "model": {"kind": "kernel", "gamma": 2}}
    config = {"recorder": "any", "groups": "files", "folds": 2, "members": {"kernel": member}, "deploy": "none"}
    result = train(config, tmp_path / "run", tmp_path / "data")
    for stored in map(np.load, result.out.glob("fits/*/posteriors.npz")):
        assert len(stored["inner_values"]) == 4 * 30
        assert stored["inner_values"].max(axis=1).mean() < 0.75


def test_evaluate_gives_the_figures_of_training_under_each_condition(field, manifest):
    words = ["evaluate", field.out, "--data", manifest, "--json", "--set", "conditions=[simulated, quiet, phone]"]
    scores = json.loads(command(*words).stdout)
    trained = field.metrics["systems"]["fused"]
    assert list(trained["conditions"]) == ["simulated", "quiet", "phone"]
    for found, expected in [(scores, trained), *zip(scores["conditions"].values(), trained["conditions"].values())]:
        for key in ("accuracy", "log_loss", "unknown_share"):
            assert found[key] == pytest.approx(expected[key], abs=2e-3)


def test_the_results_and_the_card_say_what_was_and_was_not_tested(field, tmp_path):
    assert re.search(r"% \(simulated\), .*% \(quiet\), .*% \(phone\)\.\n.* are called unknown", str(field))
    assert "| simulated | quiet | phone | called unknown |" in (field.out / "results.md").read_text()
    card = (tfasc.export(field.out, tmp_path) / "MODEL_CARD.md").read_text()
    for text in (card, (field.out / "report.html").read_text()):
        assert all(words in text for words in ("% (phone)", "are called unknown", "It was not tested on"))


def test_a_new_condition_trains_nothing(field, train, manifest, tmp_path):
    run = shutil.copytree(field.out, tmp_path / "run")
    before = stamps(run, "fits/*/*")
    (tmp_path / "rooms").mkdir()
    soundfile.write(tmp_path / "rooms/hall.wav", noise(400) * np.linspace(1, 0, 400), RATE)
    result = train(CONFIG, run, manifest, overrides={"conditions": [tmp_path / "rooms"]})
    assert list(result.metrics["systems"]["fused"]["conditions"]) == ["simulated", "rooms"]
    assert stamps(run, "fits/*/*") == before


def test_strange_sounds_and_silence_are_unknown_in_python_and_in_the_graph(model, familiar):
    sounds = [familiar, WHISTLE, np.zeros(RATE, "f")]
    answers = model.predict(sounds, RATE)
    assert [(answer.label, answer.known) for answer in answers] == [
        ("unknown", known) for known in (True, False, False)
    ]
    assert all(answer.known for answer in model.predict(sounds, RATE, unknown=False))
    inputs = {"waveform": np.stack(sounds), "sample_rate": np.full(3, RATE, np.int32)}
    served = local.open_model(model.folder)("serving_default", inputs)
    assert served["known"].tolist() == [True, False, False]
    assert served["label"].tolist() == [b"unknown"] * 3
    np.testing.assert_allclose(served["novelty"], [answer.novelty for answer in answers], atol=1e-4)


def test_a_tflite_file_knows_what_the_run_knows(field, model, corpus, tmp_path):
    exported = tfasc.load(tfasc.export(field.out, tmp_path / "model.tflite"))
    unheard = soundfile.read(corpus / "low-slow/place3-0.wav", dtype="float32")[0]
    sounds = [unheard, 0.01 * unheard, WHISTLE, 0 * WHISTLE]
    answers, expected = exported.predict(sounds, RATE), model.predict(sounds, RATE)
    assert [answer.known for answer in answers] == [True, True, False, False]
    assert [answer.novelty for answer in answers] == pytest.approx([each.novelty for each in expected], abs=0.1)


@pytest.fixture(scope="module")
def credulous(model, tmp_path_factory):
    """The blueprint of a model to which no sound is novel, so that only the rule for white noise can say so."""
    run = shutil.copytree(model.folder.parents[1], tmp_path_factory.mktemp("credulous") / "run")
    described = blueprint.load(run / "models" / model.folder.name)
    return described._replace(
        parts=described.parts[:1],
        rule="mean",
        fusion=None,
        unknown=unknown.Rule([1.0], threshold=unknown.NEVER),
        channel=2,
        folder=run / "models/credulous",
    )


@pytest.fixture(scope="module")
def credulous_model(credulous):
    saved_model.build(credulous)
    return tfasc.load(credulous.folder)


def test_a_dead_microphone_is_unknown_in_both_exports(credulous, credulous_model, familiar):
    rng = np.random.default_rng(0)
    dither = np.round(rng.random(RATE) - rng.random(RATE)) / 32768
    one_bit = 0.25 + rng.integers(2, size=RATE) / 32768
    dead = [dither, one_bit, noise(RATE) / 1e6, noise(RATE) * 10, soxr.resample(noise(48_000), 48_000, RATE)]
    sounds = np.float32([*dead, familiar, noise(RATE) + WHISTLE / 3])
    expected = [False] * len(dead) + [True, True]
    assert [answer.known for answer in credulous_model.predict(list(sounds), RATE)] == expected
    run = lite.runner(lite_file.converted(credulous))
    assert [unknown.is_known(run(waveform=sound[None])["novelty"][0]) for sound in sounds] == expected


def test_the_wav_signature_hears_the_models_channel(credulous_model, familiar):
    files = [wav_bytes(np.stack([WHISTLE, familiar], axis=1)), wav_bytes(familiar)]
    served = credulous_model.call("wav", {"wav_bytes": np.array(files, object)})
    expected = vector(credulous_model.predict(files[1]))
    np.testing.assert_allclose(served["probabilities"], [expected] * 2, atol=1e-4)
    np.testing.assert_allclose(vector(credulous_model.predict(files[0])), expected, atol=1e-4)


def test_a_class_named_unknown_stays_distinct_in_every_format(model, familiar, tmp_path, capsys):
    soundfile.write(tmp_path / "walk.wav", np.concatenate([familiar, WHISTLE, WHISTLE]), RATE)
    assert [(span.end, span.known) for span in model.timeline(tmp_path / "walk.wav")] == [(1, True), (3, False)]
    printing.timelines(model, [str(tmp_path / "walk.wav")], "csv", 0, True, tmp_path)
    track = [line.split("\t")[2] for line in (tmp_path / "walk.labels.txt").read_text().splitlines()]
    assert track == ["unknown", "unknown (no class)"]
    assert [line.split(",")[3] for line in capsys.readouterr().out.splitlines()[1:]] == track


@pytest.mark.parametrize("option", ["--no-unknown", "--format=dcase2017"])
def test_these_options_always_name_a_class(field, model, tmp_path, option):
    soundfile.write(tmp_path / "whistle.wav", WHISTLE, RATE)
    likeliest = model.classes[vector(model.predict(tmp_path / "whistle.wav")).argmax()]
    printed = command("predict", field.out, "whistle.wav", option, cwd=tmp_path).stdout
    assert printed.splitlines()[-1].split()[1] == likeliest
    assert "no class" not in printed


def test_silence_and_white_noise_are_known_where_they_are_classes(train, tmp_path):
    for number in range(12):
        for label, samples in (("silence", np.zeros(RATE + number)), ("hiss", noise(RATE, number))):
            (tmp_path / "data" / label).mkdir(parents=True, exist_ok=True)
            soundfile.write(tmp_path / "data" / label / f"{number}.wav", samples, RATE)
    config = {"recorder": "any", "unknown": True, "groups": "files", "folds": 2, "members": {"lda": LDA}}
    model = tfasc.load(train(config, tmp_path / "run", tmp_path / "data").out)
    answers = model.predict([np.zeros(RATE), noise(RATE, 0)], RATE)
    assert [(answer.label, answer.known) for answer in answers] == [("silence", True), ("hiss", True)]


def test_a_model_that_trains_on_a_channel_hears_it(train, corpus, tmp_path):
    table = rows(corpus / "manifest.csv")
    for number, row in enumerate(table):
        samples = soundfile.read(corpus / row["file"], dtype="float32")[0]
        write(tmp_path / "data" / row["file"], np.stack([10 * noise(len(samples), number), samples], axis=1), RATE)
    data = write_rows(tmp_path / "data/manifest.csv", table)
    model = tfasc.load(train({"channel": 2, "members": {"lda": LDA}}, tmp_path / "run", data).out)
    stereo, mono = (model.predict([root / row["file"] for row in table]) for root in (data.parent, corpus))
    assert model.channel == 2
    assert [answer.label for answer in stereo] == [answer.label for answer in mono]
    assert np.mean([answer.label == row["label"] for answer, row in zip(stereo, table)]) > 0.8


def test_the_threshold_passes_its_share_of_new_scores():
    rng = np.random.default_rng(0)
    shares = [np.mean(rng.random(1000) > unknown.threshold(rng.random(99), 0.05)) for _ in range(300)]
    assert np.mean(shares) == pytest.approx(0.05, abs=0.005)


def test_a_recordings_nearest_embedding_is_mostly_of_its_class(model, corpus):
    files = sorted(corpus.glob("*/*.wav"))
    embeddings = model.embed(files)
    np.testing.assert_allclose(embeddings[5], model.embed(files[5]), atol=1e-5)
    distances = np.linalg.norm(embeddings[:, None] - embeddings, axis=2) + 1e3 * np.eye(len(files))
    assert np.mean([files[a].parent == files[b].parent for a, b in enumerate(distances.argmin(axis=1))]) > 0.5
