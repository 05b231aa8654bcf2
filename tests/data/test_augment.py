import numpy as np
import pytest
import scipy.stats
import tensorflow as tf
from pydantic import ValidationError

from tests import stores
from tfasc.config.member import FreqMixStyle, Member, SpecAugment
from tfasc.data import augment, pipeline

SEED = (1, 2)


@pytest.mark.parametrize(("shares", "axis", "widest"), [((0.25, 0), 1, 4), ((0, 0.25), 2, 2)])
def test_a_mask_is_one_run_across_the_clip_of_any_width_and_place(shares, axis, widest):
    settings = SpecAugment(masks=1, time_share=shares[0], frequency_share=shares[1])
    clips = augment.specaugment(tf.ones([3000, 16, 8]), settings, SEED).numpy()
    assert set(np.unique(clips)) == {0, 1}
    masked = (clips == 0).all(axis=3 - axis)
    np.testing.assert_array_equal(masked, (clips == 0).any(axis=3 - axis))
    size = clips.shape[axis]
    runs = {tuple(range(start, start + width)) for width in range(widest + 1) for start in range(size - width + 1)}
    assert {tuple(np.flatnonzero(row)) for row in masked} == runs
    np.testing.assert_allclose(np.bincount(masked.sum(axis=1)) / 3000, 1 / (widest + 1), atol=0.03)


def test_each_mask_has_a_place_of_its_own():
    clips = augment.specaugment(tf.ones([500, 64, 1]), SpecAugment(masks=3), SEED).numpy()[:, :, 0]
    runs = (np.diff(clips, prepend=1) == -1).sum(axis=1)
    assert runs.max() == 3


def test_freq_mixstyle_blends_the_mean_and_deviation_of_each_band_and_keeps_its_course():
    course = scipy.stats.zscore(np.random.default_rng(0).normal(size=(4000, 16, 2)), axis=1)
    means = np.tile([[[0, 5]], [[10, -5]]], (2000, 1, 1))
    deviations = np.tile([[[1, 4]], [[3, 2]]], (2000, 1, 1))
    clips = np.float32(course * deviations + means)
    mixed = augment.freq_mixstyle(tf.constant(clips), FreqMixStyle(alpha=2, probability=0.4), SEED).numpy()

    odd_share = mixed[:, :, :1].mean(axis=1, keepdims=True) / 10
    expected = course * ([1, 4] + odd_share * [2, -2]) + [0, 5] + odd_share * [10, -10]
    np.testing.assert_allclose(mixed, expected, atol=1e-4)
    is_changed = (mixed != clips).any(axis=(1, 2))
    assert is_changed.mean() == pytest.approx(0.4, abs=0.03)
    assert scipy.stats.kstest(odd_share[is_changed].ravel(), scipy.stats.beta(2, 2).cdf).pvalue > 0.001


def test_freq_mixstyle_leaves_silence_as_it_is():
    silence = tf.fill([4, 16, 2], -3.0)
    np.testing.assert_array_equal(augment.freq_mixstyle(silence, FreqMixStyle(probability=1), SEED), silence)


@pytest.mark.parametrize("key", ["specaugment", "freq_mixstyle"])
def test_a_member_trains_on_changed_clips_with_the_same_targets_and_the_same_each_time(tmp_path, key):
    values = np.random.default_rng(0).normal(size=(8, 32, 8)).astype(np.float32)
    data = stores.training(stores.shard_reader(tmp_path, values, memory=1e9, per_shard=2), np.arange(8) // 4)

    def first_batch(settings):
        model = {"kind": "lstm", "clip_steps": 16}
        member = Member.model_validate({"features": "logmel", "model": model, "augment": settings}).changed({})
        return next(pipeline.batches(data, member, range(1)).dataset.as_numpy_iterator())

    plain_clips, plain_targets = first_batch(None)
    clips, targets = first_batch({key: {}})
    assert 0.1 < (clips != plain_clips).mean() < 0.6
    np.testing.assert_array_equal(targets, plain_targets)
    np.testing.assert_array_equal(clips, first_batch({key: {}})[0])


def test_freq_mixstyle_refuses_a_summary():
    features = {"kind": "logmel", "view": "summary"}
    with pytest.raises(ValidationError, match="a summary is one step"):
        Member.model_validate({"features": features, "model": "gru", "augment": {"freq_mixstyle": {}}})
