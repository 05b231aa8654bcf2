import json
import re
import shutil
import sys

import numpy as np
import pytest
import soundfile
import tensorflow as tf

import tfasc
from tests import support
from tests.support import EVERYTHING, LDA, MEMBERS, RULES, index, noise, rows, stamps, stored_posteriors, write_rows
from tfasc.models import members


def test_metrics_agree_with_the_predictions(trained):
    table = rows(trained.out / "predictions.csv")
    assert list(table[0]) == ["system", "fold", "file", "label", "predicted", "confidence"]
    assert [list(row.values()) for row in table] == sorted(list(row.values()) for row in table)
    stored = json.loads((trained.out / "metrics.json").read_text())
    assert stored["deploy"] == "calibrated"
    assert list(stored["systems"]) == [*MEMBERS, *RULES]
    for name, system in stored["systems"].items():
        hits = [row["label"] == row["predicted"] for row in table if row["system"] == name]
        assert (len(hits), system["accuracy"], system["folds"]) == (18, np.mean(hits), [np.mean(hits)])
    assert trained.accuracy > 0.5  # Chance is a sixth.


def with_test_labels_shuffled(table, column, value):
    tested = [row for row in table if row[column] == value]
    for row, label in zip(tested, np.roll([row["label"] for row in tested], 4)):
        row["label"] = label
    return table


def test_shuffling_the_test_labels_changes_no_members_posteriors(trained, train, own_corpus, tmp_path):
    manifest = own_corpus / "manifest.csv"
    write_rows(manifest, with_test_labels_shuffled(rows(manifest), "split", "test"))
    shuffled = train({**EVERYTHING, "fusions": {}, "deploy": "none"}, tmp_path / "run", own_corpus)
    assert shuffled.metrics["systems"]["lda"]["accuracy"] < trained.metrics["systems"]["lda"]["accuracy"]
    for system in MEMBERS:
        np.testing.assert_array_equal(*(stored_posteriors(run.out, system, "1") for run in (shuffled, trained)), system)


def test_among_several_folds_shuffling_one_folds_test_labels_changes_none_of_its_posteriors(
    train, own_corpus, tmp_path
):
    manifest = own_corpus / "manifest.csv"
    table = [{**row, "split": "", "fold": int(row["group"][-1]) // 2 + 1} for row in rows(manifest)]
    tuned = {**LDA, "tune": {"space": {"model.shrinkage": [0.01, 1]}}}
    some = {"gru": MEMBERS["gru"], "svm": MEMBERS["svm"], "lda": tuned}
    config = {**EVERYTHING, "members": some, "deploy": "none"}
    write_rows(manifest, table)
    honest = train(config, tmp_path / "honest", own_corpus)
    write_rows(manifest, with_test_labels_shuffled(table, "fold", 1))
    shuffled = train(config, tmp_path / "shuffled", own_corpus)
    for system in (*some, *RULES):
        np.testing.assert_array_equal(*(stored_posteriors(run.out, system, "1") for run in (shuffled, honest)), system)
        assert not np.array_equal(*(stored_posteriors(run.out, system, "2") for run in (shuffled, honest)))


def test_a_given_test_set_is_never_trained_on(trained, corpus):
    scores = tfasc.evaluate(trained.out, corpus, quiet=True)
    assert (scores["recordings"], scores["left_out"]["trained_on"]) == (18, 54)
    assert scores["log_loss"] == pytest.approx(trained.metrics["systems"]["calibrated"]["log_loss"], abs=1e-3)


def test_a_corpus_of_two_sites_is_calibrated_on_splits_by_recording_and_says_so(train, own_corpus, tmp_path):
    table = rows(own_corpus / "manifest.csv")
    write_rows(own_corpus / "manifest.csv", [{**r, "split": "", "group": r["group"][-1] in "01"} for r in table])
    svm = {"features": LDA["features"], "model": {"kind": "svm", "C": [1e-7, 1e-6, 1]}}
    result = train({"members": {"svm": svm}, "deploy": "none"}, tmp_path / "run", own_corpus)
    for fold in result.metrics["corpus"]["folds"]:
        fit = result.out / index(result.out)["systems"]["svm"][fold]
        assert len(np.load(fit / "posteriors.npz")["inner_values"]) == 36
    for text in (str(result), *((result.out / name).read_text() for name in ("results.md", "results.tex"))):
        assert "inner splits are by recording" in text


@pytest.mark.parametrize("name", MEMBERS)
def test_a_folds_saved_member_reproduces_its_rows_from_unaugmented_audio(trained, corpus, name):
    table = [row for row in rows(trained.out / "predictions.csv") if row["system"] == name]
    features = [tfasc.extract(*soundfile.read(corpus / row["file"]), **MEMBERS[name]["features"]) for row in table]
    member = members.load(trained.out / index(trained.out)["systems"][name]["1"])
    posteriors = member.score(tf.constant(np.stack(features)))["posteriors"].numpy()
    assert [index(trained.out)["classes"][best] for best in posteriors.argmax(axis=1)] == [
        r["predicted"] for r in table
    ]
    np.testing.assert_allclose(posteriors.max(axis=1), [float(row["confidence"]) for row in table], atol=1e-4)


def test_the_resolved_config_finds_its_moved_run_finished(trained, tmp_path):
    run = shutil.copytree(trained.out, tmp_path / "moved")
    before = stamps(run, "**/*.*[!k]")
    done = support.command("train", "--config", run / "config.yaml", "--out", run)
    assert done.stdout == f"{trained}\n".replace(str(trained.out), str(run))
    assert stamps(run, "**/*.*[!k]") == before


def test_editing_the_fusions_trains_nothing_and_keeps_the_earlier_results(trained, train, tmp_path):
    run = shutil.copytree(trained.out, tmp_path / "run")
    before = stamps(run, "fits/*/*")
    fusions = {"pair": {"rule": "calibrated", "of": ["gru", "svm"]}}
    result = train({**EVERYTHING, "fusions": fusions, "deploy": "none"}, run)
    assert "pair" in result.metrics["systems"]
    assert stamps(run, "fits/*/*") == before
    assert rows(next(run.glob("earlier/*/predictions.csv"))) == rows(trained.out / "predictions.csv")


def test_a_change_redoes_only_what_depends_on_it(train, own_corpus, tmp_path):
    store, run = tmp_path / "store", tmp_path / "run"
    # Long segments make several shards of this small corpus.
    config = {"members": {"a": LDA, "b": MEMBERS["svm"]}, "feature_store": str(store), "deploy": "none"}
    config["segment_seconds"] = 10
    train(config, run, own_corpus)
    shards, fits = stamps(store, "*/*.tfrecord"), stamps(run, "fits/*/fit.json")
    assert len(shards) > 2

    train(config, run, own_corpus, overrides={"members.a.model.shrinkage": 0.5})
    assert stamps(store, "*/*.tfrecord") == shards
    assert len(stamps(run, "fits/*/fit.json").items() - fits.items()) == 1

    soundfile.write(own_corpus / "low-slow/place0-0.wav", noise(8000), 8000)
    train(config, run, own_corpus)
    assert len(stamps(store, "*/*.tfrecord").items() - shards.items()) == 4  # A shard of each feature, and its copy.


def test_stock_tensorflow_reads_the_records_as_their_readme_says(train, corpus, tmp_path, monkeypatch):
    (code,) = re.findall(r"```python\n(.*?)```", (support.ROOT / "tfrecords/README.md").read_text(), re.S)
    monkeypatch.chdir(tmp_path)
    members = {"frames": {"features": support.MEL, "model": "lda"}}
    train({"members": members, "feature_store": "tfrecords", "deploy": "none"}, tmp_path / "run")
    names = {}
    exec(code, names)
    file, features = next(iter(names["dataset"]))
    expected = tfasc.extract(*soundfile.read(corpus / file.numpy().decode()), **support.MEL)
    np.testing.assert_allclose(features, expected, atol=1e-5)


def test_a_tiny_lopsided_corpus_of_mixed_lengths_and_silence_trains_with_the_defaults(train, tmp_path):
    for label, count, smoothing in (("few", 5, 8), ("many", 15, 1)):
        (tmp_path / "data" / label).mkdir(parents=True)
        for n in range(count):
            samples = noise([1600, 8000, 100_000][n % 3], count + n) * ((label, n) != ("many", 0))
            samples = np.convolve(samples, np.ones(smoothing) / smoothing)
            soundfile.write(tmp_path / "data" / label / f"{n}.wav", samples, [8000, 8000, 11_025][n % 3])
    result = train(
        "default",
        tmp_path / "run",
        tmp_path / "data",
        overrides={"feature_store": tmp_path / "store", "folds": 2, "groups": "files"},
    )
    assert result.accuracy >= 0.9
    assert re.search(r"\(balanced accuracy\)\.\n.*the largest has 75.0% of the recordings", str(result))
    assert np.isfinite(support.vector(tfasc.load(result.out).predict(np.zeros(10), 8000))).all()


def test_a_class_that_a_fold_lacks_is_never_predicted_there(train, own_corpus, tmp_path):
    table = [{**r, "split": "test"} if r["label"] == "low-slow" else r for r in rows(own_corpus / "manifest.csv")]
    write_rows(own_corpus / "manifest.csv", table)
    linear = {name: MEMBERS[name] for name in ("svm", "lda", "kernel")}
    result = train({"members": linear, "fusions": {"f": {}}, "deploy": "none"}, tmp_path / "run", own_corpus)
    assert "low-slow" not in {row["predicted"] for row in rows(result.out / "predictions.csv")}
    assert "tests low-slow without training on it" in str(result)


def test_a_config_that_needs_opensmile_fails_at_once_without_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "opensmile", None)
    with pytest.raises(tfasc.UserError, match=r"pip install '\.\[compare\]'"):
        tfasc.run("wavelets-svm", tmp_path / "never read", tmp_path / "run")


def test_networks_that_train_on_single_subsequences_classify_whole_clips(train, tmp_path):
    alone = {"sequence": {"length": 2, "concatenate": False}}
    networks = {name: {**MEMBERS[name], "augment": alone} for name in ("lstm", "gru", "cnn")}
    result = train({"members": networks, "fusions": {"mean": {"rule": "mean"}}}, tmp_path)
    assert set(result.metrics["systems"]) == {*networks, "mean"}
    found = tfasc.load(tmp_path).predict(noise(8000), 8000)
    assert sum(found.probabilities.values()) == pytest.approx(1, abs=1e-4)
