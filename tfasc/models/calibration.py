"""Fitting a few positive numbers so that held-out posteriors mean what they say."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf
from scipy.optimize import minimize

MAX_FACTOR = 1000.0  # From the starting value, either way.
MAX_ROWS = 20_000


def calibrate(
    logits: Callable[[tf.Tensor, tf.Tensor], tf.Tensor],
    start: list[float],
    scores: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    stiffness: float = 0.0,
) -> np.ndarray:
    """The parameters that minimise the log loss of `logits(scores, parameters)`.

    As in Platt's method the targets are a little soft, so that a few perfect answers do not give certainty.
    `stiffness` weighs a penalty on the variance of the parameters' logarithms, relative to their starting values.
    """
    if not len(labels):
        return np.array(start, np.float32)
    rows = slice(None, None, -(-len(labels) // MAX_ROWS))
    inputs, share = tf.constant(scores[rows], tf.float32), weights[rows] / weights[rows].sum()
    possible = logits(inputs[:1], tf.zeros(len(start))).numpy()[0] > -1e3
    doubt = 1 / (len(labels) + 2)
    targets = np.eye(len(possible))[labels[rows]] * (1 - doubt) + possible * doubt / possible.sum()
    targets = tf.constant(targets * share[:, None], tf.float32)

    origin, reach = np.log(start), np.log(MAX_FACTOR)

    def objective(exponents: np.ndarray) -> tuple[float, np.ndarray]:
        point = tf.constant(exponents, tf.float32)
        with tf.GradientTape() as tape:
            tape.watch(point)
            loss = -tf.reduce_sum(targets * tf.nn.log_softmax(logits(inputs, tf.exp(point))))
            loss += stiffness * tf.math.reduce_variance(point - origin)
        return float(loss), tape.gradient(loss, point).numpy().astype(np.float64)

    bounds = [(value - reach, value + reach) for value in origin]
    found = minimize(objective, origin, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6})
    return np.exp(found.x).astype(np.float32)
