"""A saved member: a SavedModel for a network, or a pickle of arrays."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf

from tfasc.models import linear

NETWORK, ARRAYS = "model", "model.pickle"


class Saved(NamedTuple):
    score: Callable[[tf.Tensor], dict[str, tf.Tensor]]  # [batch, steps, dims] -> `posteriors`, and a network's `clips`
    network: Any  # What holds the variables, for a SavedModel that takes this member in.


def load(folder: Path) -> Saved:
    if (folder / NETWORK).exists():
        network = tf.saved_model.load(str(folder / NETWORK))
        return Saved(lambda features: network.score(features), network)  # The closure keeps the variables alive.
    arrays = linear.load(folder / ARRAYS)
    return Saved(lambda features: {"posteriors": linear.posteriors(features, arrays)}, None)
