import os
import shutil

import pytest

import tfasc
from tests.support import LDA, RATE, index, noise, stamps
from tfasc.files import is_whole, sealed

CONFIG = {"members": {"lda": LDA}, "fusions": {"alone": {}}}


@pytest.fixture(scope="module")
def finished(train, tmp_path_factory):
    return train(CONFIG, tmp_path_factory.mktemp("finished") / "run")


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished.out, tmp_path / "run")


def answer(model):
    return tfasc.load(model).predict(noise(RATE), RATE).probabilities


def test_training_again_repairs_empty_and_cut_files(train, finished, run):
    for pattern in ("metrics.json", "results.md", "fits/*/posteriors.npz", "fusions/*/posteriors.npz"):
        next(run.glob(pattern)).write_bytes(b"")
    os.truncate(next(run.glob("models/*/saved_model.pb")), 1000)
    with pytest.raises(tfasc.UserError, match="is damaged"):
        tfasc.load(run)
    assert train(CONFIG, run).metrics == finished.metrics
    assert (run / "results.md").read_text() == (finished.out / "results.md").read_text()
    assert answer(run) == answer(finished.out)

    (run / "run.json").write_bytes(b"")
    train(CONFIG, run)
    repaired, expected = index(run), index(finished.out)
    for each in (repaired, expected):
        del each["written"]["report.html"]  # Its links start from the run's own folder.
    assert repaired == expected


@pytest.mark.parametrize("name", ["predictions.csv", "config.yaml"])
def test_a_second_training_never_replaces_a_file_that_the_user_has_since_written(train, run, name):
    (run / name).write_text("mine")
    before = stamps(run, "**/*.*")
    with pytest.raises(tfasc.UserError, match=f"{name} is not as tfasc wrote it"):
        train(CONFIG, run, overrides={"seed": 1})
    assert stamps(run, "**/*.*") == before


def test_a_runs_config_can_be_edited_and_trained_and_its_earlier_state_still_predicts(train, finished, run):
    edited = "# Mine.\n" + (run / "config.yaml").read_text().replace("shrinkage: 0.1", "shrinkage: 0.9")
    (run / "config.yaml").write_text(edited)
    train(run / "config.yaml", run, data=None)
    assert (run / "config.yaml").read_text() == edited
    (earlier,) = run.glob("earlier/*")
    assert answer(earlier) == answer(finished.out) != answer(run)


def test_corpora_of_one_name_get_runs_of_their_own(train, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manifests = [shutil.copytree(corpus, tmp_path / site) / "manifest.csv" for site in ("a/north", "south", "b/north")]
    config = {"members": {"lda": LDA}, "deploy": "none"}
    names = [train(config, None, manifest).out.name for manifest in [*manifests, manifests[0]]]
    assert names[:2] == ["run-north", "run-south"]
    assert names[2].startswith("run-north-")
    assert names[3] == names[0]


def test_when_two_workers_finish_one_task_the_first_wins(tmp_path):
    with sealed(tmp_path / "result") as slower:
        (slower / "file").write_text("slower")
        with sealed(tmp_path / "result") as faster:
            (faster / "file").write_text("faster")
    assert is_whole(tmp_path / "result")
    assert [path.read_text() for path in tmp_path.glob("*/file")] == ["faster"]
