import io
import json
import signal
import subprocess
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import tfasc
from tests.inference.small_models import EVENTS, LITE, SCENES, hums_and_whistles, joined, wav_bytes
from tests.support import COMMAND, RATE, command, noise, vector
from tfasc.inference.model import Model
from tfasc.inference.timelines import Span


def with_decisions(model, **changes):
    def call(signature, inputs):
        outputs = model.call(signature, inputs)
        if signature == "info":
            outputs["decisions"] = [json.dumps(model.decisions._replace(**changes)._asdict())]
        return outputs

    return Model(call)


@pytest.fixture(scope="module")
def models():
    events = tfasc.load(EVENTS)
    return {
        "scenes": tfasc.load(SCENES),
        "events": events,
        "smoothed events": with_decisions(events, reach_seconds=[0.5, 0.25]),
        "several labels": with_decisions(events, hop_seconds=None, reach_seconds=None),
    }


def assert_same(spans, expected):
    assert [(span.label, span.known) for span in spans] == [(span.label, span.known) for span in expected]
    figures = [[(span.start, span.end, span.confidence) for span in side] for side in (spans, expected)]
    np.testing.assert_allclose(*figures, atol=1e-4)


@pytest.mark.parametrize("name", ["scenes", "events", "smoothed events", "several labels"])
@pytest.mark.parametrize("seed", range(6))
def test_a_streams_answers_are_the_files_however_it_is_cut(models, name, seed):
    rng = np.random.default_rng(seed)
    model, rate = models[name], [RATE, 22_050][seed % 2]
    samples = hums_and_whistles([0.1, 3, 2.01, 3.3, 0.3, 4][seed], rate)
    if seed >= 3:
        samples = np.stack([samples, samples * (-1) ** seed], axis=1)
    hop = [None, None, None, 0.07, None, 0.25][seed]
    blocks = np.split(samples, np.sort(rng.integers(len(samples), size=40)))
    options = {"hop_seconds": hop, "unknown": seed == 4}
    expected = model.timeline(samples, rate, **options)
    assert len(expected) > 1 or len(samples) < rate
    assert_same(joined(model.stream(blocks, rate, **options)), expected)


def test_an_answer_waits_for_no_later_audio_than_it_needs(models):
    for name, awaited_seconds in (("scenes", 0.5), ("several labels", 0.25), ("events", 0.5)):
        blocks = iter(np.split(hums_and_whistles(2), 16))
        assert next(models[name].stream(blocks, RATE)).start == 0
        assert 2 - len(list(blocks)) / 8 == awaited_seconds


@pytest.mark.parametrize(
    ("seconds", "rate", "expected"), [(1, RATE, []), (0.1, RATE, ["too_short"]), (1, RATE // 2, ["low_rate"])]
)
def test_every_kind_of_answer_carries_its_warnings(models, tmp_path, seconds, rate, expected):
    model, samples = models["scenes"], hums_and_whistles(seconds, rate)
    soundfile.write(tmp_path / "a.wav", samples, rate)
    for source in (samples, tmp_path / "a.wav", wav_bytes(samples, rate)):
        answers = [model.predict(source, rate), *model.predict([source], rate), model.steps(source, rate)]
        answers += [*model.timeline(source, rate), *model.stream(source, rate), *model.stream_steps(source, rate)]
        assert [list(answer.warnings) for answer in answers] == [expected] * len(answers)


def test_an_unknown_span_has_no_confidence(models):
    spans = models["scenes"].timeline(np.zeros(RATE), RATE, min_confidence=1)
    assert [(span, span.known) for span in spans] == [((0, 1, "unknown", 0), False)]


@pytest.mark.parametrize(("form", "lines"), [("table", 2 + 2), ("csv", 1 + 2), ("json", 3)])
def test_a_streams_table_has_no_row_for_the_scrap_at_its_end(form, lines):
    done = command("predict", LITE, "-", "--timeline", "--format", form, input=wav_bytes(hums_and_whistles(2.01)))
    assert len(done.stdout.splitlines()) == lines


def test_a_source_may_reuse_its_buffer(models):
    samples, buffer = hums_and_whistles(3), np.empty(1000, np.float32)

    def blocks():
        for block in np.split(samples, 24):
            buffer[:] = block
            yield buffer

    assert_same(joined(models["events"].stream(blocks(), RATE)), models["events"].timeline(samples, RATE))


def test_a_long_stream_keeps_nothing(models):
    held = {}
    tracemalloc.start()
    for number, _ in enumerate(models["scenes"].stream((noise(40_000) for _ in range(200)), RATE)):
        if number in (200, 1990):
            held[number] = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held[1990] < held[200] + 100_000


@pytest.mark.parametrize(
    ("blocks", "rate", "message"),
    [
        ([noise(100)], None, "pass sample_rate"),
        ([], RATE, "holds 0 samples"),
        ([b"\0\0"], RATE, "np.frombuffer"),
        ([noise((9, 2)), noise(9)], RATE, "from 2 channels to 1"),
        ([np.full(9, np.nan)], RATE, "NaN"),
        ([noise(9)], 0, "sample rate of 0 Hz"),
    ],
)
def test_a_bad_stream_is_refused(models, blocks, rate, message):
    with pytest.raises(tfasc.UserError, match=message):
        list(models["scenes"].stream(blocks, rate))


def test_bytes_and_open_files_give_what_their_file_gives(models, tmp_path):
    model, path = models["scenes"], tmp_path / "a.flac"
    soundfile.write(path, hums_and_whistles(2, 16_000), 16_000)
    expected, content = model.predict(path), path.read_bytes()
    after_other_bytes = io.BytesIO(b"other" + content)
    after_other_bytes.seek(5)
    with path.open("rb") as file:
        assert model.predict(file) == expected
        assert not file.closed
        file.read()
        with pytest.raises(tfasc.UserError, match=r"a\.flac is at its end"):
            model.predict(file)
    good, also_good, bad = model.predict([content, after_other_bytes, b"no audio"])
    np.testing.assert_allclose([vector(good), vector(also_good)], [vector(expected)] * 2, atol=1e-6)
    assert "cannot be decoded" in bad.error
    assert model.timeline(content) == model.timeline(path)
    assert model.predict(SimpleNamespace(read=io.BytesIO(content).read)).probabilities == expected.probabilities
    with path.open() as text, pytest.raises(tfasc.UserError, match='mode "rb"'):
        model.predict(text)


@pytest.mark.slow
def test_a_recorders_pipe_is_answered_while_it_is_open_and_ctrl_c_finishes_it(models, tmp_path):
    content = wav_bytes(hums_and_whistles(2.2))
    without_length = content[:40] + (2**31).to_bytes(4, "little") + content[44:]
    words = [COMMAND, "predict", SCENES, "-", "--timeline", "--json", "--no-unknown", "--out", tmp_path]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(without_length)
        process.stdin.flush()
        lines = [process.stdout.readline() for _ in range(4)]
        process.send_signal(signal.SIGINT)
        lines += process.stdout.readlines()
        assert process.wait() == 0
    spans = [Span(*(answer[field] for field in Span._fields)) for answer in map(json.loads, lines)]
    expected = models["scenes"].timeline(content, unknown=False)
    assert [span.end for span in spans] == [0.5, 1, 1.5, 2, 2.2]
    assert [span[:3] for span in joined(spans)] == [span[:3] for span in expected]
    assert len((tmp_path / "stdin.labels.txt").read_text().splitlines()) == len(expected)


def test_bare_samples_on_stdin_get_one_answer():
    samples = hums_and_whistles(1, 16_000)
    words = [COMMAND, "predict", LITE, "-", "--json", "--sample-rate=16000", "--channels=2", "--encoding=f32le"]
    done = subprocess.run(words, input=np.repeat(samples, 2).tobytes(), capture_output=True, check=True)
    answer = json.loads(done.stdout)
    assert answer["file"] == "-"
    assert answer["probabilities"] == pytest.approx(tfasc.load(LITE).predict(samples, 16_000).probabilities, abs=1e-5)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-", "a.wav"], "read alone"),
        (["-", "--channels=2"], "sample rate too"),
        (["a", "--sample-rate=8000"], "stdin"),
    ],
)
def test_mistakes_about_stdin_are_named(words, message):
    done = command("predict", SCENES, *words, input="")
    assert done.returncode == 2
    assert message in done.stderr


def test_a_model_that_names_no_task_shows_it_by_its_decisions(models):
    assert [model.task for model in models.values()] == ["single-label", "events", "events", "multi-label"]
    assert tfasc.load(LITE).channel is None
