import numpy as np
import pytest
import soxr

from tests.encoding import write
from tests.support import noise
from tfasc import audio

RATE = 44_100
TIMES = np.arange(2 * RATE) / RATE
HISS = noise(len(TIMES))


def white_share(tmp_path, samples):
    return audio.inspect(write(tmp_path / "a.wav", samples, RATE, subtype="FLOAT")).white_share


@pytest.mark.parametrize("source_rate", [8000, 22_050, 44_100, 96_000])
@pytest.mark.parametrize("level", [1e-7, 1])
def test_white_noise_is_known_at_any_level_and_source_rate(tmp_path, source_rate, level):
    one_bit = np.sign(noise(2 * source_rate))
    assert white_share(tmp_path, level * soxr.resample(one_bit, source_rate, RATE)) == 1


@pytest.mark.parametrize(
    "samples",
    [
        np.cumsum(HISS) / 100,
        np.diff(HISS),
        HISS * (1 + 0.5 * np.sin(2 * np.pi * 2 * TIMES)),
        HISS + 0.03 * np.sin(2 * np.pi * 9000 * TIMES) * (TIMES % 1 < 0.1),
        0 * HISS,
    ],
    ids=["rumble", "a rising spectrum", "gusts", "a faint high call", "silence"],
)
def test_these_are_not_white_noise(tmp_path, samples):
    assert white_share(tmp_path, samples) == 0
