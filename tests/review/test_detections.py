"""Checking detections: what is asked, what the answers say of the rest, and training on them."""

import shlex
import shutil
from collections import Counter

import numpy as np
import pytest
import soundfile
from scipy import special

from tests import support
from tests.review.reviews import marks_in, opened, truly_in
from tfasc.detection.folder import open_folder
from tfasc.errors import UserError
from tfasc.review import peaks, precision
from tfasc.review.detections import Candidates
from tfasc.review.items import DETECTION, Decision, Item, asked


def detection(start, confidence, label="dog"):
    return Item(DETECTION, asked("/a.wav", start, start + 1, 1, (label,)), (label,), (), confidence)


def one_row_each(confidences):
    return np.array(confidences)[..., None] >= precision.thresholds_with(0.5)


def with_rows(found):
    return {item: one_row_each(item.score) for item in found}


def test_each_peak_is_asked_once_and_a_model_that_is_never_quiet_gives_no_long_detection():
    values = np.full(60, 0.125)
    values[10:17] = [0.3, 0.6, 0.9, 0.2, 0.7, 0.6, 0.3]
    values[30:33] = [0.14, 0.2, 0.18]
    values[40:] = np.linspace(0.5, 0.6, 20)
    found = peaks.find(values, np.arange(61.0), np.array([0.05, 0.15, 0.65]))
    assert [peak[:3] for peak in found] == [(11, 16, 0.9), (31, 33, 0.2), (54, 60, 0.6)]
    assert [peak.rows.tolist() for peak in found] == [[1, 1, 2], [0, 1, 0], [0, 1, 0]]


def test_twenty_of_each_class_are_drawn_across_the_range_of_confidence():
    confidences = [*[0.1] * 500, *[0.3] * 50, *[0.5] * 20, *[0.7] * 2, *[0.9] * 30]
    found = [detection(2 * number, each, label) for label in "ab" for number, each in enumerate(confidences)]
    asked_first = Candidates(with_rows(found), {"a": 0.5, "b": 0.5}).to_ask([], 40)
    assert [item.labels for item in asked_first] == [("a",)] * 20 + [("b",)] * 20
    counts = Counter(item.score for item in asked_first[:20])
    assert min(counts[each] for each in confidences) == 2
    assert counts[0.9] >= 10


def test_what_was_answered_for_an_earlier_model_counts_and_is_not_asked_again():
    found = [detection(0, 0.9), detection(10, 0.9), detection(20, 0.9)]
    earlier = [
        Decision(detection(0.5, 0.4), ()),
        Decision(detection(10.5, 0.4, "cat"), ("dog",)),
        Decision(detection(20.5, 0.4, "cat"), ("cat",)),
    ]
    candidates = Candidates(with_rows(found), {"dog": 0.5})
    assert candidates.to_ask(earlier, 9) == found[2:]
    (checked,) = candidates.checked([*earlier, Decision(found[2], ("dog",))])
    assert checked.estimate.at_own == (0.5, 3, (2, 2, 2))


@pytest.mark.parametrize(
    "chance",
    [lambda each: each, lambda each: 0.7 * each**3, lambda each: np.where(each > 0.6, 0.95, 0.01)],
    ids=["calibrated", "overconfident", "a step"],
)
def test_with_twenty_answers_the_intervals_hold_the_truth_nine_times_in_ten(chance):
    held = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        confidences = special.expit(rng.uniform(-3, 4, 300))
        is_real = rng.random(300) < chance(confidences)
        is_drawn = np.arange(300) < 20
        estimate = precision.estimate(
            confidences, one_row_each(confidences), np.where(is_drawn, is_real, np.nan), is_drawn, 0.5
        )
        counts = [(estimate.at_own.real, is_real[confidences >= 0.5].sum()), (estimate.events, is_real.sum())]
        held.append([count.low <= truth <= count.high for count, truth in counts])
    assert np.mean(held, axis=0).min() >= 0.9


def test_the_offered_threshold_is_the_lowest_that_reaches_the_precision():
    confidences = np.array([0.92, 0.82, 0.72, 0.62, 0.52, 0.42, 0.32])
    estimate = precision.estimate(
        confidences, one_row_each(confidences), np.array([1.0, 1, 1, 0, 1, 0, 0]), np.ones(7, bool), 0.5
    )
    assert {wanted: row.threshold for wanted, row in estimate.for_wanted.items()} == {
        50: 0.05,
        80: 0.45,
        90: 0.65,
        95: 0.65,
    }


def is_near(item, other):
    first, second = item.recording, other.recording
    return first.file == second.file and first.start - 1 <= second.end and second.start <= first.end + 1


def test_answers_become_clips_that_train_the_next_detector(detector, field, train):
    with opened(detector, detected=field / "found") as session:
        for item in session.detections:
            session.decide(item, truly_in(item))
        assert [each.estimate.events for each in session.checked()] == [(8, 8, 8)] * 2
        session.write_manifest()
        for label, _, _, estimate in session.checked():
            threshold, count, _ = estimate.for_wanted[80]
            assert count == len(list(open_folder(field / "found").detections(threshold, [label])))
        reals = [item for item in session.detections if truly_in(item)]
        real = next(item for item in session.detections if truly_in(item) == ["cry"])
        # A clip has a second on each side, and is marked with any real event that reaches into that.
        false = next(item for item in session.detections if not any(is_near(item, each) for each in reals))
        options = shlex.split(session.folder.training_command())[2:]
    manifest = detector / "review/manifest.csv"
    assert marks_in(manifest, f"{real.id}.wav") == [(1, pytest.approx(1 + real.recording.seconds), "cry")]
    assert [row["labels"] for row in support.rows(manifest) if false.id in row["file"]] == [""]
    (example,) = [row for row in support.rows(manifest) if row["file"].endswith(f"{real.id}-example.wav")]
    assert (example["labels"], example["start"]) == ("cry", "")
    assert soundfile.info(example["file"]).duration == pytest.approx(real.recording.seconds, abs=1e-3)
    clip = soundfile.read(detector / f"review/clips/{real.id}.wav")[0]
    first = round((real.recording.start - 1) * support.RATE)
    assert np.array_equal(clip, soundfile.read(real.file)[0][first : first + len(clip)])

    result = train(options[1], options[5], data=options[3])
    assert result.metrics["corpus"]["examples"] == 4 + len(reals)
    assert min(result.metrics["corpus"][key] for key in ("marked_hours", "unlabelled_hours")) > 0
    assert "checked detections" in str(result)
    done = support.command("review", detector, "--detections", field / "found", "--csv")
    assert done.returncode == 0, done.stderr
    assert support.rows(done.stdout.splitlines()[-1]) == []
    assert "give tfasc detect --threshold cry=" in done.stderr


def test_other_tasks_other_folders_and_lost_audio_are_refused_or_named(mislabelled, detector, field, tmp_path, capsys):
    def refusal(run, detected):
        with pytest.raises(UserError) as caught, opened(run, detected=detected):
            pass
        return str(caught.value)

    assert "is single-label" in refusal(mislabelled, field / "found")
    assert "has no detections.json" in refusal(detector, tmp_path)
    audio = shutil.copytree(field / "unlabelled", tmp_path / "audio", ignore=shutil.ignore_patterns("[2-9].wav"))
    assert support.command("detect", detector, audio, "--out", tmp_path / "found", "--workers", 1).returncode == 0
    shutil.copy(audio / "1.wav", audio / "0.wav")
    with opened(detector, detected=tmp_path / "found") as session:
        assert {item.file for item in session.detections} == {str(audio / "1.wav")}
    assert "are gone or have changed since, and are not checked: 0.wav" in capsys.readouterr().err
    shutil.rmtree(audio)
    assert "Run tfasc detect again" in refusal(detector, tmp_path / "found")
