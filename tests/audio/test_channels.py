import io
import json

import numpy as np
import pytest

import tfasc
from tests.encoding import write
from tests.inference.small_models import LITE, hums_and_whistles, wav_bytes
from tests.support import RATE, command, noise, vector
from tfasc import audio
from tfasc.audio.pipes import Pipe
from tfasc.corpora.inspection import Memory, inspect_all
from tfasc.errors import UserError
from tfasc.inference.model import Model
from tfasc.recordings import Recording

SAMPLES = 6 * RATE
HISS = noise(SAMPLES, 1)
CALLS = hums_and_whistles(6) * np.where(np.arange(SAMPLES) % RATE < RATE / 3, 0.3, 0.01).astype(np.float32)
STEREO = np.stack([HISS, CALLS], axis=1)


@pytest.fixture(scope="module")
def model():
    return tfasc.load(LITE)


@pytest.fixture
def stereo(tmp_path):
    return write(tmp_path / "stereo.wav", STEREO, RATE, subtype="FLOAT")


def test_excerpts_of_one_file_may_take_turns_at_its_channels(stereo):
    excerpts = [audio.Excerpt(stereo, start, start + 1, channel=1 + start % 2) for start in range(4)]
    for start, blocks in enumerate(audio.read_each(excerpts, RATE)):
        np.testing.assert_array_equal(np.concatenate(list(blocks)), STEREO[start * RATE :][:RATE, start % 2])


def test_inspection_keeps_channels_apart_and_refuses_a_mix_that_drowns_one(stereo, tmp_path):
    alone = [audio.inspect(write(tmp_path / "one.wav", each, RATE, subtype="FLOAT")).digest for each in (HISS, CALLS)]
    recordings = [Recording(stereo.name, channel=channel) for channel in (1, 2, 3, None)]
    for _ in ("decoded", "remembered"):
        first, second, third, mixed = inspect_all(tmp_path, recordings, Memory(tmp_path, tmp_path), None)
        assert [first.digest, second.digest] == alone
        assert "stereo.wav has 2 channels, so it has no channel 3" in str(third)
        assert "--set channel=2" in str(mixed)


def test_every_call_hears_the_channel_that_it_is_given(model, stereo):
    expected = vector(model.predict(CALLS, RATE))
    piped = Pipe(io.BytesIO(stereo.read_bytes()).read)
    for source in (stereo, stereo.read_bytes(), piped, STEREO):
        np.testing.assert_allclose(vector(model.predict(source, RATE, channel=2)), expected, atol=1e-6)
    np.testing.assert_allclose(vector(model.predict([stereo], channel=2)[0]), expected, atol=1e-6)
    np.testing.assert_allclose(model.embed(stereo, channel=2), model.embed(CALLS, RATE), atol=1e-6)
    spans = model.timeline(CALLS, RATE, unknown=False)
    assert model.timeline(stereo, unknown=False, channel=2) == spans != model.timeline(stereo, unknown=False)
    live = model.stream(np.split(STEREO, 10), RATE, unknown=False, channel=2)
    assert list(live) == list(model.stream(np.split(CALLS, 10), RATE, unknown=False))


@pytest.mark.parametrize("options", [[], ["--timeline", "--no-unknown"]])
def test_the_command_takes_a_channel(model, stereo, tmp_path, options):
    write(tmp_path / "calls.wav", CALLS, RATE, subtype="FLOAT")
    chosen = command("predict", LITE, stereo.name, "--json", "--channel", "2", *options, cwd=tmp_path).stdout
    alone = command("predict", LITE, "calls.wav", "--json", *options, cwd=tmp_path).stdout
    assert json.loads(chosen.replace("stereo.wav", "calls.wav")) == json.loads(alone)


def test_a_models_own_channel_is_the_default_and_mono_stands_for_it(model):
    trained = Model(lambda name, inputs: model.call(name, inputs) | ({"channel": [2]} if name == "info" else {}))
    assert trained.predict(STEREO, RATE) == trained.predict(CALLS, RATE) == model.predict(CALLS, RATE)
    assert trained.predict(STEREO, RATE, channel=1) == model.predict(HISS, RATE)


@pytest.mark.parametrize(("channel", "words"), [(2, "is mono, so it has no channel 2"), (0, "counted from 1")])
def test_a_channel_that_is_asked_for_must_exist(model, channel, words):
    with pytest.raises(UserError, match=words):
        model.predict(wav_bytes(CALLS), channel=channel)


def test_a_mix_that_drowns_a_channel_says_which_to_choose(model, stereo):
    live = list(model.stream(np.split(STEREO[:, ::-1], 100), RATE))
    assert "--channel 2" in model.predict(stereo).warnings["drowned_channel"]
    assert "--channel 1" in live[-1].warnings["drowned_channel"]


@pytest.mark.parametrize(
    "channels",
    [
        (HISS, 0 * HISS),
        (HISS, noise(SAMPLES, 2) / 1000),
        (HISS, CALLS + noise(SAMPLES, 2)),
        (HISS / 100, CALLS * (np.abs(CALLS) > 0.01)),
        (0.2 * np.sin(np.arange(SAMPLES)), CALLS),
    ],
    ids=["an unused input", "a faint one", "hiss on both", "faint hiss", "a tone"],
)
def test_these_mixes_drown_nothing(model, channels):
    assert not model.predict(np.stack(channels, axis=1), RATE).warnings
