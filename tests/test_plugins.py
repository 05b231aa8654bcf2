import pytest

import tfasc
from tfasc.experiment import systems

PLUGIN = """
import tensorflow as tf
import tfasc

weights = tf.Variable(tf.random.normal([100, 8]))


@tfasc.register_feature("projected")
def projected(waveform, sample_rate):
    return tf.math.log(tf.square(tf.signal.frame(waveform, 100, 100) @ weights) + 1e-3)
"""
CONFIG = {"members": {"mine": {"features": {"kind": "projected", "view": "summary"}, "model": "lda"}}}


def test_a_plugin_with_drawn_weights_deploys_as_it_was_scored_though_it_is_edited_during_the_run(
    train, corpus, tmp_path, monkeypatch
):
    plugin = tmp_path / "mine.py"
    plugin.write_text(PLUGIN)
    train_systems = systems.train

    def edit_and_train(*arguments):
        plugin.write_text("raise RuntimeError('The edited file was run.')")
        return train_systems(*arguments)

    monkeypatch.setattr(systems, "train", edit_and_train)
    result = train(CONFIG, tmp_path / "run", plugins=[plugin], workers=2)
    scores = tfasc.evaluate(tfasc.export(result.out, tmp_path / "export"), corpus, quiet=True)
    assert scores["log_loss"] == pytest.approx(result.metrics["systems"]["mine"]["log_loss"], abs=1e-3)
