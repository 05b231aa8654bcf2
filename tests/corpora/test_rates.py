import numpy as np
import pytest

from tests.encoding import write
from tests.support import noise
from tfasc import audio
from tfasc.config import loading
from tfasc.corpora import rates
from tfasc.corpora.corpus import survey
from tfasc.findings import Severity, messages
from tfasc.report.contents import corpus_contents


def corpus_at(folder, rates_by_class, sound=lambda rate, seed: noise(rate // 2, seed)):
    for label, of_class in enumerate(rates_by_class):
        for number, rate in enumerate(of_class):
            write(folder / f"class{label}/{number}.wav", sound(rate, 100 * label + number), rate)
    return survey(loading.load("default", {"corpus": folder}), remember=False)


@pytest.mark.parametrize(
    ("rates_by_class", "expected"),
    [
        ([[44_100] * 4, [44_100] * 4], 44_100),
        ([[96_000] * 4, [96_000] * 4], 48_000),
        ([[96_000] * 4, [192_000] * 4], 48_000),
        ([[44_100] * 4, [44_100] * 3 + [8000]], 44_100),
        ([[44_100] * 4, [16_000] * 3], 12_800),
        ([[44_100] * 3, [16_000] * 4], 12_800),
        ([[44_100] * 4, [48_000] * 4], 35_280),
        ([[44_100, 48_000] * 2, [44_100, 48_000] * 2], 44_100),
    ],
)
def test_the_rate_is_one_that_every_class_reaches(tmp_path, rates_by_class, expected):
    assert rates.choose(corpus_at(tmp_path, rates_by_class), None).rate == expected


def test_no_band_tells_a_low_rate_class_from_a_high_rate_one(tmp_path):
    corpus = corpus_at(tmp_path, [[44_100] * 8, [16_000] * 8], lambda rate, seed: noise(rate, seed) * rate**0.5 / 200)
    rate = rates.choose(corpus, None).rate
    recordings = np.array([np.concatenate(list(blocks)) for blocks in audio.read_each(corpus.excerpts, rate)])
    power = np.abs(np.fft.rfft(recordings * np.hanning(rate)))[:, 1:] ** 2
    decibels = 10 * np.log10(power.reshape(2, 8, 32, -1).mean(axis=(1, 3)))
    assert np.abs(decibels[0] - decibels[1]).max() < 2


@pytest.mark.parametrize("wanted", [16_000, 44_100])
def test_a_fixed_rate_that_gives_a_class_away_is_named(tmp_path, wanted):
    corpus = corpus_at(tmp_path, [[44_100] * 3, [16_000] * 3])
    chosen = rates.choose(corpus, wanted)
    assert chosen.rate == wanted
    warnings = messages(chosen.findings, Severity.WARNING)
    assert any("class1 reaches only 16,000 Hz" in each and "sample_rate=12800" in each for each in warnings)


@pytest.mark.parametrize(("call_hz", "expected"), [(45_000, 256_000), (5000, 48_000)])
def test_the_rate_is_kept_for_sound_above_the_cap(tmp_path, call_hz, expected):
    def calls(rate, seed):
        seconds = np.arange(rate // 2) / rate
        return noise(rate // 2, seed) / 5 + 0.05 * np.sin(2 * np.pi * call_hz * seconds) * (seconds % 0.1 < 0.005)

    assert rates.choose(corpus_at(tmp_path, [[256_000] * 2] * 2, calls), None).rate == expected


def test_check_shows_rates_durations_and_levels_by_class(tmp_path):
    lines = corpus_contents(corpus_at(tmp_path, [[44_100] * 2, [8000, 16_000]])).splitlines()
    assert lines[0] == "Task: single-label."
    assert lines[4].split() == ["class0", "2", "2", "0.0", "0.5", "44.1", "-26"]
    assert lines[5].split() == ["class1", "2", "2", "0.0", "0.5", "8", "to", "16", "-26"]
