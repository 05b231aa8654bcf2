"""A saved member: a SavedModel for a network, or a pickle of arrays."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf

from tfasc.models import linear

NETWORK, ARRAYS = "model", "model.pickle"


class Saved(NamedTuple):
    score: Callable[[tf.Tensor], dict[str, tf.Tensor]]  # [batch, steps, dims] -> `posteriors`, and a network's `clips`
    owner: Any  # What holds the variables, for a SavedModel that takes this member in.


def load(folder: Path) -> Saved:
    if (folder / NETWORK).exists():
        network = tf.saved_model.load(str(folder / NETWORK))
        return Saved(lambda features: network.score(features), network)  # The closure keeps the variables alive.
    arrays = linear.load(folder / ARRAYS)
    # As constants, these would be copied by every pass over an exported graph, and count towards its 2 GB limit.
    large = {name: tf.Variable(arrays[name], trainable=False) for name in ("weights", "centres") if name in arrays}
    return Saved(lambda features: {"posteriors": linear.posteriors(features, arrays | large)}, large.copy())
