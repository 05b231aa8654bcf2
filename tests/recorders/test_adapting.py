"""`tfasc adapt`, on generated scenes that are heard through filters with a known response."""

import json
import shutil

import numpy as np
import pytest
import soundfile
import soxr
import typer
from filelock import FileLock
from scipy import signal
from typer.testing import CliRunner

import tfasc
from tests import support
from tests.support import LDA, RATE, ROOT, index, noise, stamps, vector
from tfasc.api.adapting import adapt
from tfasc.cli import adapting
from tfasc.corpora import demo
from tfasc.errors import UserError
from tfasc.features import correction

CONFIG = {"members": {"lda": LDA}, "recorder": "any", "copies": 0, "unknown": True, "simulate": False}
# A resonance at 1.1 kHz, where the high classes lie, and a dip as deep where the low ones do.
KNOTS_HZ, KNOTS_DB = [100, 250, 500, 1100, 2200, 4000], [0, 0, -18, 18, 0, 0]


def coloured(samples, strength=1):
    hz = np.maximum(np.fft.rfftfreq(len(samples), 1 / RATE), 1)
    gains = 10 ** (strength * np.interp(np.log(hz), np.log(KNOTS_HZ), KNOTS_DB) / 20)
    return np.fft.irfft(np.fft.rfft(samples) * gains, len(samples))


def scenes(count, seed=1):
    """Of all six classes in turn, and none of them in the corpus."""
    rng = np.random.default_rng(seed)
    kinds = [(pitch, rhythm) for pitch in demo.PITCHES_HZ.values() for rhythm in demo.RHYTHMS_HZ.values()]
    return [
        demo.scene(kinds[number % 6][0] * 2 ** rng.normal(0, 0.2), kinds[number % 6][1], RATE, RATE, rng)
        for number in range(count)
    ]


def folder_of(clips, folder, rate=RATE):
    folder.mkdir(exist_ok=True)
    for number, clip in enumerate(clips):
        soundfile.write(folder / f"{rate}-{number}.wav", clip, rate, "FLOAT")
    return folder


def agreement(model, clips, other_model, other_clips):
    pairs = zip(model.predict(clips, RATE, unknown=False), other_model.predict(other_clips, RATE, unknown=False))
    return np.mean([one.label == other.label for one, other in pairs])


@pytest.fixture(scope="module")
def run(common, train):
    with FileLock(common / "to-adapt.lock"):
        return train(CONFIG, common / "to-adapt").out


@pytest.fixture(scope="module")
def adapted(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapted")
    before = stamps(run, "models/**/*")
    result = adapt(run, folder_of(map(coloured, scenes(60)), folder / "device"), folder / "run", quiet=True)
    assert stamps(run, "models/**/*") == before
    return result


@pytest.mark.parametrize(("rate", "samples"), [(8000, 300), (8000, 40_001), (44_100, 100_000)])
def test_the_filter_has_the_gains_that_it_was_designed_for_and_delays_nothing(rate, samples):
    knots_hz, gains_db = np.geomspace(20, rate / 2, 6), np.array([30, 10, -8, 6, 0, 20])
    taps = correction.design(knots_hz, gains_db, rate)
    tones_hz = np.geomspace(40 if samples > 300 else 2000, 0.45 * rate, 7)
    tones = np.sin(2 * np.pi * tones_hz[:, None] * np.arange(samples) / rate)
    gains = 10 ** (np.interp(np.log(tones_hz), np.log(knots_hz), gains_db) / 20)
    if samples > 300:
        errors = correction.applied(taps, tones) / gains[:, None] - tones
        assert np.abs(errors[:, samples // 3 : -samples // 3]).max() < 0.15
    else:
        assert correction.applied(taps, tones).shape == tones.shape


def test_it_finds_the_response_and_tells_it(adapted):
    summary = json.loads((adapted.out / "adaptation.json").read_text())
    errors = summary["response_db"] - np.interp(np.log(summary["hz"]), np.log(KNOTS_HZ), KNOTS_DB)
    assert errors.std() < 1.5
    assert (summary["highest_hz"], summary["trained"]) == (None, False)
    assert "dB weaker from" in repr(adapted)
    assert "Simulated on 18 held-out recordings" in repr(adapted)
    assert summary["simulated"]["after"] >= summary["simulated"]["before"]
    assert (adapted.out / "response.png").read_bytes().startswith(b"\x89PNG")


def test_the_adapted_model_answers_the_device_as_the_old_one_answers_its_own_recorder(run, adapted):
    clips = scenes(60, seed=2)
    heard = [coloured(clip) for clip in clips]
    old, new = tfasc.load(run), tfasc.load(adapted.out)
    wanted = old.embed(clips, RATE)
    before, after = (np.linalg.norm(model.embed(heard, RATE) - wanted, axis=1).mean() for model in (old, new))
    assert after < before / 3
    assert agreement(old, clips, new, heard) > 0.9


def test_both_exports_have_the_correction(run, adapted, tmp_path):
    clip = coloured(scenes(1, seed=3)[0])
    expected = tfasc.load(adapted.out).embed(clip, RATE)
    assert np.abs(tfasc.load(run).embed(clip, RATE) - expected).max() > 0.1
    version = tfasc.export(adapted.out, tmp_path / "export")
    for export in (version, tfasc.export(adapted.out, tmp_path / "model.tflite")):
        np.testing.assert_allclose(tfasc.load(export).embed(clip, RATE), expected, atol=2e-3)
    assert "Adapted to a recorder" in (version / "MODEL_CARD.md").read_text()
    assert tfasc.compare(run, adapted.out)["recordings"] == 18


def test_the_training_recorders_audio_changes_nothing(run, tmp_path):
    app = typer.Typer()
    app.command()(adapting.adapt)
    words = [run, folder_of(scenes(40), tmp_path / "device"), "--out", tmp_path / "new"]
    assert "sounds like the training recorder's" in CliRunner().invoke(app, list(map(str, words))).stdout
    answers = [vector(tfasc.load(each).predict(noise(RATE), RATE)) for each in (run, tmp_path / "new")]
    np.testing.assert_array_equal(*answers)


def test_a_lost_band_is_named_and_trained_for(run, tmp_path):
    narrow = [soxr.resample(clip, RATE, 3000) for clip in scenes(120)]
    with support.tasks_in_this_process():
        result = adapt(run, folder_of(narrow[:60], tmp_path / "device", 3000), tmp_path / "new", workers=1, quiet=True)
    assert result.summary["highest_hz"] == pytest.approx(1500, rel=0.12)
    assert "This recorder hears nothing above 1." in repr(result)
    assert result.summary["trained"]
    assert "Its figures are simulated" in (result.out / "results.md").read_text()
    old, new = (tfasc.load(each).predict(narrow[60:], 3000) for each in (run, result.out))
    assert np.mean([each.known for each in old]) < 0.5 < 0.8 < np.mean([each.known for each in new])
    with pytest.raises(UserError, match="was trained for another recorder"):
        adapt(result.out, tmp_path / "device", tmp_path / "again")


def test_it_needs_no_corpus_and_hears_a_band_of_steady_noise_as_lost(train, own_corpus, tmp_path):
    run = train(CONFIG, tmp_path / "run", own_corpus).out
    shutil.rmtree(own_corpus)
    low_pass = signal.butter(12, 1200, fs=RATE, output="sos")
    clips = [signal.sosfilt(low_pass, clip) + noise(RATE, seed) / 50 for seed, clip in enumerate(scenes(60))]
    result = adapt(run, folder_of(clips, tmp_path / "device"), tmp_path / "new", quiet=True)
    assert 1200 < result.summary["highest_hz"] < 1800
    assert (result.summary["simulated"], result.summary["trained"]) == (None, False)
    assert "the corpus is not at hand" in repr(result)
    assert "Put the corpus back" in repr(result)


@pytest.mark.parametrize(
    ("clips", "message"),
    [
        (lambda: [], "holds no audio files"),
        (lambda: scenes(10), "holds 10 s of sound, which is too little"),
        (lambda: [np.zeros(60 * RATE)], "is silent, or white noise, for 60 s"),
        (lambda: [noise(60 * RATE)], "is silent, or white noise, for 60 s"),
        (lambda: [coloured(clip, (-1.5, 1.5)[n // 30]) for n, clip in enumerate(scenes(60))], "from several recorders"),
    ],
)
def test_audio_that_cannot_tell_a_response_is_refused(run, tmp_path, clips, message):
    with pytest.raises(UserError, match=message):
        adapt(run, folder_of(clips(), tmp_path / "device"), tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_files_at_two_rates_are_of_two_recorders(run, tmp_path):
    folder_of(scenes(1), tmp_path / "device", 4000)
    with pytest.raises(UserError, match=r"4000-0\.wav is at 4,000 Hz, and 8000-0\.wav at 8,000"):
        adapt(run, folder_of(scenes(1), tmp_path / "device"), tmp_path / "new")


def test_no_folder_is_replaced(run, corpus):
    with pytest.raises(UserError, match="Give --out a new folder"):
        adapt(run, corpus, run)


@pytest.mark.parametrize("name", ["run-format-1", "run-with-record"])
def test_a_released_run_is_told_to_train_again(name, corpus, tmp_path):
    with pytest.raises(UserError, match=f"lacks the spectra.*tfasc train --config .*{name}/config.yaml --out"):
        adapt(ROOT / "tests/fixtures" / name, corpus, tmp_path / "new")


def test_training_again_restores_the_spectra_and_says_that_the_correction_is_gone(adapted, tmp_path):
    run = shutil.copytree(adapted.out, tmp_path / "run")
    spectra = run / "records" / index(run)["deployed"]["spectra"]
    shutil.rmtree(spectra)
    done = support.command("train", "--config", run / "config.yaml", "--out", run, "--workers", 1)
    assert "The new model is not adapted" in done.stderr
    assert spectra.is_dir()
