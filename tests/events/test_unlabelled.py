"""Unlabelled audio as it comes off recorders: damaged, of any format, and among other files."""

from unittest import mock

import numpy as np
import pytest

import tfasc
from tests.events.fields import CONFIG, field, write, write_examples
from tests.support import RATE, command, noise, rows
from tfasc import audio
from tfasc.audio import ffmpeg
from tfasc.events import unlabelled_files

UNDEPLOYED = {**CONFIG, "deploy": "none"}


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return write_examples(tmp_path_factory.mktemp("examples"), 3)


def checked(examples, unlabelled, *words):
    done = command("check", "--data", examples, "--unlabelled", unlabelled, *words)
    return " ".join((done.stdout + done.stderr).split())


def test_files_that_fail_only_when_decoded_are_named_and_the_rest_train(train, examples, tmp_path):
    folder = tmp_path / "field"
    write(folder / "good.flac", field(30, (), seed=1))
    write(folder / "good-at-another-rate.wav", noise(10 * 11_025), 11_025)
    cut = write(folder / "cut.flac", field(30, (), seed=2))
    cut.write_bytes(cut.read_bytes()[:200_000])
    write(folder / "one-sample.wav", noise(1), 96_000)
    (folder / "empty.wav").touch()
    run = train(UNDEPLOYED, tmp_path / "run", examples, unlabelled=folder)
    assert run.metrics["corpus"]["unlabelled_hours"] * 3600 == pytest.approx(40)
    for name in ("cut.flac", "one-sample.wav", "empty.wav"):
        assert name in str(run.metrics["findings"])


def test_what_is_not_audio_is_named_but_not_the_insides_of_a_run(examples, tmp_path):
    write(tmp_path / "day.wav", noise(6 * RATE))
    (tmp_path / "notes.txt").write_text("Wind.")
    write(tmp_path / "run/fits/abc/weights.wav", noise(6 * RATE))
    (tmp_path / "run/run.json").write_text("{}")
    said = checked(examples, tmp_path)
    assert "are not audio, or are hidden or locked: notes.txt, run/run.json." in said
    assert "hears 0.1 minutes" in said


def test_digital_silence_alone_is_refused(examples, tmp_path):
    write(tmp_path / "dead.flac", np.zeros(5 * RATE))
    assert "only digital silence" in checked(examples, tmp_path)
    write(tmp_path / "live.flac", noise(RATE))
    assert "hears 0.1 minutes" in checked(examples, tmp_path)


def test_five_seconds_give_each_fold_some_to_train_on_and_some_to_test(train, examples, tmp_path):
    day = write(tmp_path / "day.wav", noise(5 * RATE))
    system = train(UNDEPLOYED, tmp_path / "run", examples, unlabelled=day).metrics["systems"]["lda"]
    assert system["tested_hours"] * 3600 == pytest.approx(5, abs=0.01)
    assert (system["recall"] > 0.9, system["alarms_per_hour"]) == (True, 0)


def test_the_channel_of_the_long_audio_is_chosen_beside_mono_examples(train, examples, tmp_path):
    stereo = np.stack([field(60, (10, 30), seed=1), field(60, (45,), seed=2)], axis=1)
    run = train({**CONFIG, "channel": 2}, tmp_path / "run", examples, unlabelled=write(tmp_path / "day.wav", stereo))
    assert len(rows(run.out / "predictions.csv")) == 1
    (span,) = tfasc.load(run.out).timeline(tmp_path / "day.wav")
    assert span.start < 45.5 < span.end


def test_an_mp3_is_decoded_twice_however_many_bundles_hear_it(train, examples, tmp_path):
    day = write(tmp_path / "day.mp3", field(150, (20, 95, 130), seed=1))
    decode = ffmpeg.FfmpegDecoder.pieces
    with mock.patch.object(ffmpeg.FfmpegDecoder, "pieces", autospec=True, side_effect=decode) as pieces:
        run = train(UNDEPLOYED, tmp_path / "run", examples, unlabelled=day)
    assert pieces.call_count == 2
    starts = [float(row["file"].split("#t=")[1].split(",")[0]) for row in rows(run.out / "predictions.csv")]
    np.testing.assert_allclose(sorted(starts), (20, 95, 130), atol=0.8)
    assert not list(run.out.glob("work/*"))


def test_of_many_mp3s_only_a_few_are_decoded(examples, tmp_path):
    content = write(tmp_path / "0.mp3", noise(36 * RATE)).read_bytes()
    for number in range(1, 30):
        (tmp_path / f"{number}.mp3").write_bytes(content)
    with mock.patch.object(audio, "file_blocks", wraps=audio.file_blocks) as decodings:
        said = checked(examples, tmp_path, "--set=unlabelled_hours=0.03")
    assert decodings.call_count == 16
    assert "of about 0.3 unlabelled hours" in said


def test_a_sample_of_as_many_minutes_as_there_are_days_meets_every_hour_of_the_day():
    minutes = unlabelled_files.evenly(range(180 * 24 * 60), 180)
    assert [minute // (24 * 60) for minute in minutes] == list(range(180))
    assert {minute // 60 % 24 for minute in minutes} == set(range(24))
