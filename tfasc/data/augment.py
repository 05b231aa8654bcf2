"""Augmentation, as stateless graph ops on whole batches."""

import tensorflow as tf

from tfasc.config.augment import Sequence


def rearranged_steps(batch: int, steps: int, settings: Sequence, seed: tf.Tensor) -> tf.Tensor:
    """Sequence augmentation (Zhang, Zhang and Wu, 2018), as the steps to take from each clip: [batch, steps or L].

    Where L does not divide the steps, one subsequence is shorter.
    """
    length = settings.length
    count = -(-steps // length) if settings.concatenate else steps // length
    if settings.segmentation == "random":
        starts = tf.random.stateless_uniform([batch, count], seed, 0, steps - length + 1, tf.int32)
    else:
        starts = tf.argsort(tf.random.stateless_uniform([batch, count], seed)) * length
    taken = tf.reshape(starts[:, :, None] + tf.range(length), [batch, count * length])
    if settings.segmentation == "const" and count * length > steps:
        taken = tf.reshape(tf.boolean_mask(taken, taken < steps), [batch, steps])
    return taken[:, : steps if settings.concatenate else length]


def mixup(clips: tf.Tensor, targets: tf.Tensor, alpha: float, seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Blend each clip and its target with the next in the batch, in a share drawn from Beta(alpha, alpha)."""
    draws = tf.random.stateless_gamma([2, clips.shape[0], 1], seed, alpha)
    share = draws[0] / (draws[0] + draws[1])
    blended_clips = clips + share[:, None] * (tf.roll(clips, 1, 0) - clips)
    blended_targets = targets + share * (tf.roll(targets, 1, 0) - targets)
    return blended_clips, blended_targets
