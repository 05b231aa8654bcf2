"""What rests on the insides of TensorFlow and Keras. `make test-all` also runs this on the oldest Keras allowed."""

import gc
import os
import subprocess
import sys

import pytest
import tensorflow as tf

from tests import stores
from tests.support import MEMBERS, ROOT, noise
from tfasc import runtime
from tfasc.config.member import Member
from tfasc.models import network_training
from tfasc.models.recurrent import LONG

STARTING = """
import sys
from tfasc import runtime
runtime.start_tensorflow()
assert "tensorflow" in sys.modules and "keras" not in sys.modules
import keras, tensorflow
assert keras.optimizers.Adam is tensorflow.keras.optimizers.Adam
"""


def train(kind, **changes):
    member = Member.model_validate(MEMBERS[kind]).changed({"model.epochs": 1, **changes})
    return network_training.train(member, stores.training(noise((12, 40, 3)), [0, 1] * 6), None, None)


def live_training_graphs():
    gc.collect()
    return sum(issubclass(type(each), tf.Graph) and getattr(each, "name", "") == "step" for each in gc.get_objects())


@pytest.mark.slow
def test_tensorflow_starts_without_keras_which_can_still_be_imported():
    done = subprocess.run([sys.executable, "-c", STARTING], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_stderr_comes_back_when_the_first_thread_to_silence_it_is_not_the_last_to_finish(capfd):
    first, second = runtime.quiet(), runtime.quiet()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    os.write(2, b"dropped")
    second.__exit__(None, None, None)
    os.write(2, b"kept")
    assert capfd.readouterr().err == "kept"


def test_a_search_keeps_no_graph_of_its_earlier_networks():
    train("lstm", **{"model.units": 2})
    after_one = live_training_graphs()
    for units in (3, 4):
        train("lstm", **{"model.units": units})
    assert live_training_graphs() == after_one > 0


@pytest.mark.parametrize(
    ("kind", "has_bfloat16", "number_type"),
    [("gru", True, "bfloat16"), ("gru", False, "float32"), ("lstm", True, "float32")],
)
def test_bfloat16_is_used_for_the_gru_where_the_processor_has_it(monkeypatch, kind, has_bfloat16, number_type):
    monkeypatch.setattr(network_training, "has_bfloat16", lambda: has_bfloat16)
    assert train(kind).number_type == number_type


@pytest.mark.parametrize("changes", [{"batch_size": 1, "units": 1}, {"layers": 2, "pooling": "mean", "units": 3}])
def test_xla_can_compile_a_mixed_lstm_of_an_odd_shape(changes):
    """It has no product in bfloat16 for some layouts."""
    settings = {"clip_steps": LONG, "mixed_precision": True, **changes}
    trained = train("lstm", **{f"model.{key}": value for key, value in settings.items()})
    assert trained.history[0]["loss"] < 1
    assert trained.number_type == "bfloat16"
