"""Fusion rules: [batch, members, classes] -> [batch, classes]."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tfasc.models.calibration import Examples, calibrate
from tfasc.scoring.targets import Targets

FLOOR = 1e-12
TIE_BREAK = 1e-3
STIFFNESS = 3.0  # Divided by the count of recordings: the fewer they are, the closer learned weights stay to equal.


def _log(posteriors: tf.Tensor) -> tf.Tensor:
    return tf.math.log(posteriors + FLOOR)


def _margin(posteriors: tf.Tensor) -> tf.Tensor:
    """The member with the widest gap between its two best classes decides (Qian et al., 2017)."""
    top = tf.math.top_k(posteriors, 2).values
    return tf.gather(posteriors, tf.argmax(top[..., 0] - top[..., 1], axis=1), batch_dims=1)


def _vote(posteriors: tf.Tensor) -> tf.Tensor:
    """Each class's share of the votes. A trace of the mean posterior settles ties."""
    votes = tf.one_hot(tf.argmax(posteriors, axis=2), posteriors.shape[2])
    return tf.reduce_mean(votes + TIE_BREAK * (posteriors - votes), axis=1)


def _weighted(posteriors: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(_log(posteriors) * weights[:, None], axis=1)


RULES: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "margin": _margin,
    "mean": lambda posteriors: tf.reduce_mean(posteriors, axis=1),
    "log-mean": lambda posteriors: Targets.activation(tf.reduce_mean(_log(posteriors), axis=1)),
    "vote": _vote,
}


def fuse(rule: str, posteriors: tf.Tensor, weights: np.ndarray) -> tf.Tensor:
    """`weights` are what `fit` gave, for the fitted rules."""
    return RULES[rule](posteriors) if rule in RULES else Targets.activation(_weighted(posteriors, weights))


def fit(rule: str, held_out: Examples, recordings: int) -> np.ndarray:
    """What multiplies each member's log posterior.

    A temperature for each first puts the members on one scale. `calibrated` then fits one factor for them all, and
    `learned` one for each.
    """
    temperatures = np.ones(held_out.scores.shape[1], np.float32)
    for member in range(len(temperatures)):
        alone = held_out._replace(scores=held_out.scores[:, [member]])
        (temperatures[member],) = calibrate(_weighted, [1.0], alone)

    def logits(posteriors: tf.Tensor, factors: tf.Tensor) -> tf.Tensor:
        return _weighted(posteriors, factors * temperatures)

    start = [1.0] * (len(temperatures) if rule == "learned" else 1)
    return temperatures * calibrate(logits, start, held_out, stiffness=STIFFNESS / recordings)
