import numpy as np
import pytest
import scipy.signal
import soundfile

import tfasc
from tests.support import noise
from tfasc.features import hearings, recorders
from tfasc.features.hearings import Copy, SegmentId

RATE = 44_100
PLACE = SegmentId("abc123", 0)


def under(condition, samples, rate=RATE, place=PLACE):
    (hearing,) = hearings.conditions([str(condition)], Copy(0, 0)).values()
    return hearings.heard(hearing, samples, rate, place)


def decibels(changed, original):
    return 20 * np.log10(changed.std() / original.std())


def test_quiet_and_normalised_change_only_the_level():
    samples = noise(RATE)
    np.testing.assert_allclose(under("quiet", samples), samples * 0.251189, rtol=1e-5)
    np.testing.assert_allclose(under("Normalised", samples), samples * 0.9 / np.abs(samples).max(), rtol=1e-5)


@pytest.mark.parametrize(("hz", "expected"), [(75, -0.3), (150, 9), (1000, 12), (8000, 9)])
def test_the_phone_is_12_db_louder_between_its_corners(hz, expected):
    tone = np.sin(2 * np.pi * hz * np.arange(RATE) / RATE)
    assert decibels(under("phone", tone), tone) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("rate", [44_100, 12_800])
def test_mp3_is_lossy_and_in_step_at_any_rate(rate):
    samples = scipy.signal.lfilter([1], [1, -0.9], noise(rate) / 4).astype("f")
    assert -60 < decibels(under("mp3", samples, rate) - samples, samples) < -10


def test_a_folder_gives_each_recording_one_of_its_responses(tmp_path):
    for delay in (1, 5):
        soundfile.write(tmp_path / f"{delay}.wav", 0.1 * np.eye(8)[delay], RATE)
    samples = noise(1000)

    def delay_at(place):
        heard = under(tmp_path, samples, place=place)
        (delay,) = [d for d in (1, 5) if np.allclose(heard[d:], samples[:-d], atol=5e-3)]
        return delay

    by_recording = [{delay_at(SegmentId(f"{number:x}", segment)) for segment in range(3)} for number in range(12)]
    assert set(map(frozenset, by_recording)) == {frozenset({1}), frozenset({5})}


def test_a_misspelt_condition_is_refused_with_the_nearest():
    with pytest.raises(tfasc.UserError, match="Did you mean normalised"):
        under("normalized", noise(10))


@pytest.mark.parametrize(("rate", "length"), [(2000, 500), (8000, 8000), (44_100, 30_001), (256_000, 9)])
def test_copies_are_seeded_distinct_and_finite_and_keep_silence(rate, length):
    samples = noise(length)
    copies = [hearings.heard(Copy(number, seed=0), samples, rate, PLACE) for number in range(12)]
    assert all(copy.shape == samples.shape and abs(decibels(copy, samples)) <= 12.01 for copy in copies)
    assert len({copy.tobytes() for copy in copies}) == 12
    np.testing.assert_array_equal(copies[3], hearings.heard(Copy(3, seed=0), samples, rate, PLACE))
    assert not np.array_equal(copies[3], hearings.heard(Copy(3, seed=1), samples, rate, PLACE))
    assert not any(hearings.heard(Copy(number, seed=0), 0 * samples, rate, PLACE).any() for number in range(12))


def test_about_half_of_the_copies_hold_the_users_noise_or_response(tmp_path):
    (tmp_path / "noise").mkdir()
    (tmp_path / "responses").mkdir()
    soundfile.write(tmp_path / "noise/hum.wav", 0.5 * np.sin(2 * np.pi * 1000 * np.arange(80_000) / 16_000), 16_000)
    soundfile.write(tmp_path / "responses/notch.wav", scipy.signal.firwin(201, [800, 1200], fs=8000), 8000, "FLOAT")
    noises = hearings.read_noises(str(tmp_path / "noise"))
    responses = hearings.read_responses(str(tmp_path / "responses"), "impulse_responses")

    def prominence_db(**own):
        copies = [hearings.heard(Copy(n, 0, **own), noise(16_000), 8000, PLACE) for n in range(40)]
        power = scipy.signal.welch(np.array(copies), 8000, nperseg=2000)[1]
        return 10 * np.log10(power[:, 250] / power[:, [185, 315]].mean(axis=1))

    assert 10 < np.sum(prominence_db(noises=noises) > 3) < 30
    assert 10 < np.sum(prominence_db(responses=responses) < -18) < 30


@pytest.mark.parametrize(("samples", "taps"), [(2, 1), (50, 300), (1000, 7), (5000, 256)])
def test_filtering_is_a_convolution_of_the_mirrored_sound(samples, taps):
    rng = np.random.default_rng(0)
    sound, response = rng.standard_normal(samples), rng.standard_normal(taps)
    expected = np.convolve(np.pad(sound, (taps - 1, 0), "reflect"), response, "valid")
    np.testing.assert_allclose(recorders.filtered(sound, response), expected, atol=1e-9)
