import enum
import json
import os
import pickle
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
import soundfile
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_set_params

import tfasc
from tests.support import LDA, LSTM, MEMBERS, RATE, noise, rows, vector, write_rows
from tfasc.data import records
from tfasc.estimator import labels
from tfasc.experiment import deploying, planning, systems, tasks
from tfasc.features import hearings
from tfasc.plugins import configure
from tfasc.work import standing

SMALL = {"members": {"lda": LDA}, "unknown": True, "simulate": False}
TUNED = {**LDA, "tune": {"space": {"features.bands": [8, 16]}, "algorithm": "grid"}}
MIXED = {
    "members": {"lstm": LSTM, "svm": MEMBERS["svm"], "tuned": TUNED},
    "fusions": {"fused": {"rule": "learned"}},
    "recorder": "any",
    "copies": 1,
    "inner_folds": 2,
    "simulate": False,
    "unknown": True,
}
WITH_PLUGIN = {"members": {"mine": {"features": {"kind": "sketch", "view": "summary"}, "model": "lda"}}}
PLUGIN = """
import tensorflow as tf
import tfasc

weights = tf.Variable(tf.random.normal([100, 8]))


@tfasc.register_feature("sketch")
def sketch(waveform, sample_rate):
    return tf.math.log(tf.square(tf.signal.frame(waveform, 100, 100) @ weights) + 1e-3)
"""


class Place(enum.Enum):
    PARK = "park"
    BUS = "bus"


@pytest.fixture(scope="module", autouse=True)
def in_this_process():
    """As the fixture `train` does it. One test has real workers."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(standing, "Pool", lambda seats, log: ThreadPoolExecutor(1))
        patch.setattr(standing, "_waiting", [])
        patch.setattr(deploying, "_prepare_worker", lambda *arguments: None)
        yield


@pytest.fixture(scope="module")
def table(corpus):
    """In the order of the files, with each one's path and samples."""
    frame = pd.DataFrame(rows(corpus / "manifest.csv")).sort_values("file", ignore_index=True)
    frame["file"] = [str(corpus / file) for file in frame["file"]]
    frame["waveform"] = [soundfile.read(file, dtype="float32")[0] for file in frame["file"]]
    return frame


@pytest.fixture(scope="module")
def training(table):
    return table[table["split"] == "train"]


@pytest.fixture(scope="module")
def testing(table):
    return table[table["split"] == "test"]


@pytest.fixture(scope="module")
def fitted(training):
    return tfasc.Classifier(SMALL, RATE).fit(training["waveform"], training["label"], training["group"])


@pytest.fixture
def empty_folders(tmp_path, monkeypatch):
    """The working directory and the temporary folder. It gives what is in them."""
    for name in ("work", "temp"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    return lambda: [*tmp_path.glob("work/*"), *tmp_path.glob("temp/*")]


def test_a_fit_gives_the_probabilities_of_the_model_that_train_deploys(train, training, testing, tmp_path):
    run = train(MIXED, tmp_path / "run")
    expected = tfasc.load(run.out).predict(list(testing["file"]))

    shuffled = training.sample(frac=1, random_state=0)
    classifier = tfasc.Classifier(MIXED).fit(shuffled["file"], shuffled["label"], shuffled["group"])
    np.testing.assert_allclose(classifier.predict_proba(testing["file"]), list(map(vector, expected)), atol=2e-4)
    np.testing.assert_allclose(classifier.novelty(testing["file"]), [each.novelty for each in expected], atol=1e-3)
    (search,) = run.metrics["tuning"]["tuned"].values()
    assert classifier.tuned_ == {"tuned": search["best"]["values"]}


def test_arrays_give_what_their_files_give_and_groups_are_found_as_train_finds_them(train, training, tmp_path):
    manifest = write_rows(tmp_path / "files.csv", training[["file", "label"]].to_dict("records"))
    model = tfasc.load(train({**SMALL, "folds": 2}, tmp_path / "run", manifest).out)
    classifier = tfasc.Classifier(SMALL).fit(training["file"], training["label"])
    assert any("By file names" in note for note in classifier.notes_)
    sound = noise(RATE)
    classifier.set_params(sample_rate=RATE)
    np.testing.assert_allclose(classifier.predict_proba([sound])[0], vector(model.predict(sound, RATE)), atol=1e-6)
    np.testing.assert_allclose(classifier.transform([sound])[0], model.embed(sound, RATE), atol=1e-5)

    places = [f"{label} {file.rpartition('-')[0]}" for file, label in zip(training["file"], training["label"])]
    from_files = clone(classifier).fit(training["file"], training["label"], places)
    from_arrays = clone(classifier).fit(np.stack(training["waveform"]), training["label"], places)
    np.testing.assert_allclose(from_arrays.predict_proba([sound]), from_files.predict_proba([sound]), atol=1e-6)


def test_every_form_of_x_gives_the_same_answers(fitted, testing):
    expected = fitted.predict_proba(testing["file"])
    matrix = np.stack(testing["waveform"])
    forms = [
        matrix,
        matrix.tolist(),
        pd.DataFrame(matrix),
        np.stack([matrix, matrix], axis=2),
        testing["waveform"],
        testing[["file"]],
        testing["file"].to_numpy(str),
        iter(testing["file"]),
        [soundfile.read(file, dtype="int16")[0] for file in testing["file"]],
    ]
    for form in forms:
        np.testing.assert_allclose(fitted.predict_proba(form), expected, atol=1e-5)
    assert fitted.score(matrix, testing["label"]) > 0.8


def test_lengths_may_differ_rows_may_repeat_and_a_class_may_be_one_recording(training, testing):
    few = training[training["label"].isin(["low-slow", "high-fast"])]
    waveforms = [np.resize(waveform, 6000 + 500 * row) for row, waveform in enumerate(few["waveform"])]
    X = [*waveforms, few["file"].iloc[0], few["file"].iloc[0], noise(RATE)]
    y = [*few["label"], few["label"].iloc[0], few["label"].iloc[0], "noise"]
    classifier = tfasc.Classifier(SMALL, RATE).fit(X, y)
    held_out = testing[testing["label"].isin(few["label"])]
    assert classifier.score(held_out["waveform"], held_out["label"]) == 1


def test_numbers_come_back_as_given_in_scikit_learns_order(fitted, training, testing):
    number_of = dict(zip(fitted.classes_, [10, 9, -1, 2, 100, 0]))
    numbered = clone(fitted).fit(training["waveform"], training["label"].map(number_of), training["group"])
    assert numbered.classes_.tolist() == [-1, 0, 2, 9, 10, 100]
    predicted = numbered.predict(testing["waveform"])
    assert predicted.dtype.kind == "i"
    assert np.mean(predicted == testing["label"].map(number_of)) > 0.8
    assert (numbered.classes_[numbered.predict_proba(testing["waveform"]).argmax(axis=1)] == predicted).all()


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([True, False, True], [False, True]),
        ([2.0, 0.5, 2.0], [0.5, 2.0]),
        (["dog", "Dog", "a;b"], ["Dog", "a;b", "dog"]),
        ([Place.PARK, Place.BUS, Place.BUS], [Place.BUS, Place.PARK]),
        (["x", 1, 1], [1, "x"]),
        (pd.Series(["b", "a", "b"], dtype="category"), ["a", "b"]),
        (np.array([[3], [1], [3]]), [1, 3]),
    ],
)
def test_labels_keep_their_values_and_types(y, classes):
    read = labels.read(y, 3)
    assert [(each, type(each)) for each in read.classes.tolist()] == [(each, type(each)) for each in classes]
    assert len(set(read.names)) == len(classes)


def test_an_indicator_matrix_gives_one_back(training, testing):
    def matrix(frame):
        columns = {word: frame["label"].str.contains(word) for word in ("low", "fast")}
        return pd.DataFrame({**columns, "never": False}).astype(np.int8)

    classifier = tfasc.Classifier(SMALL, RATE).fit(training["waveform"], matrix(training), training["group"])
    assert classifier.classes_.tolist() == ["low", "fast", "never"]
    predicted = classifier.predict(testing["waveform"])
    assert predicted.dtype == np.int8
    assert np.mean(predicted == matrix(testing).to_numpy()) > 0.9
    assert not classifier.predict_proba(testing["waveform"])[:, 2].any()
    with pytest.raises(tfasc.UserError, match="no novelty"):
        classifier.novelty(testing["waveform"])


def test_predict_gives_a_class_even_where_the_novelty_says_unknown(fitted, testing):
    tone = np.sin(np.arange(RATE, dtype=np.float32))
    assert fitted.novelty([tone])[0] > 0 > np.median(fitted.novelty(testing["waveform"]))
    assert fitted.model_.predict(tone, RATE).label == "unknown"
    assert fitted.predict([tone])[0] in fitted.classes_


def test_a_grid_search_reaches_settings_and_routes_groups_to_the_fit(training, monkeypatch):
    groups_seen = []
    train_deployed = deploying.train

    def spy(config, listing, *arguments):
        groups_seen.append({recording.group for recording in listing.recordings})
        return train_deployed(config, listing, *arguments)

    monkeypatch.setattr(deploying, "train", spy)
    grid = {"members.lda.features.bands": np.array([1, 16])}
    search = GridSearchCV(tfasc.Classifier(SMALL, RATE), grid, cv=GroupKFold(2), error_score="raise")
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(list(training["waveform"]), training["label"], groups=training["group"])
    assert search.best_params_ == {"members.lda.features.bands": 16}
    assert search.best_estimator_.get_params()["members__lda__features__bands"] == 16
    assert groups_seen[0] < groups_seen[-1] == set(training["group"])


def test_parameters_survive_clone_and_a_mistake_in_one_is_named(fitted):
    overrides = {"seed": 1}
    classifier = tfasc.Classifier(SMALL, overrides=overrides).set_params(members__lda__balance=False, quiet=False)
    assert overrides == {"seed": 1}
    assert clone(classifier).get_params() == classifier.get_params()
    assert classifier.overrides == {"seed": 1, "members.lda.balance": False}
    assert is_classifier(classifier)
    check_set_params("Classifier", classifier)
    for expected in (tfasc.UserError, ValueError):
        with pytest.raises(expected, match="Did you mean copies"):
            classifier.set_params(copiess=1)
    with pytest.raises(NotFittedError):
        clone(fitted).predict([noise(RATE)])


def test_it_transforms_a_column_in_a_pipeline(training, testing):
    columns = ColumnTransformer([("sound", tfasc.Classifier(SMALL), "file")]).set_output(transform="pandas")
    pipeline = make_pipeline(columns, LogisticRegression()).fit(training, training["label"])
    assert pipeline.score(testing, testing["label"]) > 0.8
    assert pipeline[-1].feature_names_in_[0] == "sound__embedding0"


def test_a_second_fit_computes_only_the_features_of_new_recordings(training, monkeypatch):
    heard = []
    hear = hearings.heard
    records._recent.clear()
    monkeypatch.setattr(hearings, "heard", lambda *arguments: heard.append(1) or hear(*arguments))
    classifier = tfasc.Classifier(SMALL, RATE)
    classifier.fit(training["waveform"][::2], training["label"][::2])
    remembering = classifier.fit(training["waveform"], training["label"]).predict_proba([noise(RATE)])
    assert len(heard) == len(training)

    records._recent.clear()
    monkeypatch.setattr(records, "RECENT_BYTES", 0)
    forgetting = classifier.fit(training["waveform"], training["label"]).predict_proba([noise(RATE)])
    np.testing.assert_allclose(remembering, forgetting, atol=1e-3)


def test_the_memory_of_features_drops_what_was_used_longest_ago():
    memory = records._recent
    nearly_half = np.broadcast_to(np.uint8(0), int(records.RECENT_BYTES * 0.45))
    memory["first"] = memory["second"] = nearly_half
    memory.get("first")
    memory["third"] = nearly_half
    assert set(memory) == {"first", "third"}
    memory.clear()


def test_an_export_gives_the_same_answers_and_claims_no_accuracy(fitted, testing, tmp_path):
    version = pickle.loads(pickle.dumps(fitted)).export(tmp_path / "export")
    exported = tfasc.load(version).predict(list(testing["file"]))
    np.testing.assert_allclose(list(map(vector, exported)), fitted.predict_proba(testing["file"]), atol=1e-6)
    assert "Not measured" in (version / "MODEL_CARD.md").read_text()


def test_a_tflite_file_holds_the_weights_that_a_plugin_drew_for_training(training, testing, tmp_path, monkeypatch):
    monkeypatch.setattr(deploying, "_prepare_worker", lambda folder, run, sources: tasks.load_plugins(sources))
    plugin = tmp_path / "mine.py"
    plugin.write_text(PLUGIN)
    classifier = tfasc.Classifier(WITH_PLUGIN, plugins=plugin).fit(training["file"], training["label"])

    plugin.write_text(f"{PLUGIN}\n")
    configure(WITH_PLUGIN, None, None, [plugin])  # Which draws other weights, as it does where workers train.
    exported = tfasc.load(classifier.export(tmp_path / "model.tflite")).predict(list(testing["file"]))
    np.testing.assert_allclose(list(map(vector, exported)), classifier.predict_proba(testing["file"]), atol=0.05)


def test_two_plugins_with_a_kind_of_one_name_can_be_used_in_turn(tmp_path):
    first, second = tmp_path / "first.py", tmp_path / "second.py"
    first.write_text(PLUGIN)
    second.write_text(PLUGIN.replace("1e-3", "1e-2"))
    for file in (first, second, first):
        (source,) = planning.plugin_sources(configure(WITH_PLUGIN, None, None, [file]))
        assert source.path == file


def test_it_leaves_no_files_even_after_an_error(training, empty_folders, monkeypatch):
    classifier = tfasc.Classifier(SMALL, RATE).fit(training["waveform"], training["label"])
    classifier.predict(training["waveform"][:1])
    assert not empty_folders()

    train_systems = systems.train

    def interrupt(*arguments):
        train_systems(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(systems, "train", interrupt)
    with pytest.raises(KeyboardInterrupt):
        classifier.fit(training["waveform"], training["label"])
    assert not empty_folders()


@pytest.mark.slow
def test_a_plugins_model_is_fitted_in_scikit_learns_workers_and_its_pickle_needs_no_plugin(training, tmp_path):
    plugin = tmp_path / "mine.py"
    plugin.write_text(PLUGIN)
    files, y = list(training["file"]), list(training["label"])
    (tmp_path / "job").write_bytes(pickle.dumps((tfasc.Classifier(WITH_PLUGIN, plugins=[plugin]), files, y)))
    script = """
import json, pathlib, pickle, tfasc
from sklearn.model_selection import cross_validate
classifier, files, y = pickle.loads(pathlib.Path("job").read_bytes())
done = cross_validate(classifier, files, y, cv=2, n_jobs=2, return_estimator=True, return_indices=True)
pathlib.Path("mine.py").unlink()
tested = done["indices"]["test"][0]
unpickled = done["estimator"][0].score([files[row] for row in tested], [y[row] for row in tested])
print(json.dumps([done["test_score"][0], unpickled]))
"""
    (tmp_path / "temp").mkdir()
    environment = {**os.environ, "TMPDIR": str(tmp_path / "temp")}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    in_worker, unpickled = json.loads(done.stdout)
    assert in_worker == unpickled > 1 / 6
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["job", "temp"]


def test_scikit_learns_workers_share_a_large_array_without_a_word():
    script = """
import joblib, numpy, tfasc
tfasc.Classifier()
print(sum(joblib.Parallel(2)(joblib.delayed(numpy.sum)(x) for x in [numpy.ones(500_000)] * 2)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1000000.0\n", "")


def test_cross_val_score_takes_a_matrix_of_waveforms(table):
    X = np.stack(table["waveform"])
    scores = cross_val_score(
        tfasc.Classifier(SMALL, RATE), X, table["label"], groups=table["group"], cv=GroupKFold(2), scoring="roc_auc_ovr"
    )
    assert scores.min() > 0.9


def test_one_recording_of_each_class_is_fitted_with_a_warning():
    with pytest.warns(UserWarning, match="nothing to calibrate on"):
        tfasc.Classifier(SMALL, RATE).fit([noise(RATE), np.sin(np.arange(RATE) / 2)], ["noise", "tone"])


TWO = [noise(RATE, 0), noise(RATE, 1)]


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"sample_rate": None}, (TWO, [0, 1]), "sample_rate is None"),
        ({"sample_rate": 16}, (TWO, [0, 1]), "sample rate of 16 Hz"),
        ({"overrides": ["seed=1"]}, (TWO, [0, 1]), "Give a dict of settings"),
        ({"workers": 0}, (TWO, [0, 1]), "workers is 0"),
        ({"overrides": {"deploy": "none"}}, (TWO, [0, 1]), "Set deploy to one of: lda"),
        ({"overrides": {"conditions": ["phone"]}}, (TWO, [0, 1]), "does not use the setting conditions"),
        ({}, ("sounds", [0, 1]), "X is one path"),
        ({}, ([], []), "X is empty"),
        ({}, (TWO[0], [0, 1]), "neither a path nor a waveform"),
        ({}, ([TWO[0], "."], [0, 1]), r"X\[1\] is the folder"),
        ({}, ([TWO[0], "missing.wav"], [0, 1]), "missing.wav"),
        ({}, ([TWO[0], np.zeros(0)], [0, 1]), r"X\[1\]: The array holds 0 samples"),
        ({}, ([TWO[0], np.full(9, np.nan)], [0, 1]), r"X\[1\]: The array holds samples that are NaN"),
        ({}, (pd.DataFrame({"file": ["a", "b"], "label": ["c", "d"]}), [0, 1]), "X has 2 columns"),
        ({}, (TWO, None), "y must hold a value"),
        ({}, (TWO, [0, 1, 2]), "X has 2 recordings, and y has 3"),
        ({}, (TWO, [0, 0]), "only one class"),
        ({}, (TWO, pd.Series(["a", None], dtype="string")), r"y\[1\] is <NA>"),
        ({}, (TWO, [1, "1"]), "all written 1"),
        ({}, (TWO, [["a"], ["a", "b"]]), "MultiLabelBinarizer"),
        ({}, (TWO, [[0, 2], [1, 0]]), "not a matrix of 0 and 1"),
        ({}, (TWO, [0, 1], ["a"]), "groups has 1"),
    ],
)
def test_bad_input_is_refused_by_name_and_leaves_no_files(parameters, arguments, message, empty_folders):
    with pytest.raises(tfasc.UserError, match=message):
        tfasc.Classifier(SMALL, **{"sample_rate": RATE, **parameters}).fit(*arguments)
    assert not empty_folders()


def test_a_recording_that_cannot_be_read_is_refused_and_not_given_a_class(fitted):
    for method in (fitted.predict, fitted.transform):
        with pytest.raises(tfasc.UserError, match=r"missing\.wav"):
            method([noise(RATE), "missing.wav"])
