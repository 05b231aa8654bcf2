import shutil

import numpy as np
import pytest
import soundfile

from tests.support import command, rows, write_rows
from tfasc.config import loading
from tfasc.corpora.corpus import survey
from tfasc.corpora.folds.splits import deal, inner_parts


def surveyed(folder, **settings):
    return survey(loading.load("default", {"corpus": folder, **settings}), remember=False)


def test_every_bad_file_is_listed_at_once_before_any_work(own_corpus, tmp_path):
    bad = sorted(own_corpus.glob("*/*.wav"))[:4]
    bad[0].write_bytes(b"")
    bad[1].write_bytes(bad[1].read_bytes()[:5000])
    bad[2].unlink()
    soundfile.write(bad[3], [0, np.nan], 8000, "FLOAT")
    for name in ("check", "train"):
        done = command(name, "--data", own_corpus, cwd=tmp_path)
        assert done.returncode == 2
        assert [line.split()[:2] for line in done.stderr.splitlines()] == [["error:", str(path)] for path in bad]
    assert not (tmp_path / "runs").exists()


def test_check_shows_classes_durations_rates_and_folds(real_data):
    done = command("check", "--data", real_data / "tut2017-mini")
    assert done.returncode == 0
    for text in ("477 recordings in 15 classes", "median of 10.00 s", "44,100 Hz", "the published 4 folds"):
        assert text in done.stdout


def test_identical_audio_stays_on_one_side(own_corpus):
    (own_corpus / "manifest.csv").unlink()
    for path in list(own_corpus.glob("*/*.wav")):
        soundfile.write(path.with_suffix(".flac"), soundfile.read(path, dtype="int16")[0], 8000)
    corpus = surveyed(own_corpus)
    assert corpus.duplicates.max() == 71
    assert len(corpus.folds) == 4  # The names show four places.
    for fold in corpus.folds:
        train, test = ({corpus.recordings[i].file.rsplit(".")[0] for i in side} for side in (fold.train, fold.test))
        assert test
        assert not train & test


def test_a_copy_of_a_test_file_is_left_out_of_a_given_training_side(own_corpus):
    shutil.copy(own_corpus / "low-slow/place3-0.wav", own_corpus / "low-slow/place0-0.wav")
    corpus = surveyed(own_corpus)
    assert len(corpus.folds[0].train) == 53
    assert any("low-slow/place0-0.wav" in note and "left out" in note for note in map(str, corpus.findings))


def test_own_folds_that_split_a_group_are_refused_by_its_name(own_corpus):
    table = rows(own_corpus / "manifest.csv")
    table[0]["split"] = "test"
    (problem,) = surveyed(write_rows(own_corpus / "manifest.csv", table)).errors
    assert f"group {table[0]['group']} is on both sides" in problem


def test_a_class_of_one_group_is_refused_by_its_name(own_corpus):
    table = [{**row, "split": ""} for row in rows(own_corpus / "manifest.csv")]
    table = [{**row, "group": "x"} if row["label"] == "low-slow" else row for row in table]
    (problem,) = surveyed(write_rows(own_corpus / "manifest.csv", table)).errors
    assert "class low-slow has 12 recordings, all of one group" in problem


def test_a_test_corpus_is_one_split(own_corpus, tmp_path):
    (own_corpus / "manifest.csv").unlink()
    for path in own_corpus.glob("*/place0-*"):
        (tmp_path / "held" / path.parent.name).mkdir(parents=True, exist_ok=True)
        path.rename(tmp_path / "held" / path.parent.name / path.name)
    corpus = surveyed(own_corpus, test_corpus=tmp_path / "held")
    assert [(len(fold.train), len(fold.test)) for fold in corpus.folds] == [(54, 18)]


@pytest.mark.parametrize("seed", range(20))
def test_splits_keep_groups_whole_and_classes_even(seed):
    rng = np.random.default_rng(seed)
    label_of_group = np.repeat(range(4), rng.integers(1, 12, 4))
    groups = np.repeat(range(len(label_of_group)), rng.integers(1, 5, len(label_of_group)))
    labels = label_of_group[groups]
    folds, parts = deal(labels, groups, 5, seed), inner_parts(labels, groups, 3, seed)
    assert len(set(zip(groups, folds))) == len(set(zip(groups, parts))) == len(label_of_group)
    for label in range(4):
        assert np.ptp(np.bincount(folds[labels == label], minlength=5)) <= 4  # The largest group.
    for part in set(parts) - {-1}:
        assert set(labels[parts != part]) == set(labels)


@pytest.mark.parametrize("seed", range(20))
def test_new_groups_fill_the_gaps_that_kept_folds_leave(seed):
    rng = np.random.default_rng(seed)
    labels, groups = rng.integers(0, 3, 300), np.arange(300)
    earlier = np.where(rng.random(300) < 0.3, rng.choice(5, 300, p=[0.3, 0.3, 0.3, 0.1, 0]), -1)
    folds = deal(labels, groups, 5, seed, earlier)
    assert (folds == earlier)[earlier >= 0].all()
    for label in range(3):
        assert np.ptp(np.bincount(folds[labels == label])) <= 1
