"""The recall of events and the false alarms per hour."""

import math

import numpy as np
import pytest

import tfasc
from tests.review.reviews import write
from tests.support import LDA, MEL, RATE, noise, rows
from tfasc.recordings import Event
from tfasc.report import terminal
from tfasc.scoring import events


def test_an_overlap_finds_an_event_and_a_stray_answer_counts_for_each_ten_seconds():
    truth = [Event(1, 2, "dog"), Event(3, 4, "dog"), Event(50, 51, "dog"), Event(60, 61, "owl")]
    answers = [Event(1.9, 3.1, "dog"), Event(20, 41, "dog"), Event(51, 61, "dog"), Event(1, 2, "car")]
    scores = events.recall_and_alarms([(truth, answers), ([], [Event(1, 2, "dog")])], ["car", "dog", "owl"], hours=0.5)
    assert (scores["recall"], scores["false_alarms_per_hour"]) == (0.5, 12)
    by_class = {name: (each["recall"], each["false_alarms"]) for name, each in scores["by_class"].items()}
    assert by_class == {"car": (None, 1), "dog": (2 / 3, 5), "owl": (0, 0)}


@pytest.mark.parametrize("seed", range(10))
def test_the_counts_are_those_of_comparing_every_pair(seed):
    spans = np.random.default_rng(seed).integers(1, [300, 25], (2, 8, 2)).tolist()
    truth, answers = ([Event(start, start + length, "a") for start, length in side] for side in spans)
    touches = np.array([[a.start < b.end and b.start < a.end for b in answers] for a in truth])
    tens = np.array([math.ceil((answer.end - answer.start) / 10) for answer in answers])
    assert events.alarms_in(truth, answers) == (8, touches.any(axis=1).sum(), tens[~touches.any(axis=0)].sum())


def write_beeps(path, starts, seed, track=None, seconds=18):
    time = np.arange(seconds * RATE) / RATE
    is_on = sum((time >= start) & (time < start + 2) for start in starts)
    write(path, noise(len(time), seed) + 0.2 * np.sin(2 * np.pi * 2500 * time) * is_on)
    if track is not None:
        path.with_suffix(".txt").write_text(track)


@pytest.fixture(scope="module")
def detector(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("beeps")
    for seed, name in enumerate("abcdef"):
        write_beeps(folder / f"data/{name}.wav", [2, 11], seed, track="2\t4\tbeep\n11\t13\tbeep\n")
    member = {**LDA, "features": {**MEL, "view": "summary", "functionals": ["mean"]}}
    config = {"members": {"lda": member}, "folds": 3, "inner_folds": 2, "segment_seconds": 0.5}
    return train(config, folder / "run", folder / "data").out


def test_evaluate_gives_recall_and_false_alarms_first_and_names_the_examples(detector, tmp_path):
    write_beeps(tmp_path / "data/a.wav", [2, 8], 10, track="2\t4\tbeep\n14\t16\tbeep\n")
    write_beeps(tmp_path / "data/beep/clip.wav", [0], 11, seconds=2)
    scores = tfasc.evaluate(detector, tmp_path / "data", quiet=True, out=tmp_path / "each.csv")
    for figures in (scores, scores["by_class"]["beep"]):
        assert (figures["recall"], figures["false_alarms_per_hour"]) == pytest.approx((0.5, 3600 / 18))
    scored, example = rows(tmp_path / "each.csv")
    assert (scored["events"], scored["found"], scored["false_alarms"]) == ("2", "1", "1")
    assert (example["file"], example["left_out"]) == ("beep/clip.wav", "example")
    text = terminal.evaluation(scores)
    assert text.index("50.0% of 2 events, with 200.0 false alarms an hour") < text.index("% segment-based F1")
    assert "beep/clip.wav" in text


@pytest.mark.parametrize(("name", "track"), [("a.wav", ""), ("a.wav", "1\t2\towl\n"), ("background/a.wav", None)])
def test_audio_without_the_models_events_gives_its_false_alarms(detector, tmp_path, name, track):
    write_beeps(tmp_path / name, [8], 10, track)
    scores = tfasc.evaluate(detector, tmp_path, quiet=True)
    assert (scores["recall"], scores["false_alarms_per_hour"]) == (None, pytest.approx(3600 / 18))
    assert "no event is marked" in terminal.evaluation(scores)


def test_examples_alone_are_refused_by_name(detector, tmp_path):
    write_beeps(tmp_path / "beep/clip.wav", [0], 11, seconds=2)
    with pytest.raises(tfasc.UserError, match=r"beep/clip\.wav.*task=multi-label"):
        tfasc.evaluate(detector, tmp_path, quiet=True)
    assert tfasc.evaluate(detector, tmp_path, quiet=True, task="multi-label")["f1"] == 1
