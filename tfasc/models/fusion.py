"""Fusion rules: [batch, members, classes] -> [batch, classes]."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tfasc.models import per_class
from tfasc.models.calibration import Examples, calibrate
from tfasc.scoring.targets import OneLabel, SeveralLabels, Targets

FLOOR = 1e-12
ODDS_FLOOR = 1e-6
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
    "log-mean": lambda posteriors: OneLabel.activation(tf.reduce_mean(_log(posteriors), axis=1)),
    "vote": _vote,
}


def _log_odds(posteriors: tf.Tensor) -> tf.Tensor:
    bounded = tf.clip_by_value(posteriors, ODDS_FLOOR, 1 - ODDS_FLOOR)
    return tf.math.log(bounded) - tf.math.log1p(-bounded)


def unfitted(members: int, targets: Targets) -> np.ndarray:
    """The weights of a rule that has nothing to fit, or nothing to be fitted on."""
    if isinstance(targets, SeveralLabels):
        return per_class.averaging(members, targets.classes)
    return np.ones(members, np.float32)


def fuse(rule: str, posteriors: tf.Tensor, weights: np.ndarray) -> tf.Tensor:
    """`weights` are what `fit` or `unfitted` gave. With several labels they are by class, and weigh log odds."""
    if np.ndim(weights) == 2 and rule != "mean":
        return SeveralLabels.activation(per_class.logits(_log_odds(posteriors), weights))
    return RULES[rule](posteriors) if rule in RULES else OneLabel.activation(_weighted(posteriors, weights))


def _fit_by_class(rule: str, held_out: Examples, recordings: int) -> np.ndarray:
    log_odds = _log_odds(tf.constant(held_out.scores)).numpy()
    if rule == "learned":
        return per_class.fit(held_out._replace(scores=log_odds), recordings)
    members = log_odds.shape[1]
    slope, bias = per_class.fit(held_out._replace(scores=log_odds.mean(axis=1, keepdims=True)), recordings)
    return np.vstack([np.tile(slope / members, (members, 1)), bias])


def fit(rule: str, held_out: Examples, recordings: int) -> np.ndarray:
    """What multiplies each member's log posterior.

    A temperature for each first puts the members on one scale. `calibrated` then fits one factor for them all, and
    `learned` one for each.
    """
    if isinstance(held_out.targets, SeveralLabels):
        return _fit_by_class(rule, held_out, recordings)
    temperatures = np.ones(held_out.scores.shape[1], np.float32)
    for member in range(len(temperatures)):
        alone = held_out._replace(scores=held_out.scores[:, [member]])
        (temperatures[member],) = calibrate(_weighted, [1.0], alone)

    def logits(posteriors: tf.Tensor, factors: tf.Tensor) -> tf.Tensor:
        return _weighted(posteriors, factors * temperatures)

    start = [1.0] * (len(temperatures) if rule == "learned" else 1)
    return temperatures * calibrate(logits, start, held_out, stiffness=STIFFNESS / recordings)
