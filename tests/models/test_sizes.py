"""Sizes and costs, against counts by hand. The corpus has six classes and segments of one second."""

import keras
import pytest

from tests.support import index
from tfasc.files import read_json
from tfasc.models import networks
from tfasc.scoring import sizes

# 61 frames of 16 bands. The LSTM sees 6 clips of 16 of them, and the CNN 2 of 32.
LSTM = (4 * 8 * (16 + 8 + 1) + 9 * 8 + 9 * 6, 6 * (16 * 4 * 8 * (16 + 8) + 8 * 8 + 8 * 6))
CNN = (25 * 4 + 9 * 4 * 4 + 2 * 4 * 4 + 33 * 6, 2 * (16 * 8 * 25 * 4 + 8 * 4 * 9 * 4 * 4 + 32 * 6))


def shape(trained, member):
    (folder,) = index(trained.out)["systems"][member].values()
    return read_json(trained.out / folder / "fit.json")["shape"]


def test_each_kind_of_member_has_the_size_that_is_counted_by_hand(trained):
    gru_steps, gru_dims = shape(trained, "gru")
    kernel_steps, kernel_dims = shape(trained, "kernel")
    lda_dims, svm_dims = shape(trained, "lda")[1], shape(trained, "svm")[1]
    centres = 54 * kernel_steps  # Every training step, as they are few.
    expected = {
        "lstm": LSTM,
        "cnn": CNN,
        "gru": (3 * 8 * (gru_dims + 8 + 1) + 9 * 6, gru_steps * 3 * 8 * (gru_dims + 8) + 8 * 6),
        "lda": (6 * (lda_dims + 1), 6 * lda_dims),
        "svm": (15 * (svm_dims + 1), 15 * svm_dims),  # One for each pair of classes.
        "kernel": (centres * (kernel_dims + 6) + 6, centres * (kernel_steps * kernel_dims + 6)),
    }
    expected["calibrated"] = tuple(map(sum, zip(*expected.values())))
    for name, (parameters, macs) in expected.items():
        size = trained.metrics["systems"][name]["size"]
        assert size == {"parameters": parameters, "bytes": 4 * parameters, "macs_per_second": macs}, name


def test_the_results_files_give_sizes_and_the_terminal_does_not(trained):
    cells = [f"{count:,}" for count in (LSTM[0], 4 * LSTM[0], LSTM[1])]
    assert f"| {' | '.join(cells)} |" in (trained.out / "results.md").read_text()
    assert f"& {' & '.join(cells)} \\\\" in (trained.out / "results.tex").read_text()
    assert "MACs" not in repr(trained)


def test_a_long_segments_cost_is_shared_among_its_seconds():
    details = {"member": {"model": {"kind": "kernel"}}, "shape": [9, 20], "parameters": 100 * 20 + 100 * 5 + 5}
    assert sizes.of_member(details, classes=5, seconds=10) == (2505, 10_020, (9 * 100 * 20 + 100 * 5) / 10)


def test_a_system_has_no_count_if_one_member_has_none():
    details = {"member": {"model": {"kind": "lstm"}}, "shape": [9, 20], "parameters": 7}
    assert sizes.of_system([sizes.of_member(details, 5, 1), sizes.Size(1, 4, 100)]) == (8, 32, None)


@pytest.mark.parametrize(
    ("apply", "macs"),
    [
        (lambda x: keras.layers.Bidirectional(keras.layers.GRU(3))(x), 2 * 10 * 3 * 3 * (4 + 3)),
        (lambda x: keras.layers.SeparableConv1D(5, 3)(x), 8 * (3 * 4 + 4 * 5)),
        (lambda x: keras.layers.GRU(4)(x, initial_state=x[:, 0]), 10 * 3 * 4 * (4 + 4)),
        (lambda x: keras.layers.MultiHeadAttention(1, 2)(x, x), None),
    ],
)
def test_a_plugins_layers_are_counted_or_left_without_a_count(apply, macs):
    clips = keras.Input([10, 4])
    assert networks.macs(keras.Model(clips, apply(clips))) == macs
