"""A classifier of isolated clips is told from one of scenes."""

import numpy as np
import pytest

import tfasc
from tests.review.reviews import CONFIG, write
from tests.support import RATE, command, noise
from tests.web.served import served
from tests.web.test_serve import stream
from tfasc.config import loading
from tfasc.corpora import clips
from tfasc.corpora.corpus import inspected, listing_of
from tfasc.corpora.inspection import Memory
from tfasc.findings import warning

TO_DETECT = "tfasc train --data examples --unlabelled recordings"


def write_beeps(folder, classes=("low", "high"), over_db=30, seconds=1):
    """Each beep lasts 0.3 s, and lies that far over the noise around it."""
    time = np.arange(seconds * RATE) / RATE
    for number, name in enumerate(classes):
        for take, letter in enumerate("abcdef"):
            floor = noise(len(time), 10 * number + take) / 10
            tone = np.sqrt(2) * np.sin(2 * np.pi * (500 + 1500 * number + 20 * take) * time)
            write(folder / name / f"{letter}.wav", floor + floor.std() * 10 ** (over_db / 20) * tone * (time < 0.3))
    return folder


def are_clips(folder, **settings):
    config = loading.load("default", {"corpus": folder, **settings})
    corpus = inspected(listing_of(config), Memory(None, folder))
    return warning(clips.FOR_CLIPS) in clips.findings(corpus, config, remember=False)


@pytest.mark.parametrize(
    ("sound", "settings", "expected"),
    [
        ({}, {}, True),
        ({"over_db": 15}, {}, False),
        ({"seconds": 20}, {}, False),
        ({"classes": ("low", "noise")}, {"task": "single-label"}, False),
        ({}, {"task": "events"}, False),
        ({}, {"clips": False}, False),
        ({"over_db": 0}, {"clips": True}, True),
    ],
)
def test_short_sounds_with_quiet_around_them_are_clips_unless_the_setting_says(tmp_path, sound, settings, expected):
    assert are_clips(write_beeps(tmp_path, **sound), **settings) == expected


@pytest.mark.slow
@pytest.mark.parametrize(("name", "expected"), [("esc10", True), ("kitchen20", True), ("tut2017-mini", False)])
def test_real_corpora_are_told_apart(real_data, name, expected):
    assert are_clips(real_data / name) == expected


@pytest.fixture(scope="module")
def of_clips(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return train({**CONFIG, "groups": "files"}, folder / "run", write_beeps(folder / "data"))


def test_the_results_say_that_they_are_for_clips(of_clips, trained):
    checked = command("check", "--data", of_clips.out.parent / "data").stdout
    for text in (str(of_clips), (of_clips.out / "report.html").read_text(), checked):
        assert "for isolated clips" in text
        assert TO_DETECT in text
    assert "isolated" not in str(trained)


@pytest.mark.parametrize("form", ["run", pytest.param("tflite", marks=pytest.mark.slow)])
def test_its_timeline_and_stream_are_refused_unless_allowed(of_clips, tmp_path, form):
    model = tfasc.load(of_clips.out if form == "run" else tfasc.export(of_clips.out, tmp_path / "model.tflite"))
    sound = noise(3 * RATE)
    assert model.anyway().timeline(sound, RATE)[-1].end == list(model.anyway().stream([sound], RATE))[-1].end == 3
    assert model.predict(sound, RATE, unknown=False).label in model.classes
    for refused in (model.timeline, model.steps, model.stream, model.stream_steps):
        with pytest.raises(tfasc.UserError, match=f"{TO_DETECT}.*anyway"):
            refused(sound, RATE)


def test_the_command_and_the_server_refuse_it_too(of_clips, tmp_path):
    file = write(tmp_path / "long.wav", noise(3 * RATE))
    for source in (file, "-"):
        words = ["predict", of_clips.out, source, "--timeline"]
        refused = command(*words, cwd=tmp_path, input=file.read_bytes())
        assert (refused.returncode, refused.stdout, TO_DETECT in refused.stderr) == (2, "", True)
        assert command(*words, "--anyway", cwd=tmp_path, input=file.read_bytes()).returncode == 0
    assert TO_DETECT in command("detect", of_clips.out, file, cwd=tmp_path).stderr
    with served(of_clips.out) as client:
        assert TO_DETECT in client.post("/timeline", content=file.read_bytes()).text
        assert client.post("/timeline?anyway=true", content=file.read_bytes()).json()["timeline"]
        for query, is_refused in (("", True), ("anyway=true", False)):
            with stream(client, query) as socket:
                if not is_refused:  # A refusal closes the socket before it hears anything.
                    socket.send(file.read_bytes())
                assert (TO_DETECT in socket.recv()) == is_refused
