import contextlib
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import pywt
import scipy.signal
import scipy.special
import scipy.stats
import soundfile
import tensorflow as tf

import tfasc
from tests.support import command, launch, noise
from tfasc.config import loading
from tfasc.config.features import AudioFormat
from tfasc.features import bank, fourier, framing, lite, whole

RATE = 44_100


def tone(hz, samples=RATE // 4):
    return (0.5 * np.sin(2 * np.pi * hz * np.arange(samples) / RATE)).astype(np.float32)


@pytest.fixture(params=["real", "noise", "tones", "silence"])
def signal(request):
    if request.param == "real":
        path = request.getfixturevalue("real_data") / "native/b043_150_160.wav"
        return soundfile.read(path, RATE // 4, dtype="float32")[0][:, 0]
    return {"noise": noise(RATE // 4), "tones": tone(440) + tone(9000), "silence": 0 * tone(1)}[request.param]


def power_spectrogram(samples):
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float), 1024)[::220]
    return np.abs(np.fft.rfft(frames * scipy.signal.get_window("hann", 1024))) ** 2


def test_logmel_matches_plain_numpy(signal):
    mel = 1127 * np.log1p(np.fft.rfftfreq(1024, 1 / RATE) / 700)
    edges = np.linspace(0, mel[-1], 66)
    filters = np.array([np.interp(mel, edges[band : band + 3], [0, 1, 0]) for band in range(64)])
    expected = np.log(power_spectrogram(signal) @ filters.T + 1e-10)
    audible = expected > expected.max() - 14
    np.testing.assert_allclose(tfasc.extract(signal, RATE, "logmel")[audible], expected[audible], atol=2e-3)


@pytest.mark.filterwarnings("ignore:unable to load", "ignore:file system plugins")
def test_decimation_keeps_the_low_bands_and_lets_in_no_alias():
    low = {"frame_samples": 8192, "hop_samples": 2048, "bands": 32, "high_hz": 1500}
    samples = noise(2 * RATE + 3) + tone(440, 2 * RATE + 3) + tone(5000, 2 * RATE + 3)  # That would fold to 512 Hz.
    decimated = tfasc.extract(samples, RATE, decimate_to=4000, **low)
    np.testing.assert_allclose(decimated, tfasc.extract(samples, RATE, **low), atol=0.01)
    with pytest.raises(tfasc.UserError, match="decimate_to needs a high_hz of at most 800"):
        tfasc.extract(samples, RATE, decimate_to=2000, **low)


@pytest.mark.parametrize("length", [1, 7, 256, 257, 997, 1024])
@pytest.mark.parametrize("context", [contextlib.nullcontext, lite.tracing])
def test_the_transform_of_any_length_is_numpys(length, context):
    rows = noise((2, 3, length))
    with context():
        real, imaginary = fourier.of_any_length(tf.constant(rows))
    np.testing.assert_allclose(real.numpy() + 1j * imaginary.numpy(), np.fft.rfft(rows), atol=1e-5)


def test_the_mel_scale_is_that_of_tensorflow_io():
    tfio = pytest.importorskip("tensorflow_io")
    samples = noise(RATE)
    expected = tfio.audio.melscale(power_spectrogram(samples).astype("f"), RATE, mels=40, fmin=50, fmax=8000)
    found = tfasc.extract(samples, RATE, "logmel", bands=40, low_hz=50, high_hz=8000)
    np.testing.assert_allclose(found, np.log(expected), atol=1e-3)


def plain_frames(samples, wavelet, depth, with_bands):
    """One frame at a time, straight from the definitions."""
    found = []
    for start in range(0, len(samples) - 1763, 882):
        frame = samples[start : start + 1764].astype(float)
        tree = pywt.WaveletPacket(frame, wavelet, "symmetric", maxlevel=depth)
        nodes = [frame] + [node.data for level in range(1, depth + 1) for node in tree.get_level(level, "natural")]
        row = [0.5 * np.log(np.mean(node**2) + 1e-16) for node in nodes]
        bands = pywt.wavedec(frame, wavelet, "symmetric", depth) if with_bands else []
        for band in bands:
            e = 100 * band**2 / (sum(np.sum(b**2) for b in bands) + 1e-16)
            row += [e.mean(), e.var(ddof=1), np.abs(np.diff(e)).sum(), scipy.special.entr(e).sum()]
        found.append(row)
    return np.array(found)


@pytest.mark.parametrize(
    ("kind", "wavelet", "depth", "dims"), [("wpte", "rbio3.3", 7, 255), ("wef", "db7", 7, 287), ("wef", "haar", 3, 31)]
)
def test_wavelet_frames_match_pywavelets(signal, kind, wavelet, depth, dims):
    expected = plain_frames(signal, wavelet, depth, kind == "wef")
    found = tfasc.extract(signal, RATE, kind, **({"wavelet": wavelet, "depth": depth} if depth != 7 else {}))
    assert found.shape == expected.shape == (11, dims)
    assert np.isfinite(found).all()
    # A node 80 dB below the root is at float32's noise floor.
    above_floor = (expected > expected[:, :1] - 9) | (np.arange(dims) >= 2 ** (depth + 1) - 1)
    np.testing.assert_allclose(found[above_floor], expected[above_floor], atol=1e-3, rtol=1e-3)


def test_episodes_and_summaries_are_the_papers_functionals_of_the_frames():
    samples = noise(10 * RATE) * np.linspace(0.1, 1, 10 * RATE, dtype="f")

    def functionals(frames):
        bias = np.polyfit(range(len(frames)), frames, 1)[1]
        return np.concatenate([frames.max(axis=0), frames.mean(axis=0), frames.min(axis=0), bias])

    frames, episodes, summary = (
        tfasc.extract(samples, RATE, "wpte", view=v) for v in ("frames", "episodes", "summary")
    )
    assert (frames.shape, episodes.shape, summary.shape) == ((499, 255), (19, 1020), (1, 1020))
    np.testing.assert_allclose(summary[0], functionals(frames), atol=1e-4)
    np.testing.assert_allclose(episodes, [functionals(frames[25 * n : 25 * n + 49]) for n in range(19)], atol=1e-4)


def described(samples, functional):
    settings = {"view": "summary", "bands": 32, "functionals": [functional]}
    return dict(zip(tfasc.feature_names(**settings), tfasc.extract(samples, RATE, **settings)[0], strict=True))


def test_modulation_and_coherence_find_a_common_tremolo():
    steady = noise(2 * RATE)
    pulsing = steady * (1 + 0.8 * np.sin(2 * np.pi * 7 * np.arange(2 * RATE) / RATE))
    # 7 Hz over 2 s is bin 14 of 199, which is in the band of rate from bin 14 to bin 27.
    power = described(pulsing, "modulation")
    assert np.argmax([power[f"modulation_mel20_rate{rate}"] for rate in range(8)]) == 4
    assert described(pulsing, "coherence")["coherence_mel20_mel24_rate4"] > 0.9
    assert abs(described(steady, "coherence")["coherence_mel20_mel24_rate4"]) < 0.5


def test_sweeps_tell_rising_from_falling():
    rising = np.tile(scipy.signal.chirp(np.arange(RATE // 4) / RATE, 300, 0.25, 15_000, "logarithmic"), 8)
    for samples, sign in ((rising, 1), (rising[::-1], -1)):
        values = described(samples + noise(len(samples)), "sweeps")
        up, down = (np.mean([v for name, v in values.items() if way in name]) for way in ("rising", "falling"))
        assert sign * (up - down) > 0.3


@pytest.mark.parametrize(
    "settings",
    [
        {"kind": "wef", "view": "episodes"},
        {"kind": "logmel", "view": "summary", "bands": 3, "range_db": 60, "functionals": ["sweeps", "coherence"]},
        {"kind": "logmel", "view": "episodes", "functionals": ["deviation", "change", "contrast", "modulation"]},
        {"kind": "compare", "view": "summary"},
        {"kind": "compare", "view": "episodes"},
    ],
)
def test_a_scrap_of_silence_gives_one_finite_step_with_a_name_for_each_dimension(settings):
    values, names = tfasc.extract(np.zeros(10), RATE, **settings), tfasc.feature_names(**settings)
    assert values.shape == (1, len(set(names)))
    assert np.isfinite(values).all()


def test_compare_is_opensmiles_own_and_avoids_its_traps():
    opensmile = pytest.importorskip("opensmile")
    smile, loud = opensmile.Smile(opensmile.FeatureSet.ComParE_2016), 12 * noise(3 * RATE)
    clipped = np.clip(loud, -1, 32767 / 32768)
    stereo = np.stack([0 * loud, 2 * loud], axis=1)
    np.testing.assert_array_equal(tfasc.extract(stereo, RATE, "compare")[0], smile(clipped, RATE).ravel())
    np.testing.assert_array_equal(
        tfasc.extract((clipped * 32768).astype(np.int16), RATE, "compare")[0], smile(clipped, RATE).ravel()
    )
    ramp = noise(3 * RATE) * np.linspace(0.1, 3, 3 * RATE, dtype="f")
    column = smile.feature_names.index("pcm_RMSenergy_sma_quartile2")
    one_by_one = [smile(ramp[n * RATE // 2 :][:RATE], RATE).ravel()[column] for n in range(5)]
    np.testing.assert_allclose(tfasc.extract(ramp, RATE, "compare", view="episodes")[:, column], one_by_one, rtol=0.03)


def test_features_that_share_a_spectrum_equal_each_alone():
    wanted = [
        {"bands": 8, "high_hz": 2000},
        {"hop_samples": 100},
        {"bands": 20, "range_db": 10},
        {"hop_samples": 100, "equalise": True},
    ]
    compute = bank.on_arrays([loading.features({"kind": "logmel", **w}) for w in wanted], AudioFormat(RATE, 9000))
    batch = noise((3, 9000)) * np.array([[1], [9], [0.1]], "f")
    for found, settings in zip(compute(batch), wanted, strict=True):
        np.testing.assert_allclose(found, [tfasc.extract(row, RATE, **settings) for row in batch], atol=1e-4)


@pytest.mark.parametrize("settings", [{}, {"view": "episodes"}, {"view": "summary"}, {"hop_samples": 3000}])
def test_a_recording_in_pieces_gives_what_it_gives_at_once(settings, monkeypatch):
    samples = noise(7 * RATE + 123) * np.linspace(0.1, 1, 7 * RATE + 123, dtype="f")
    at_once = tfasc.extract(samples, RATE, **settings)
    monkeypatch.setattr(whole, "PIECE_SECONDS", 2)
    runs = list(whole.stream(np.array_split(samples, 31), RATE, loading.features({"kind": "logmel", **settings}), True))
    assert len(runs) > 1 or settings == {"view": "summary"}
    np.testing.assert_allclose(np.concatenate(runs), at_once, atol=1e-4)


def test_compare_works_in_a_folder_that_is_not_ascii(tmp_path, monkeypatch):
    library = pytest.importorskip("opensmile.core.lib")
    expected = tfasc.extract(noise(RATE), RATE, "compare")
    folder = tmp_path / "Zoë"
    shutil.copytree(Path(library.__file__).with_name("config"), folder / "config")
    monkeypatch.setattr(library, "__file__", str(folder / "lib.py"))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    np.testing.assert_array_equal(tfasc.extract(noise(RATE), RATE, "compare"), expected)


def test_the_command_covers_the_whole_file_at_44100_hz(tmp_path):
    soundfile.write(tmp_path / "a.flac", noise(32_000), 16_000)
    done = launch(
        "features", "a.flac", "--kind", "wef", "--view", "episodes", "--out", "x.npy", "--names", cwd=tmp_path
    )
    assert np.load(tmp_path / "x.npy").shape == (3, 1148) == (3, len(done.stdout.splitlines()))
    assert done.stderr.splitlines() == ["Wrote 3 steps of 1,148 values to x.npy."]


def test_the_command_replaces_no_file(tmp_path):
    (tmp_path / "mine.csv").write_text("mine")
    done = command("features", "a.flac", "--out", "mine.csv", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "mine.csv").read_text()) == (2, "mine")
    assert "--force" in done.stderr


def test_equalised_frames_and_the_detail_of_the_mean_hardly_hear_a_filter():
    samples = noise(2 * RATE) * np.linspace(0.2, 1, 2 * RATE, dtype="f") + tone(3000, 2 * RATE) / 9
    filtered = scipy.signal.lfilter([1, -0.7], [1], samples)

    def change(**settings):
        return np.abs(tfasc.extract(filtered, RATE, **settings) - tfasc.extract(samples, RATE, **settings)).mean()

    assert change(equalise=True) < 0.01 < 1 < change()
    assert change(view="summary", functionals=["detail"]) < 0.02
    detail = tfasc.extract(samples, RATE, view="summary", functionals=["detail"])[0]
    assert detail.argmax() == tfasc.extract(tone(3000), RATE).mean(axis=0).argmax()


def test_shape_and_correlation_are_those_of_scipy():
    samples = noise(RATE) * (1 + 5 * (np.arange(RATE) % 9000 < 900))
    frames = tfasc.extract(samples, RATE, bands=4).astype(float)
    settings = {"bands": 4, "view": "summary", "functionals": ["shape", "correlation"]}
    moments = [np.arcsinh(scipy.stats.skew(frames)), np.log(scipy.stats.kurtosis(frames, fisher=False))]
    pairs = [np.corrcoef(values.T)[np.triu_indices(4, 1)] for values in (frames, np.diff(frames, axis=0))]
    np.testing.assert_allclose(tfasc.extract(samples, RATE, **settings)[0], np.concatenate(moments + pairs), atol=2e-3)
    assert len(set(tfasc.feature_names(**settings))) == 8 + 12


def test_short_segments_give_together_what_each_gives_as_a_whole_recording():
    segments = np.stack([noise(RATE, seed) * (1 + seed) for seed in range(3)])
    base = {"kind": "logmel", "frame_seconds": 0.03, "hop_seconds": 0.011, "bands": 12, "episode_seconds": 0.5}
    wanted = [{**base, "view": view, "functionals": ["mean", "sweeps"]} for view in ("frames", "episodes", "summary")]
    together = bank.on_arrays([loading.features(each) for each in wanted], AudioFormat(RATE, RATE))(segments)
    for settings, values in zip(wanted, together):
        alone = [tfasc.extract(segment, RATE, **settings) for segment in segments]
        np.testing.assert_allclose(values, alone, atol=2e-3)


@pytest.mark.parametrize("seed", range(6))
def test_frames_of_any_length_and_hop_are_numpys_windows(seed):
    rng = np.random.default_rng(seed)
    length, hop, block = rng.integers(1, [40, 40, 9]).tolist()
    waveforms = rng.standard_normal((3, length + rng.integers(200)), np.float32)
    expected = np.lib.stride_tricks.sliding_window_view(waveforms, length, axis=1)[:, ::hop]
    for cut in (framing.framewise, framing.blockwise):
        frames = cut(lambda hops: hops[:, :length], tf.constant(waveforms), length, hop, block)
        np.testing.assert_array_equal(frames, expected)
