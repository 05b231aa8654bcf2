"""Exports of format 3, as they were first written: one that is adapted and hears channel 2, and one of events."""

import json
import shutil

import numpy as np
import pytest

import tfasc
from tests.support import RATE, ROOT, noise
from tfasc.errors import UserError
from tfasc.inference import stored

EXPORTS = ROOT / "tests/fixtures/exports-format-3"


def sound(name):
    """A tone in the middle of noise. For the adapted model, on the second of two channels."""
    time = np.arange(6 * RATE) / RATE
    samples = noise(len(time)) + 0.1 * np.sin(2 * np.pi * 400 * time) * (np.abs(time - 3) < 1)
    return np.column_stack([noise(len(time), seed=1), samples]) if name == "adapted" else samples


@pytest.mark.parametrize(("name", "task", "channel"), [("adapted", "single-label", 2), ("events", "events", None)])
def test_an_export_of_format_3_opens_whole(name, task, channel):
    expected = json.loads(EXPORTS.with_suffix(".json").read_text())[name]
    model = tfasc.load(EXPORTS / name)
    assert (model.info["format"][0], model.task, model.channel) == (3, task, channel)
    assert model.predict(sound(name), RATE).probabilities == pytest.approx(expected["probabilities"], abs=1e-3)
    np.testing.assert_allclose(model.embed(sound(name), RATE), expected["embedding"], atol=1e-2)
    spans = model.timeline(sound(name), RATE)
    assert [span.label for span in spans] == [label for label, *_ in expected["timeline"]]
    np.testing.assert_allclose([span[:2] for span in spans], [times for _, *times in expected["timeline"]], atol=0.02)


def test_a_later_format_is_told_to_upgrade(tmp_path):
    export = shutil.copytree(EXPORTS / "adapted/1", tmp_path / "export")
    (export / stored.FACTS).write_text(json.dumps({**stored.read_facts(export), "format": stored.FORMAT + 1}))
    with pytest.raises(UserError, match="Upgrade tfasc"):
        tfasc.load(export)
