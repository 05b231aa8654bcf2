import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax

from tfasc.models import fusion
from tfasc.models.calibration import Examples
from tfasc.scoring.targets import OneLabel

MEMBERS = np.array([[0.5, 0.45, 0.05], [0.3, 0.25, 0.45], [0.4, 0.35, 0.25]], np.float32)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("margin", MEMBERS[1]),
        ("mean", [0.4, 0.35, 0.25]),
        ("log-mean", np.cbrt(MEMBERS.prod(axis=0)) / np.cbrt(MEMBERS.prod(axis=0)).sum()),
        ("vote", [2 / 3, 0, 1 / 3]),
    ],
)
def test_each_rule_gives_its_known_answer(rule, expected):
    np.testing.assert_allclose(fusion.fuse(rule, tf.constant(MEMBERS[None]), None)[0], expected, atol=1e-3)


def test_a_tied_vote_goes_to_the_higher_mean():
    assert np.argmax(fusion.fuse("vote", tf.constant([[[0.6, 0.4], [0.1, 0.9]]]), None)) == 1


def test_the_calibrated_rule_undoes_a_members_overconfidence():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 5000)
    # Two independent members whose evidence is their exact log-likelihood, so the best fusion is its sum.
    evidence = np.eye(3)[labels, None] + rng.standard_normal((5000, 2, 3))
    posteriors = softmax(evidence * [[1], [3]], axis=2).astype(np.float32)
    fused = fusion.fuse(
        "calibrated",
        tf.constant(posteriors),
        fusion.fit("calibrated", Examples(posteriors, OneLabel(labels, 3), np.ones(5000)), 5000),
    )
    assert np.abs(fused - softmax(evidence.sum(axis=1), axis=1)).mean() < 0.01


def test_the_learned_rule_counts_a_repeated_member_once():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 5000)
    posteriors = softmax(np.eye(3)[labels, None] + rng.standard_normal((5000, 2, 3)), axis=2)[:, [0, 1, 1, 1]]
    weights = fusion.fit("learned", Examples(posteriors.astype("f"), OneLabel(labels, 3), np.ones(5000)), 5000)
    assert weights / 4 == pytest.approx([1, 1 / 3, 1 / 3, 1 / 3], abs=0.08)
