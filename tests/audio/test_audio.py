import csv
import os
import struct

import numpy as np
import pytest
import soundfile

from tests.encoding import encode, write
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
        if row["valid"] == "yes" and not row["file"].endswith(("36bit.wav", "45bit.wav", "53bit.wav", ".raw")):
            frames = row["frames"] or 336_410  # One FLAC file states no length.
            assert audio.inspect(path)[:3] == (int(row["sample_rate"]), int(row["channels"]), int(frames))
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


def test_videos_and_phone_recordings_are_found_by_name_or_content(tmp_path):
    for name in ("IMG_1.MOV", "a.mkv", "b.weba"):
        (tmp_path / name).write_text("damaged, so to be refused and not passed over")
    encode(tmp_path / "memo", noise(8000), 8000, "aac", "mp4")
    (tmp_path / "notes").write_text("Some notes", encoding="utf-16")
    (tmp_path / "photo.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(100))
    assert [path.name for path in audio.find(tmp_path)] == ["IMG_1.MOV", "a.mkv", "b.weba", "memo"]


def test_each_awkward_file_is_read_to_its_true_length(real_data):
    with open(real_data / "awkward/expected.tsv") as file:
        table = list(csv.DictReader(file, delimiter="\t"))
    assert {path.name for path in audio.find(real_data / "awkward")} == {row["file"] for row in table}
    for row in table:
        path = real_data / "awkward" / row["file"]
        if not row["seconds"]:
            with pytest.raises(UserError, match=r"no-sound\.mp4 has no sound track"):
                audio.inspect(path)
            continue
        slack = 0.07 if row["file"].startswith("vbr") else 0.005  # Without a header, the codec's delay is unknown.
        assert len(read(path, 8000)) / 8000 == pytest.approx(float(row["seconds"]), abs=slack)
        assert audio.duration(path) == audio.inspect(path).seconds


def test_awkward_lossless_files_give_the_original_samples(real_data):
    original = audio.inspect(real_data / "awkward/whole.wav").digest
    for name in ("header-says-0.wav", "header-says-1s.wav", "piped.flac", "opposite-phase.flac"):
        assert audio.inspect(real_data / "awkward" / name).digest == original


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.m4a", "aac", {}),
        ("index-first.m4a", "aac", {"movflags": "faststart"}),
        ("a.mka", "flac", {}),
        ("a.webm", "libopus", {}),
        ("a.avi", "pcm_s16le", {}),
        ("a.wma", "wmav2", {}),
        ("a.caf", "pcm_s16le", {}),
        ("a.wv", "wavpack", {}),
        ("a.oga", "flac", {}),
        ("mp3-inside.wav", "libmp3lame", {}),
    ],
)
def test_what_ffmpeg_decodes_is_read_whole_and_refused_when_cut_short(tmp_path, name, codec, options):
    path = encode(tmp_path / name, noise(64_000), 16_000, codec, options=options)
    assert audio.inspect(path).seconds == pytest.approx(4, abs=0.11)
    os.truncate(path, path.stat().st_size * 2 // 3)
    with pytest.raises(UserError, match=name):
        audio.inspect(path)


@pytest.mark.parametrize("suffix", ["wav", "ogg", "mp3"])
def test_files_joined_byte_for_byte_are_read_as_one(tmp_path, suffix):
    halves = [write(tmp_path / f"{seed}.{suffix}", noise(20_000, seed), 16_000) for seed in (0, 1, 0)]
    (tmp_path / "joined").write_bytes(b"".join(path.read_bytes() for path in halves))
    expected = np.concatenate([read(path, 16_000) for path in halves])
    np.testing.assert_array_equal(read(tmp_path / "joined", 16_000), expected)


def test_apple_lossless_keeps_its_last_samples(tmp_path):
    assert audio.inspect(write(tmp_path / "a.caf", noise(11_000), subtype="ALAC_16")).samples == 11_000


def test_joined_mp3s_without_headers_are_read_past_their_tags(tmp_path):
    path = encode(tmp_path / "a.mp3", noise(32_000), 16_000, "libmp3lame", options={"write_xing": "0"})
    path.write_bytes(path.read_bytes() * 2)
    assert audio.inspect(path).seconds == pytest.approx(4.1, abs=0.1)


def test_joined_files_of_two_rates_are_refused(tmp_path):
    content = [write(tmp_path / "a.ogg", noise(20_000), rate).read_bytes() for rate in (8000, 16_000)]
    (tmp_path / "a.ogg").write_bytes(b"".join(content))
    with pytest.raises(UserError, match=r"a\.ogg joins audio at 8,000 Hz and at 16,000 Hz"):
        audio.inspect(tmp_path / "a.ogg")


@pytest.mark.parametrize(
    "trailer", [bytes(5000), b"LIST" + struct.pack("<I", 900) + b"x" * 900, b"ID3\x03\0\0\0\0\x04\0" + b"x" * 512]
)
def test_tags_and_padding_after_a_wav_are_not_audio(tmp_path, trailer):
    path = write(tmp_path / "a.wav", noise(1000))
    path.write_bytes(path.read_bytes() + trailer)
    assert audio.inspect(path).samples == 1000


@pytest.mark.parametrize(
    "script",
    [
        "ffconcat version 1.0\nfile other.aac\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:1,\nother.aac\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed_to_other_files(tmp_path, monkeypatch, script):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "other.aac", noise(8000), 8000, "aac")
    (tmp_path / "list.mp4").write_text(script)
    with pytest.raises(UserError, match=r"list\.mp4 cannot be decoded"):
        audio.inspect(tmp_path / "list.mp4")


def test_only_channels_that_would_cancel_are_turned_round(tmp_path):
    left = noise(2**17 + 100)
    for right, expected in [(-left, left), (-0.5 * left, 0.25 * left), (noise(len(left), 1), None)]:
        stereo = np.stack([left, right], axis=1)
        expected = (left + right) / np.float32(2) if expected is None else expected
        np.testing.assert_array_equal(read(write(tmp_path / "a.wav", stereo, subtype="FLOAT"), 8000), expected)
        np.testing.assert_array_equal(np.concatenate(list(audio.array_blocks(stereo, 8000, 8000))), expected)


@pytest.mark.parametrize("shape", [(500,), (1, 500), (500, 1), (500, 2)])
def test_an_array_is_samples_or_samples_by_channels(shape):
    (block,) = audio.array_blocks(np.full(shape, 16384, np.int16), 8000, 8000)
    assert block.tolist() == [0.5] * 500


@pytest.mark.parametrize("shape", [(2, 8000), (4, 8000), (100, 8000), (9000, 800)])
def test_an_ambiguous_array_is_refused_with_a_way_to_pass_each_meaning(shape):
    with pytest.raises(UserError, match=r"list\(array\).*array\.T"):
        list(audio.array_blocks(np.zeros(shape, np.float32), 8000, 8000))


@pytest.mark.filterwarnings("error")
def test_a_tag_that_is_not_utf_8_does_not_matter(tmp_path):
    path = encode(tmp_path / "memo.m4a", np.zeros(8000), 8000, "aac")
    clean = audio.inspect(path)
    content = path.read_bytes()
    assert b"SoundHandler" in content
    path.write_bytes(content.replace(b"SoundHandler", b"Sound\xe9\xffndler"))
    assert audio.inspect(path) == clean


@pytest.mark.parametrize("words", ["MAC address", "DSD notes", "riffs", "2BIT", "caffeine", "OggS", "dns.txt", " paf"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_text_that_begins_with_a_signature_is_not_audio(tmp_path, words, encoding):
    (tmp_path / "notes.txt").write_text(f"{words}: 00:1B:44 in the café\r\n", encoding)
    assert audio.find(tmp_path) == []


@pytest.mark.parametrize("form", ["NIST", "PVF", "VOC", "AU", "W64", "PAF", "AVR", "CAF"])
def test_audio_with_a_word_for_a_signature_is_known_without_its_suffix(tmp_path, form):
    soundfile.write(tmp_path / "sound.001", np.zeros(1000), 8000, format=form)
    assert audio.find(tmp_path) == [tmp_path / "sound.001"]
