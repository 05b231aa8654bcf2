import io

import numpy as np
import pytest

import tfasc
from tests.encoding import retimed
from tests.inference.small_models import LITE
from tests.support import noise
from tfasc import audio
from tfasc.audio.gaps import GapFiller, TimedPiece
from tfasc.audio.pipes import Pipe

RATE = 16_000
TIMES = np.arange(8 * RATE) / RATE
BEEP_AT_6 = 0.5 * np.sin(2 * np.pi * 1000 * TIMES) * (np.floor(TIMES) == 6) + noise(len(TIMES)) / 2
FORMS = [("mkv", "flac"), ("ts", "mp2"), ("m4a", "aac"), ("webm", "libopus")]


def onset(blocks):
    return np.argmax(np.abs(np.concatenate(list(blocks))) > 0.3) / RATE


def losing_2_to_5(seconds):
    return None if 2 <= seconds < 5 else seconds


@pytest.mark.parametrize(("suffix", "codec"), FORMS)
def test_a_sound_after_lost_packets_keeps_its_time(tmp_path, suffix, codec):
    path = retimed(tmp_path / f"a.{suffix}", BEEP_AT_6, RATE, codec, losing_2_to_5)
    piped = audio.OpenFile(Pipe(io.BytesIO(path.read_bytes()).read), "stdin")
    assert onset(audio.file_blocks(path, RATE)) == pytest.approx(6, abs=0.05)
    assert onset(piped.blocks(RATE, live=True)) == pytest.approx(6, abs=0.05)
    assert list(audio.inspect(path).warnings) == ["gaps"]


@pytest.mark.parametrize(("suffix", "codec"), [("mkv", "flac"), ("ts", "mp2"), ("mp4", "aac")])
def test_a_videos_late_sound_starts_late(tmp_path, suffix, codec):
    path = retimed(tmp_path / f"a.{suffix}", BEEP_AT_6, RATE, codec, lambda seconds: seconds + 3, picture_seconds=11)
    assert onset(audio.file_blocks(path, RATE)) == pytest.approx(9, abs=0.05)
    assert audio.duration(path) == pytest.approx(11, abs=0.1)


def test_a_transport_stream_torn_in_mid_frame_keeps_its_times(tmp_path):
    path = retimed(tmp_path / "a.ts", BEEP_AT_6, RATE, "aac", lambda seconds: seconds)
    content = path.read_bytes()
    packets = len(content) // 188
    path.write_bytes(content[: packets // 4 * 188] + content[packets // 2 * 188 :])
    assert onset(audio.file_blocks(path, RATE)) == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize(
    ("new_time", "warnings"),
    [
        (lambda seconds: seconds + 100, []),
        (lambda seconds: seconds * 1.05, []),
        (lambda seconds: seconds + 36_000 * (seconds > 2), ["clock_jump"]),
    ],
    ids=["another origin", "drift", "a wild jump"],
)
def test_these_timestamps_change_no_sample(tmp_path, new_time, warnings):
    plain = audio.inspect(retimed(tmp_path / "plain.mkv", BEEP_AT_6, RATE, "flac", lambda seconds: seconds))
    info = audio.inspect(retimed(tmp_path / "a.mkv", BEEP_AT_6, RATE, "flac", new_time))
    assert (info.samples, info.digest, list(info.warnings)) == (len(TIMES), plain.digest, warnings)


def filled_seconds(times):
    pieces = [TimedPiece(time, np.ones((100, 1), np.float32)) for time in times]
    return sum(map(len, GapFiller(1000, 0.0, {}).filled(pieces))) / 1000


@pytest.mark.parametrize("error", [-50, 50])
def test_a_timestamp_that_later_ones_contradict_is_ignored(error):
    times = np.arange(200) / 10
    times[80:90] += error
    assert filled_seconds(times) == 20


def test_many_gaps_together_cannot_make_hours():
    assert filled_seconds(np.arange(200) * 500.0) == pytest.approx(519.9)


def test_a_prediction_says_what_was_filled(tmp_path):
    path = retimed(tmp_path / "a.m4a", BEEP_AT_6, RATE, "aac", losing_2_to_5)
    model = tfasc.load(LITE)
    for answer in (model.predict(path), model.predict(path.read_bytes()), model.timeline(path)[-1]):
        assert "missing for 3.0 s" in answer.warnings["gaps"]
