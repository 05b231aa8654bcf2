"""Training in rounds, as the corpus changes: folds are kept, and the states can be compared."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile

import tfasc
from tests.experiment.test_events import write_scape
from tests.review.reviews import opened
from tests.support import LDA, RATE, command, noise, rows, write_rows
from tfasc.config import loading
from tfasc.corpora.corpus import survey
from tfasc.experiment import tasks
from tfasc.runs import record

WEAK = {**LDA, "features": {**LDA["features"], "functionals": ["mean"]}}  # So that there are mistakes.
CONFIG = {"members": {"lda": WEAK}, "deploy": "none", "simulate": False, "folds": 3}


def folds(run):
    return {row["file"]: row["fold"] for row in rows(run / "predictions.csv")}


def surveyed(manifest, run, **settings):
    """The corpus as training into the run would see it, and each recording's fold."""
    corpus = survey(loading.load({**CONFIG, "corpus": str(manifest), **settings}), remember=False, run=run)
    return corpus, {corpus.recordings[index].id: fold.name for fold in corpus.folds for index in fold.test}


@pytest.fixture(scope="module")
def table(corpus):
    return [
        {"file": str(corpus / row["file"]), "label": row["label"], "group": row["group"]}
        for row in rows(corpus / "manifest.csv")
    ]


@pytest.fixture(scope="module")
def rounds(train, table, tmp_path_factory):
    """`first` lacks a group of each class. `grown` is a copy of it, trained again on all. Read only."""
    folder = tmp_path_factory.mktemp("rounds")
    fewer = [row for row in table if not row["group"].endswith("-0")]
    train(CONFIG, folder / "first", write_rows(folder / "fewer.csv", fewer))
    train(CONFIG, shutil.copytree(folder / "first", folder / "grown"), write_rows(folder / "all.csv", table))
    return folder


def test_old_recordings_keep_their_folds_and_new_ones_even_them_out(rounds):
    before, after = folds(rounds / "first"), folds(rounds / "grown")
    assert before.items() < after.items()
    assert set(Counter(after.values()).values()) == {24}
    assert surveyed(rounds / "all.csv", None)[1] != after
    assert surveyed(rounds / "all.csv", None, keep_folds=str(rounds / "first"))[1] == after


def test_a_renamed_converted_and_relabelled_recording_keeps_its_fold(rounds, table, tmp_path):
    changed = []
    for number, row in enumerate(reversed(table)):
        soundfile.write(tmp_path / f"{number}.flac", *soundfile.read(row["file"], dtype="int16"))
        changed.append({"file": f"{number}.flac", "label": row["label"].split("-")[1], "group": f"g{number // 3}"})
    _, after = surveyed(write_rows(tmp_path / "new.csv", changed), rounds / "grown")
    before = folds(rounds / "grown")
    assert [after[row["file"]] for row in changed] == [before[row["file"]] for row in reversed(table)]


def test_a_range_cut_from_an_old_recording_takes_its_fold(rounds, table, tmp_path):
    ranges = [{**row, "start": 0.1, "end": 0.9} for row in table]
    _, after = surveyed(write_rows(tmp_path / "new.csv", ranges), rounds / "grown", between="unlabelled")
    assert {name.partition("#")[0]: fold for name, fold in after.items()} == folds(rounds / "grown")


def test_the_manifest_of_a_review_keeps_the_folds(rounds, tmp_path):
    run = shutil.copytree(rounds / "grown", tmp_path / "run")
    with opened(run) as session:
        dropped, relabelled = session.suspects[:2]
        session.decide(dropped, None)
        session.decide(relabelled, ["low-slow" if relabelled.labels == ("high-slow",) else "high-slow"])
        session.write_manifest()
    expected = folds(run)
    del expected[dropped.file]
    assert surveyed(run / "review/manifest.csv", run)[1] == expected


def test_steps_of_events_keep_their_folds_when_a_file_is_added_and_another_renamed(train, tmp_path):
    def scape(number):
        write_scape(tmp_path / f"scapes/{number}.wav", [(1, 3, "low"), (2, 4, "high")], number, seconds=6)

    def folds_of_steps():
        return {(Path(step.file).name, step.start): step.folds for step in record.read(run).recordings}

    for number in range(1, 7):
        scape(number)
    run = train({**CONFIG, "segment_seconds": 1}, tmp_path / "run", tmp_path / "scapes").out
    before = {(name.replace("3.wav", "9.wav"), start): fold for (name, start), fold in folds_of_steps().items()}
    scape(0)
    for suffix in ("wav", "txt"):
        (tmp_path / f"scapes/3.{suffix}").rename(tmp_path / f"scapes/9.{suffix}")
    train(run / "config.yaml", run, data=None)
    assert len(set(before.values())) == 3
    assert before.items() < folds_of_steps().items()
    assert tfasc.compare(run)["measure"] == "recall"


def test_merged_groups_share_a_fold_and_nothing_else_moves(rounds, table, tmp_path):
    before = folds(rounds / "grown")
    other = next(row for row in table if before[row["file"]] != before[table[0]["file"]])
    merged = [{**row, "group": table[0]["group"]} if row is other else row for row in table]
    corpus, after = surveyed(write_rows(tmp_path / "new.csv", merged), rounds / "grown")
    assert after == before | {other["file"]: before[table[0]["file"]]}
    assert f"1, such as {other['file']}, move to another fold" in corpus.findings[-1].message


@pytest.mark.parametrize("settings", [{"seed": 1}, {"folds": 4}, {"keep_folds": "none"}])
def test_other_settings_make_new_folds(rounds, settings):
    corpus, after = surveyed(rounds / "all.csv", rounds / "grown", **settings)
    assert after == surveyed(rounds / "all.csv", None, **settings)[1] != folds(rounds / "grown")
    assert "keep_folds" in settings or "are not kept: it had folds=3 and seed=0" in corpus.findings[-1].message


def test_keep_folds_must_name_a_run(rounds, tmp_path):
    with pytest.raises(tfasc.UserError, match=r"keep_folds is .* not a trained run"):
        surveyed(rounds / "all.csv", None, keep_folds=str(tmp_path))


def test_a_config_repeats_its_run_from_a_copy_a_moved_run_and_an_earlier_state(train, rounds, tmp_path):
    def predictions(run):
        return (run / "predictions.csv").read_text()

    train(shutil.copy(rounds / "grown/config.yaml", tmp_path / "mine.yaml"), tmp_path / "again", data=None)
    assert predictions(tmp_path / "again") == predictions(rounds / "grown")

    moved = (tmp_path / "again").rename(tmp_path / "moved")
    train(moved / "config.yaml", moved, data=None, overrides={"seed": 1})
    assert folds(moved) != folds(rounds / "grown")
    assert surveyed(rounds / "all.csv", moved)[1] == folds(rounds / "grown")  # Going back to seed 0.
    (earlier,) = moved.glob("earlier/*")
    train(earlier / "config.yaml", tmp_path / "third", data=None)
    assert predictions(tmp_path / "third") == predictions(rounds / "grown")


def test_a_run_without_a_record_keeps_its_folds_by_name(rounds, tmp_path):
    run = shutil.copytree(rounds / "first", tmp_path / "run")
    index = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps({key: index[key] for key in ("format", "key", "classes", "systems")}))
    assert surveyed(rounds / "all.csv", run)[1] == folds(rounds / "grown")
    assert tfasc.compare(run, rounds / "grown")["interval"] == tfasc.compare(rounds / "grown")["interval"]


def test_compare_agrees_with_the_two_files_of_predictions(rounds):
    a, b = (
        {row["file"]: row["label"] == row["predicted"] for row in rows(rounds / run / "predictions.csv")}
        for run in ("first", "grown")
    )
    result = json.loads(command("compare", rounds / "first", rounds / "grown", "--json").stdout)
    assert (result["recordings"], result["groups"], result["b"]["tested_alone"]) == (54, 18, 18)
    assert result["difference"] == pytest.approx(np.mean([b[name] - a[name] for name in a]))
    assert {file["name"] for file in result["newly_right"]} == {name for name in a if b[name] > a[name]} != set()
    assert {file["name"] for file in result["newly_wrong"]} == {name for name in a if b[name] < a[name]}
    assert tfasc.compare(rounds / "grown")["newly_right"] == result["newly_right"]
    assert result["newly_right"][0]["name"] in command("compare", rounds / "grown").stdout


def test_retraining_says_how_it_compares(train, rounds, table, tmp_path, capsys):
    relabelled = [{**table[0], "label": table[-1]["label"]}, *table[1:]]
    run = shutil.copytree(rounds / "grown", tmp_path / "run")
    train(CONFIG, run, write_rows(tmp_path / "new.csv", relabelled), quiet=False)
    said = capsys.readouterr().err
    assert "72 recording(s) keep the folds" in said
    assert "Since the last training, on the 71 recordings that both tested (1 relabelled are left out): acc" in said


@pytest.mark.parametrize("side", ["train", "test"])
def test_only_a_silent_class_in_training_stops_silence_being_unknown(train, table, tmp_path, monkeypatch, side):
    built = []
    monkeypatch.setattr(tasks, "build_model", built.append)
    listed = [{**row, "split": "test" if row["group"].endswith("-3") else "train"} for row in table]
    for number in range(20):
        soundfile.write(tmp_path / f"{number}.wav", noise(RATE, number) * 1e-5, RATE, "FLOAT")
        listed.append({"file": f"{number}.wav", "label": table[0]["label"], "group": number, "split": side})
    train({**CONFIG, "deploy": "lda", "unknown": True}, tmp_path / "run", write_rows(tmp_path / "new.csv", listed))
    assert [blueprint.silence_is_unknown for blueprint in built] == [side == "test"]
