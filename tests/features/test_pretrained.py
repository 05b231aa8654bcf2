import shutil
import zipfile

import numpy as np
import pytest
import soundfile
import soxr
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

import tfasc
from tests.inference.small_models import beeps, train_beep_detector
from tests.support import RATE, command, noise, vector
from tfasc.config import loading
from tfasc.config.features import AudioFormat
from tfasc.features import bank, fourier, lite, weights, yamnet, yamnet_file
from tfasc.features.resampling import resampler

PATCH, HOP = 15_600, 15_360
# Of the LiteRT file, by the convolution that gives them.
TENSORS = {10: 65, 16: 83, 22: 101, 26: 113}


@pytest.fixture
def real_weights():
    if not (weights.folder() / weights.YAMNET).is_file():
        pytest.skip("YAMNet's weights have not been downloaded")
    return weights.yamnet()


def random_weights(_):
    """A network of YAMNet's shape."""
    rng = np.random.default_rng(0)

    def layer(shape, stride, depthwise):
        kernel = rng.standard_normal(shape, "f") * (2 / np.prod(shape[: 2 if depthwise else 3])) ** 0.5
        return yamnet_file.Convolution(
            kernel.astype("f"), np.zeros(shape[2 if depthwise else 3], "f"), stride, depthwise
        )

    widths = [32, 64, 128, 128, 256, 256, *[512] * 6, 1024, 1024]
    layers = [layer((3, 3, 1, 32), 2, False)]
    for block, (before, after) in enumerate(zip(widths, widths[1:])):  # noqa: RUF007
        layers += [
            layer((3, 3, before, 1), 2 if block in (1, 3, 5, 11) else 1, True),
            layer((1, 1, before, after), 1, False),
        ]
    filters = tf.signal.linear_to_mel_weight_matrix(64, 257, 16_000, 125, 7500).numpy()
    return yamnet_file.Weights(np.hanning(400).astype("f"), filters, np.full(64, 1e-3, "f"), layers)


@pytest.fixture
def any_weights(tmp_path, monkeypatch):
    """The real ones if they are here, and else random ones."""
    if not (weights.folder() / weights.YAMNET).is_file():
        monkeypatch.setenv("TFASC_MODELS", str(tmp_path))
        (tmp_path / weights.YAMNET).write_text("random")
        monkeypatch.setattr(yamnet_file, "read", random_weights)


@pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")
def test_yamnet_is_the_litert_interpreters_up_to_its_quantisation(real_weights, real_data):
    samples, rate = soundfile.read(real_data / "awkward/whole.wav", dtype="float32")
    at_16k = soxr.resample(samples, rate, 16_000)
    interpreter = Interpreter(str(real_weights), experimental_preserve_all_tensors=True)
    interpreter.allocate_tensors()
    details = {tensor["index"]: tensor for tensor in interpreter.get_tensor_details()}
    expected = {layer: [] for layer in TENSORS}
    for start in range(0, len(at_16k) - PATCH + 1, HOP):
        interpreter.set_tensor(0, at_16k[start : start + PATCH])
        interpreter.invoke()
        for layer, index in TENSORS.items():
            scale, zero = details[index]["quantization"]
            expected[layer].append(scale * (interpreter.get_tensor(index).astype(float) - zero).mean(axis=(0, 1, 2)))
    for layer, rows in expected.items():
        for audio in ((at_16k, 16_000), (samples, rate)):
            found = tfasc.extract(*audio, "yamnet", layers=[layer])
            assert np.linalg.norm(found - rows) < 0.15 * np.linalg.norm(rows), layer


@pytest.mark.parametrize(
    ("source_rate", "rate"), [(44_100, 16_000), (48_000, 16_000), (8000, 16_000), (22_254, 32_000)]
)
def test_the_graphs_resampler_keeps_a_tone_and_rejects_what_would_alias(source_rate, rate):
    def tone(hz, rate):
        return np.sin(2 * np.pi * hz * np.arange(rate // 4 * 4) / rate).astype("f")

    resample = resampler(source_rate, rate)
    kept = resample(tf.constant(tone(1000, source_rate)[None]))[0].numpy()
    assert abs(len(kept) - rate) <= 4
    np.testing.assert_allclose(kept[200 : rate - 200], tone(1000, rate)[200:-200], atol=5e-3)
    if source_rate > rate:
        assert np.abs(resample(tf.constant(tone(9000, source_rate)[None]))[0, 200:-200]).max() < 1e-3


@pytest.mark.parametrize(("seconds", "patches"), [(0.2, 1), (1.0, 1), (1.5, 2), (5, 5), (70, 72)])
def test_patches_cover_the_audio_and_a_batch_gives_what_each_gives_alone(any_weights, seconds, patches):
    samples = noise((2, round(seconds * RATE))) * np.array([[1], [5]], "f")
    alone = [tfasc.extract(row, RATE, "yamnet", layers=[2, 0]) for row in samples]
    assert alone[0].shape == (patches, 96) == (patches, len(tfasc.feature_names("yamnet", layers=[2, 0])))
    if seconds >= 1:
        wanted = [loading.features({"kind": "yamnet", "layers": layers}) for layers in ([2, 0], [0])]
        both, first = bank.on_arrays(wanted, AudioFormat(RATE, samples.shape[1]))(samples)
        np.testing.assert_allclose(both, alone, atol=1e-4)
        np.testing.assert_array_equal(first, both[:, :, 64:])


def test_members_on_yamnet_deploy_with_its_weights_once_and_its_credit(
    any_weights, train, corpus, tmp_path, monkeypatch
):
    frames = {"kind": "yamnet", "hop_seconds": 0.24, "layers": [4]}
    sequence = {"sequence": {"length": 1}}
    members = {
        "gru": {
            "features": frames,
            "model": {"kind": "gru", "units": 4, "epochs": 1, "clip_steps": 2},
            "augment": sequence,
        },
        "last": {"features": {"kind": "yamnet", "view": "summary", "functionals": ["mean"]}, "model": "kernel"},
    }
    result = train({"members": members, "fusions": {"both": {"rule": "mean"}}}, tmp_path / "run")
    file = tfasc.export(result.out, tmp_path / "model.tflite")
    archive = zipfile.ZipFile(file)
    assert b"Version 2.0, January 2004" in archive.read("yamnet/LICENSE.txt")
    assert b"tfasc has changed it" in archive.read("yamnet/NOTICE.txt")
    monkeypatch.setenv("TFASC_MODELS", str(tmp_path / "nowhere"))
    export = tfasc.export(result.out, tmp_path / "export")
    scores = tfasc.evaluate(export, corpus, quiet=True)
    assert scores["log_loss"] == pytest.approx(result.metrics["systems"]["both"]["log_loss"], abs=1e-3)
    assert 12e6 < sum(path.stat().st_size for path in result.out.rglob("*.*") if path.is_file()) < 24e6
    assert "AudioSet" in (export / "MODEL_CARD.md").read_text()
    sound = corpus / "low-slow/place3-0.wav"
    np.testing.assert_allclose(*(vector(tfasc.load(each).predict(sound)) for each in (file, export)), atol=0.03)


def test_the_spectrum_for_litert_is_numpys():
    frames, window, filters = noise((7, 480)), np.hanning(400).astype("f"), np.abs(noise((257, 64), 1))
    with lite.tracing():
        bands = fourier.bands(tf.constant(frames), window, filters)
    np.testing.assert_allclose(bands, np.abs(np.fft.rfft(frames[:, :400] * window, 512)) @ filters, rtol=1e-5)


def test_a_detectors_file_convolves_in_integers_and_finds_what_its_run_finds(any_weights, train, tmp_path):
    run = train_beep_detector(train, tmp_path)
    file = tfasc.export(run, tmp_path / "beeps.tflite")
    model = schema.ModelT.InitFromPackedBuf(file.read_bytes(), 0)
    (graph,) = model.subgraphs
    kinds = (schema.BuiltinOperator.CONV_2D, schema.BuiltinOperator.DEPTHWISE_CONV_2D)
    convolutions = [each for each in graph.operators if model.operatorCodes[each.opcodeIndex].builtinCode in kinds]
    assert [graph.tensors[each.outputs[0]].type for each in convolutions] == [schema.TensorType.INT8] * 27
    assert file.stat().st_size < 4e6

    samples, starts = beeps(seed=9)
    found, expected = (tfasc.load(each).timeline(samples, RATE) for each in (file, run))
    np.testing.assert_allclose([span.start for span in found], starts, atol=0.7)
    half_a_step = 0.16
    np.testing.assert_allclose([span[:2] for span in found], [span[:2] for span in expected], atol=half_a_step)


def test_missing_or_damaged_weights_stop_at_once_with_the_command_to_run(tmp_path, monkeypatch):
    monkeypatch.setenv("TFASC_MODELS", str(tmp_path))
    done = command("train", "--config", "best", "--data", "never read", cwd=tmp_path)
    assert (done.returncode, done.stderr.split("Run: ")[1]) == (2, "tfasc download yamnet\n")
    (tmp_path / weights.YAMNET).write_text("<html>Not found</html>")
    with pytest.raises(tfasc.UserError, match=r"is damaged.*tfasc download yamnet"):
        yamnet.names(loading.features({"kind": "yamnet"}))


class Published(tf.Module):
    """Energies of 4 projections in frames of 800 samples, in the forms in which real models are published."""

    def __init__(self):
        self.projection = tf.Variable(noise((800, 4)))

    def energies(self, waveform):
        return tf.square(tf.signal.frame(waveform, 800, 800) @ self.projection)

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def __call__(self, waveform):
        return tf.zeros([3]), self.energies(waveform)

    @tf.function(input_signature=[tf.TensorSpec([None, 2400])])
    def windows(self, inputs):
        return {"logits": tf.zeros([1, 3]), "embedding": tf.reduce_mean(self.energies(inputs), axis=1)}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    model, folder = Published(), tmp_path_factory.mktemp("published")
    tf.saved_model.save(model, str(folder), {"windows": model.windows})
    return {"kind": "savedmodel", "path": str(folder), "sample_rate": 4000}


def test_a_savedmodel_is_called_whole_or_in_its_fixed_windows(published):
    samples = noise(6400)
    energies = np.square(samples.reshape(8, 800) @ noise((800, 4)))

    def extract(**settings):
        features = loading.features({**published, **settings})
        return bank.on_arrays([features], AudioFormat(4000, len(samples)))(samples[None])[0][0]

    np.testing.assert_allclose(extract(output=1), energies, atol=1e-5)
    by_window = [energies[start : start + 3].mean(axis=0) for start in (0, 3, 5)]
    np.testing.assert_allclose(extract(signature="windows", output="embedding"), by_window, atol=1e-5)
    with pytest.raises(tfasc.UserError, match=r"output must name one of .*embedding"):
        extract(signature="windows")
    with pytest.raises(tfasc.UserError, match=r"has no signature other\. It has: windows"):
        extract(signature="other")


def test_a_savedmodel_deploys_without_its_folder(published, train, corpus, tmp_path):
    folder = shutil.copytree(published["path"], tmp_path / "model [1]")
    features = {**published, "path": str(folder), "output": 1, "view": "summary"}
    windows = {**features, "signature": "windows", "output": "embedding"}
    members = {"whole": {"features": features, "model": "lda"}, "windows": {"features": windows, "model": "lda"}}
    result = train({"members": members, "fusions": {"both": {}}}, tmp_path / "run")
    shutil.rmtree(folder)
    scores = tfasc.evaluate(tfasc.export(result.out, tmp_path / "export"), corpus, quiet=True)
    assert scores["log_loss"] == pytest.approx(result.metrics["systems"]["both"]["log_loss"], abs=1e-3)
