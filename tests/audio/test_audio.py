import csv
import os
import struct

import numpy as np
import pytest
import soundfile

from tests.support import noise
from tfasc import UserError, audio


def read(path, rate):
    return np.concatenate(list(audio.file_blocks(path, rate)))


def test_each_format_is_read_correctly_or_refused_with_a_way_to_convert_it(real_data):
    with open(real_data / "formats/expected.tsv") as file:
        table = list(csv.DictReader(file, delimiter="\t"))
    assert len(table) > 30
    for row in table:
        path = real_data / "formats" / row["file"]
        if row["valid"] == row["soundfile_reads"] == "yes":
            assert audio.inspect(path)[:3] == tuple(int(row[key]) for key in ("sample_rate", "channels", "frames"))
        else:
            with pytest.raises(UserError, match="ffmpeg") as error:
                audio.inspect(path)
            assert str(path) in str(error.value)


def test_24_bit_stereo_is_averaged_to_mono(real_data):
    for path in (real_data / "native").glob("*.wav"):
        samples, rate = soundfile.read(path)
        np.testing.assert_allclose(read(path, rate), samples.mean(axis=1), atol=1e-7)


@pytest.mark.parametrize("suffix", ["wav", "aiff", "w64", "rf64", "au", "ogg", "mp3", "flac"])
def test_a_file_cut_short_is_not_taken_for_a_whole_one(tmp_path, suffix):
    path = tmp_path / f"cut.{suffix}"
    soundfile.write(path, noise(160_000), 16_000)
    assert audio.inspect(path).samples == 160_000
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(UserError, match=f"cut.{suffix}"):
        audio.inspect(path)


def test_a_wav_written_to_a_pipe_is_whole(tmp_path):
    path = tmp_path / "piped.wav"
    soundfile.write(path, noise(1000), 8000)
    content = path.read_bytes()
    path.write_bytes(content[:40] + struct.pack("<I", 0xFFFFFFFF) + content[44:])
    assert audio.inspect(path).samples == 1000


def test_a_long_mp3_decodes_in_blocks_as_it_does_at_once(tmp_path):
    path = tmp_path / "TONE.MP3"
    soundfile.write(path, 0.3 * np.sin(0.05 * np.arange(400_000)), 44_100)
    np.testing.assert_allclose(read(path, 44_100), soundfile.read(path)[0], atol=1e-5)


def test_resampling_keeps_a_tone(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.sin(2 * np.pi * 440 * np.arange(480_000) / 48_000) / 2, 48_000, "FLOAT")
    expected = np.sin(2 * np.pi * 440 * np.arange(160_000) / 16_000) / 2
    np.testing.assert_allclose(read(tmp_path / "a.wav", 16_000)[500:-500], expected[500:-500], atol=1e-4)


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.array([0, np.nan]), 8000, "NaN"),
        (np.array([0, np.inf]), 8000, "infinite"),
        (np.zeros(0), 8000, "0 samples"),
        (np.zeros((100, 65)), 8000, "limit is 64"),
        (np.zeros(100), 1, "sample rate of 1 Hz"),
    ],
)
def test_unusable_audio_is_refused_with_its_cause(tmp_path, samples, rate, cause):
    soundfile.write(tmp_path / "bad.wav", samples, rate, "FLOAT")
    with pytest.raises(UserError, match=f"bad.wav .*{cause}"):
        audio.inspect(tmp_path / "bad.wav")


def test_the_digest_ignores_the_container(tmp_path):
    pcm = (noise(5000) * 32768).astype(np.int16)
    for name in ("a.wav", "b.flac"):
        soundfile.write(tmp_path / name, pcm, 8000)
    soundfile.write(tmp_path / "c.wav", pcm[::-1], 8000)
    a, b, c = (audio.inspect(tmp_path / name).digest for name in ("a.wav", "b.flac", "c.wav"))
    assert a == b != c


def test_audio_is_found_under_any_name_and_notes_are_not(tmp_path):
    for name in ("A.WAV", "no extension", "x.take2", "._A.WAV"):
        soundfile.write(tmp_path / name, noise(100), 8000, format="WAV")
    for name in (".DS_Store", "notes.txt", "voice.m4a"):
        (tmp_path / name).write_text("not audio")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [path.name for path in audio.find(tmp_path)] == ["A.WAV", "no extension", "voice.m4a", "x.take2"]


@pytest.mark.parametrize(
    ("samples", "starts"), [(100, [0]), (104, [0]), (105, [0, 5]), (250, [0, 100, 150]), (300, [0, 100, 200])]
)
def test_the_last_segment_ends_with_the_recording_whatever_the_blocks(samples, starts):
    for seed in range(10):
        cuts = np.sort(np.random.default_rng(seed).integers(0, samples, seed))
        found = list(audio.segments(np.split(np.arange(samples, dtype=np.float32), cuts), 100))
        assert [segment.tolist() for _, segment in found] == [list(range(s, s + 100)) for s in starts]


def test_a_short_recording_is_repeated():
    ((end, segment),) = audio.segments([np.array([1, 2, 3], np.float32)], 7)
    assert (end, segment.tolist()) == (3, [1, 2, 3, 1, 2, 3, 1])
