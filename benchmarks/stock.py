"""Our recurrent layers and start-up, each beside the stock way in the same worker. One core."""

import contextlib
import time
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.common import ROUNDS, Row, Setup, in_turns, python
from tfasc import runtime
from tfasc.config.member import Member

LEAST_GAIN = 1.25
EPOCHS = 4
# The papers' members, with the segments, steps and dims of their data.
NETWORKS = {
    "LSTM": ({"features": "logmel", "model": "lstm"}, (40, 998, 64)),
    "GRU": ({"features": {"kind": "wef", "view": "episodes"}, "model": "gru"}, (352, 19, 1148)),
}


def _epoch_seconds(network: str, stock: Any) -> float:
    """The quickest epoch after the first, which compiles. `stock` patches the stock part in."""
    from tfasc.data.readers import ArrayReader
    from tfasc.data.training import Training
    from tfasc.models import network_training
    from tfasc.scoring.targets import OneLabel

    settings, shape = NETWORKS[network]
    numbers = np.arange(shape[0])
    values = np.random.default_rng(0).standard_normal(shape, np.float32)
    data = Training(ArrayReader(values), OneLabel(numbers % 15, 15), numbers % 3, balance=False)
    member = Member.model_validate(settings).changed({"model.epochs": EPOCHS})
    ends: list[float] = []
    network_training._last.clear()
    with stock:
        network_training.train(member, data, None, lambda history: ends.append(time.perf_counter()))
    return float(np.diff(ends)[1:].min())


def run(setup: Setup) -> list[Row]:
    ours, stock = in_turns(
        partial(python, "-c", "from tfasc import runtime; runtime.start_tensorflow()"),
        partial(python, "-c", "import tensorflow; tensorflow.config.list_physical_devices()"),
    )
    rows = [Row("starting TensorFlow", ours, "import tensorflow", stock, LEAST_GAIN)]
    runtime.confine(threads=1, gpu=None)
    import keras

    from tfasc.models import networks

    stock_layers = mock.patch.multiple(networks, LstmLayer=keras.layers.LSTM, GruLayer=keras.layers.GRU)
    patches = [contextlib.nullcontext(), stock_layers]
    for network in NETWORKS:
        by_round = [[_epoch_seconds(network, patch) for patch in patches] for _ in range(ROUNDS)]
        ours, stock = np.median(by_round, axis=0)
        rows.append(Row(f"an epoch of the {network}", ours, "Keras's layer", stock, LEAST_GAIN))
    return rows
