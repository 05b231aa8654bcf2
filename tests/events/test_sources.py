"""Odd examples, and the ways in which examples, tracks and folds come together."""

from unittest import mock

import numpy as np
import pytest

import tfasc
from tests.events.fields import CONFIG, call, field, found, write, write_examples
from tests.support import RATE, noise, rows
from tfasc.events import fitting

UNDEPLOYED = {**CONFIG, "deploy": "none"}


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    return write(tmp_path_factory.mktemp("field") / "day.flac", field(45, (), seed=1))


def write_track(path, seconds, starts, seed, label="owl"):
    write(path, field(seconds, starts, seed))
    path.with_suffix(".txt").write_text("".join(f"{start}\t{start + 1}\t{label}\n" for start in starts))


def of_owl(run):
    return run.metrics["systems"]["lda"]["by_class"]["owl"]


def test_a_silent_example_is_refused_by_name(train, day, tmp_path):
    write(write_examples(tmp_path / "data", 2) / "owl/dead.wav", np.zeros(RATE))
    with pytest.raises(tfasc.UserError, match=r"dead\.wav is digital silence"):
        train(CONFIG, tmp_path / "run", tmp_path / "data", unlabelled=day)


def test_clicks_that_are_cut_very_close_are_learned(train, day, tmp_path):
    for name, hz in zip("abc", (1900, 2000, 2100)):
        write(tmp_path / f"data/owl/{name}.wav", call(hz, seconds=0.002))
    run = train({**UNDEPLOYED, "segment_seconds": 1}, tmp_path / "run", tmp_path / "data", unlabelled=day)
    assert of_owl(run)["recall"] > 0.5


def test_one_example_is_enough_beside_a_background_folder(train, tmp_path):
    write_examples(tmp_path / "data", 1)
    write(tmp_path / "data/background/day.wav", field(60, (), seed=3))
    assert found(train(CONFIG, tmp_path / "run", tmp_path / "data")) == [12, 31, 50]


def test_a_marked_class_with_one_example_has_its_recall_tested(train, tmp_path):
    write_examples(tmp_path / "data", 1)
    for number in range(3):
        write_track(tmp_path / f"data/site{number}.wav", 20, [3 + number, 12], seed=number)
    run = train(UNDEPLOYED, tmp_path / "run", tmp_path / "data")
    assert of_owl(run)["recall"] == 1
    assert "cannot be tested" not in str(run)


def test_the_lone_example_of_a_test_side_is_not_trained_on(train, day, tmp_path):
    write_examples(tmp_path / "data", 2)
    write(tmp_path / "test/bell/a.wav", call(3200))
    given = {"test_corpus": str(tmp_path / "test")}
    run = train(UNDEPLOYED, tmp_path / "run", tmp_path / "data", unlabelled=day, overrides=given)
    assert run.metrics["systems"]["lda"]["by_class"]["bell"]["recall"] == 0
    assert "tests bell without training on it" in str(run)


def test_no_mixture_brings_the_marks_of_the_test_side_into_training(train, tmp_path):
    write_examples(tmp_path / "data", 3)
    write_track(tmp_path / "data/site.wav", 20, [3, 12], seed=1)
    write_track(tmp_path / "test/far.wav", 20, [5, 9, 15], seed=2, label="bell")
    with mock.patch.object(fitting, "Training", wraps=fitting.Training) as trainings:
        train(UNDEPLOYED, tmp_path / "run", tmp_path / "data", overrides={"test_corpus": str(tmp_path / "test")})
    bells, owls = trainings.call_args.args[1].counts
    assert (bells, owls > 0) == (0, True)


@pytest.mark.parametrize(("side", "cause"), [("train", "test side has examples alone"), ("test", "trains on examples")])
def test_a_given_split_needs_long_audio_on_both_sides(train, tmp_path, side, cause):
    write_examples(tmp_path / "data/train", 2)
    write_examples(tmp_path / "data/test", 2, hz=2200)
    write(tmp_path / f"data/{side}/background/day.wav", noise(20 * RATE))
    with pytest.raises(tfasc.UserError, match=cause):
        train(CONFIG, tmp_path / "run", tmp_path / "data")


def test_a_stopped_training_resumes_and_leaves_nothing_of_another(train, day, tmp_path, capsys):
    data = write_examples(tmp_path / "data", 2)
    with mock.patch.object(fitting, "fit", side_effect=KeyboardInterrupt):
        for seed in (1, 2):
            with pytest.raises(KeyboardInterrupt):
                train({**UNDEPLOYED, "seed": seed}, tmp_path / "run", data, unlabelled=day)
    with mock.patch("tfasc.events.extraction._takes", side_effect=AssertionError):
        run = train({**UNDEPLOYED, "seed": 2}, tmp_path / "run", data, unlabelled=day, quiet=False)
    assert not list(run.out.glob("work/*"))
    assert "A detector of 1 class(es), from 2 example(s) and 0.75 minutes of unlabelled" in capsys.readouterr().err


def test_marks_without_a_background_are_warned_of_and_a_background_folder_is_heard(train, tmp_path):
    for number in range(3):
        write_track(tmp_path / f"data/site{number}.wav", 20, [3 + number, 12], seed=number)
    config = {**UNDEPLOYED, "task": "events", "between": "unlabelled"}
    assert "learns no background" in str(train(config, tmp_path / "run", tmp_path / "data"))
    write(tmp_path / "data/background/day.wav", field(30, (), seed=3))
    run = train(config, tmp_path / "run", tmp_path / "data")
    assert "learns no background" not in str(run)
    assert run.metrics["corpus"]["marked_hours"] * 3600 == pytest.approx(6 + 30)


def test_one_marked_event_is_told_what_to_add(train, tmp_path):
    write_track(tmp_path / "data/site.wav", 60, [3], seed=0)
    with pytest.raises(tfasc.UserError, match="Mark more events, or add examples"):
        train(CONFIG, tmp_path / "run", tmp_path / "data")


def test_an_event_on_the_edge_of_two_passages_is_one_event_and_one_detection(train, tmp_path):
    for number in range(3):
        write_track(tmp_path / f"data/site{number}.wav", 99, [5 + number, 49], seed=number)
    run = train(UNDEPLOYED, tmp_path / "run", tmp_path / "data")
    assert [row["label"] for row in rows(run.out / "predictions.csv")] == ["owl"] * 6
    assert of_owl(run)["recall"] == 1
