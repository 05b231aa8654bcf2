import io
import os

import numpy as np
import pytest
import soundfile

from tests.encoding import encode
from tests.inference.small_models import wav_bytes
from tests.support import RATE, noise
from tfasc import audio
from tfasc.audio.pipes import Pipe
from tfasc.errors import UserError


def piped(source, live=True, **options):
    """Its bytes come in pieces that split samples and headers."""
    rng = np.random.default_rng(0)
    pipe = Pipe(lambda: source.read(rng.integers(1, 700)))
    return audio.OpenFile(pipe, "stdin", **options).blocks(RATE, live)


def heard(content, **options):
    return np.concatenate(list(piped(io.BytesIO(content), **options)))


def decoded(content):
    return soundfile.read(io.BytesIO(content), always_2d=True)[0].mean(axis=1)


def stating(content, data_bytes):
    """A plain WAV whose header gives another length."""
    riff_bytes = min(data_bytes + 36, 2**32 - 1)
    return b"RIFF" + riff_bytes.to_bytes(4, "little") + content[8:40] + data_bytes.to_bytes(4, "little") + content[44:]


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"])
@pytest.mark.parametrize(("form", "channels"), [("WAV", 1), ("WAVEX", 3)])
def test_a_piped_wav_gives_the_samples_of_its_file(subtype, form, channels):
    content = wav_bytes(noise((3001, channels)), RATE, subtype, form)
    np.testing.assert_allclose(heard(content), decoded(content), atol=1e-6)


@pytest.mark.parametrize("stated_bytes", [0, 1000, 1001, 10**9, 0x7FFFF000, 2**31, 2**32 - 1])
def test_a_live_wav_is_read_to_its_end_whatever_its_header_states(stated_bytes):
    content = wav_bytes(noise((5000, 2)))
    np.testing.assert_allclose(heard(stating(content, stated_bytes)), decoded(content), atol=1e-6)


def test_a_pipe_that_says_it_can_be_sought_as_on_windows_is_read_as_a_pipe():
    class Boastful(io.FileIO):
        def seekable(self):
            return True

    content = wav_bytes(noise(500))
    reading, writing = os.pipe()
    os.write(writing, content)
    os.close(writing)
    with Boastful(reading) as pipe:
        (block,) = audio.OpenFile(pipe, "stdin").blocks(RATE)
    np.testing.assert_array_equal(block, decoded(content))


def test_further_headers_chunks_and_tags_are_not_taken_for_samples():
    content = wav_bytes(noise(5000))
    chunk = b"LIST" + (600).to_bytes(4, "little") + b"a" * 600
    with_chunk = b"RIFF" + (len(content) + 600).to_bytes(4, "little") + content[8:] + chunk
    tag = b"TAG" + b"a" * 125
    np.testing.assert_allclose(heard(content + with_chunk + content + tag), np.tile(decoded(content), 3))
    with pytest.raises(UserError, match="different rates"):
        heard(content + wav_bytes(noise(5000), 16_000))


@pytest.mark.parametrize(
    ("name", "codec", "codec_rate"),
    [("a.flac", "flac", None), ("a.mp3", "mp3", None), ("a.webm", "libopus", 48_000), ("a.aac", "aac", None)],
)
def test_compressed_audio_is_given_before_its_pipe_ends_and_as_its_file_gives_it(tmp_path, name, codec, codec_rate):
    path = encode(tmp_path / name, noise(30 * RATE), RATE, codec, codec_rate=codec_rate, bit_rate=32_000)
    source = io.BytesIO(path.read_bytes())
    blocks = piped(source)
    first = next(block for block in blocks if len(block))
    assert source.tell() < path.stat().st_size / 3
    expected = np.concatenate(list(audio.file_blocks(path, RATE)))
    np.testing.assert_allclose(np.concatenate([first, *blocks])[: len(expected)], expected, atol=1e-5)


def test_a_format_with_its_index_last_is_kept_until_it_ends_up_to_a_limit(tmp_path):
    path = encode(tmp_path / "a.m4a", noise(20 * RATE), RATE, "aac", bit_rate=32_000)
    np.testing.assert_array_equal(heard(path.read_bytes()), np.concatenate(list(audio.file_blocks(path, RATE))))
    with pytest.raises(audio.OverLimit, match="Pipe it as WAV"):
        heard(path.read_bytes(), max_kept_bytes=1000)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "stdin is empty"),
        (bytes(5000), {}, "Give the sample rate"),
        (wav_bytes(noise(5000))[:44], {}, "holds 0 samples"),
        (wav_bytes(noise(5000))[:5000], {"live": False}, "cut short"),
        (wav_bytes(noise(5000)), {"pcm": audio.Pcm(RATE, 1, "s16le")}, "has a header"),
    ],
    ids=["empty", "bare", "header alone", "cut short", "not bare"],
)
def test_a_bad_pipe_is_refused(content, options, message):
    with pytest.raises(UserError, match=message):
        heard(content, **options)


@pytest.mark.parametrize("name", ["a.flac", "a.mp3"])
def test_audio_over_its_limit_is_refused_before_any_is_given_and_audio_under_it_is_whole(tmp_path, name):
    path = encode(tmp_path / name, np.resize(noise(RATE), 300 * RATE), RATE, name[2:], bit_rate=8000)
    with path.open("rb") as file, pytest.raises(audio.OverLimit, match="lasts over 290 s"):
        next(audio.OpenFile(file, "It", max_seconds=290).blocks(RATE))
    with path.open("rb") as file:
        whole = audio.OpenFile(file, "It", max_seconds=301).blocks(RATE)
        assert sum(map(len, whole)) == soundfile.info(path).frames >= 300 * RATE
