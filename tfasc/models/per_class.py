"""Logistic regression for each class, which calibrates and fuses scores when there may be several labels."""

import numpy as np
import tensorflow as tf
from scipy.optimize import minimize
from scipy.special import expit

from tfasc.models.calibration import MAX_ROWS, Examples

# In units of one recording's loss. Each class's weights are held near those that all classes share.
OWN_PENALTY, SHARED_PENALTY = 20.0, 0.1


def logits(scores: tf.Tensor, weights: np.ndarray) -> tf.Tensor:
    """[batch, inputs, classes] -> [batch, classes]. The last row of `weights` is the bias."""
    return tf.reduce_sum(scores * weights[:-1], axis=1) + weights[-1]


def averaging(inputs: int, classes: int) -> np.ndarray:
    """The weights that take the mean."""
    return np.vstack([np.full((inputs, classes), 1 / inputs), np.zeros(classes)]).astype(np.float32)


def fit(examples: Examples, recordings: int) -> np.ndarray:
    """[inputs + 1, classes], for held-out scores of [segments, inputs, classes].

    As in Platt's method the targets are a little soft, so that a few perfect answers do not give certainty.
    """
    count, inputs, classes = examples.scores.shape
    if not count:
        return averaging(inputs, classes)
    rows = slice(None, None, -(-count // (5 * MAX_ROWS)))
    centre = examples.scores.mean(axis=0)
    spread = examples.scores.std(axis=(0, 2))[:, None] + 1e-6
    scores = ((examples.scores[rows] - centre) / spread).astype(np.float32)
    truth = examples.targets[rows].matrix
    shares = examples.weights[rows] / examples.weights[rows].sum()
    positives = recordings * (shares @ truth)
    softened = np.where(truth, (positives + 1) / (positives + 2), 1 / (recordings - positives + 2))

    def unpacked(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shared, own, bias = np.split(flat, [inputs, inputs + inputs * classes])
        return shared[:, None], own.reshape(inputs, classes), bias

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        shared, own, bias = unpacked(flat)
        z = np.einsum("nic,ic->nc", scores, (shared + own).astype(np.float32)) + bias
        loss = recordings * shares @ (np.logaddexp(0, z) - softened * z).sum(axis=1)
        errors = recordings * shares[:, None] * (expit(z) - softened)
        by_weight = np.einsum("nic,nc->ic", scores, errors.astype(np.float32))
        loss += SHARED_PENALTY * np.square(shared).sum() + OWN_PENALTY * np.square(own).sum()
        by_shared = by_weight.sum(axis=1) + 2 * SHARED_PENALTY * shared[:, 0]
        by_own = by_weight + 2 * OWN_PENALTY * own
        return loss, np.concatenate([by_shared, by_own.ravel(), errors.sum(axis=0)])

    prior = shares @ softened
    start = np.concatenate([np.full(inputs, 1 / inputs), np.zeros(inputs * classes), np.log(prior / (1 - prior))])
    optimum = minimize(objective, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6, "maxiter": 200})
    shared, own, bias = unpacked(optimum.x)
    weights = (shared + own) / spread
    return np.vstack([weights, bias - (weights * centre).sum(axis=0)]).astype(np.float32)
