"""Augmentations of a batch of standardised clips, [batch, steps, dims], as stateless graph ops."""

import tensorflow as tf

from tfasc.config.member import FreqMixStyle, Sequence, SpecAugment

VARIANCE_FLOOR = 1e-6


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


def _beta_shares(batch: int, alpha: float, seed: tf.Tensor) -> tf.Tensor:
    """[batch, 1], drawn from Beta(alpha, alpha)."""
    draws = tf.random.stateless_gamma([2, batch, 1], seed, alpha)
    return draws[0] / (draws[0] + draws[1])


def _blended(values: tf.Tensor, shares: tf.Tensor) -> tf.Tensor:
    """Each row with that share of its neighbour in the batch, which is in a random order."""
    return values + shares * (tf.roll(values, 1, 0) - values)


def mixup(clips: tf.Tensor, targets: tf.Tensor, alpha: float, seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Blend each clip and its target with its neighbour's, in a share drawn from Beta(alpha, alpha)."""
    shares = _beta_shares(clips.shape[0], alpha, seed)
    return _blended(clips, shares[:, None]), _blended(targets, shares)


def freq_mixstyle(clips: tf.Tensor, settings: FreqMixStyle, seed: tf.Tensor) -> tf.Tensor:
    """Freq-MixStyle: blend each dimension's mean and deviation over time with those of the neighbouring clip."""
    batch = clips.shape[0]
    share_seed, choice_seed = tf.unstack(tf.random.split(seed, 2, alg="philox"))
    shares = _beta_shares(batch, settings.alpha, share_seed)[:, None]
    means, variances = tf.nn.moments(clips, axes=[1], keepdims=True)  # [batch, 1, dims]
    deviations = tf.sqrt(variances + VARIANCE_FLOOR)
    restyled = (clips - means) / deviations * _blended(deviations, shares) + _blended(means, shares)
    is_chosen = tf.random.stateless_uniform([batch, 1, 1], choice_seed) < settings.probability
    return tf.where(is_chosen, restyled, clips)


def _masked_places(batch: int, size: int, masks: int, widest_share: float, seed: tf.Tensor) -> tf.Tensor:
    """[batch, size]: whether a mask covers each place. Every width up to the widest is as likely, and every place."""
    width_draws, start_draws = tf.unstack(tf.random.stateless_uniform([2, batch, masks, 1], seed))
    widths = tf.floor(width_draws * (round(widest_share * size) + 1))
    starts = tf.floor(start_draws * (size - widths + 1))
    places = tf.range(size, dtype=tf.float32)
    return tf.reduce_any((starts <= places) & (places < starts + widths), axis=1)


def specaugment(clips: tf.Tensor, settings: SpecAugment, seed: tf.Tensor) -> tf.Tensor:
    """SpecAugment, without its time warping: set runs of steps and of dimensions to 0, which is the training mean."""
    batch, steps, dims = clips.shape
    time_seed, frequency_seed = tf.unstack(tf.random.split(seed, 2, alg="philox"))
    masked_steps = _masked_places(batch, steps, settings.masks, settings.time_share, time_seed)
    masked_dims = _masked_places(batch, dims, settings.masks, settings.frequency_share, frequency_seed)
    return tf.where(masked_steps[:, :, None] | masked_dims[:, None, :], 0.0, clips)
