"""Fitting a few positive numbers so that held-out posteriors mean what they say."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy.optimize import minimize

from tfasc.scoring.targets import Targets

MAX_FACTOR = 1000.0  # From the starting value, either way.
MAX_ROWS = 20_000
IMPOSSIBLE = -1e3  # A logit below this is that of a class that training lacked.


class Examples(NamedTuple):
    """Segments that inner splits held out."""

    scores: np.ndarray
    targets: Targets
    weights: np.ndarray


def calibrate(
    logits: Callable[[tf.Tensor, tf.Tensor], tf.Tensor], start: list[float], examples: Examples, stiffness: float = 0.0
) -> np.ndarray:
    """The parameters that minimise the loss of `logits(scores, parameters)`.

    As in Platt's method the targets are a little soft, so that a few perfect answers do not give certainty.
    `stiffness` weighs a penalty on the variance of the parameters' logarithms, relative to their starting values.
    """
    count = len(examples.targets)
    if not count:
        return np.array(start, np.float32)
    rows = slice(None, None, -(-count // MAX_ROWS))
    scores = tf.constant(examples.scores[rows], tf.float32)
    shares = examples.weights[rows] / examples.weights[rows].sum()
    possible = logits(scores[:1], tf.zeros(len(start))).numpy()[0] > IMPOSSIBLE
    doubt = 1 / (count + 2)
    softened = examples.targets[rows].matrix * (1 - doubt) + possible * doubt / possible.sum()
    weighted_rows = tf.constant(softened * shares[:, None], tf.float32)
    origin = np.log(start)

    def objective(exponents: np.ndarray) -> tuple[float, np.ndarray]:
        point = tf.constant(exponents, tf.float32)
        with tf.GradientTape() as tape:
            tape.watch(point)
            loss = examples.targets.loss(logits(scores, tf.exp(point)), weighted_rows)
            loss += stiffness * tf.math.reduce_variance(point - origin)
        return float(loss), tape.gradient(loss, point).numpy().astype(np.float64)

    reach = np.log(MAX_FACTOR)
    bounds = [(value - reach, value + reach) for value in origin]
    optimum = minimize(objective, origin, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6})
    return np.exp(optimum.x).astype(np.float32)
