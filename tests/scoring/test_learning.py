import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import StandardScaler

from tfasc.corpora.folds.splits import Split, deal
from tfasc.scoring import learning
from tfasc.scoring.targets import OneLabel, SeveralLabels


def blobs(groups, dims, apart, size=2):
    """Four classes, whose centres lie `apart`. The recordings of a group are nearly the same."""
    rng = np.random.default_rng(0)
    group_of = np.repeat(np.arange(groups), size)
    labels = group_of % 4
    values = apart * np.eye(4, dims)[labels] + rng.standard_normal((groups, dims))[group_of]
    values += 0.01 * rng.standard_normal(values.shape)
    dealt = deal(labels, group_of, 3, 0)
    folds = [Split(str(n), np.flatnonzero(dealt != n), np.flatnonzero(dealt == n)) for n in range(3)]
    return learning.Embedded(values, OneLabel(labels, 4), labels, group_of), folds


def test_the_last_point_is_the_cross_validated_accuracy_of_kernel_ridge_regression():
    examples, folds = blobs(120, 30, apart=2)
    hits = []
    for _, train, test in folds:
        scaled = StandardScaler().fit(examples.values[train]).transform(examples.values)
        truth = examples.targets.matrix[train]
        ridge = KernelRidge(alpha=learning.RIDGE, kernel="rbf", gamma=learning.GAMMA / 30)
        scores = ridge.fit(scaled[train], truth - truth.mean(axis=0)).predict(scaled[test]) + truth.mean(axis=0)
        hits.extend(scores.argmax(axis=1) == examples.strata[test])
    points = learning.curve(examples, folds)["points"]
    assert points[-1]["score"] == pytest.approx(np.mean(hits))
    assert [point["groups"] for point in points] == pytest.approx([10, 20, 40, 80], abs=1)
    assert [point["recordings"] for point in points] == pytest.approx([2 * point["groups"] for point in points])


@pytest.mark.parametrize(("dims", "apart", "verdict"), [(200, 3, "rising"), (4, 4, "level"), (4, 30, "perfect")])
def test_the_verdict_is_that_of_a_known_curve(dims, apart, verdict):
    assert learning.curve(*blobs(400, dims, apart, size=1))["verdict"] == verdict


def test_labels_that_only_the_groups_explain_score_by_chance():
    points = learning.curve(*blobs(200, 20, apart=0, size=3))["points"]
    assert max(point["score"] for point in points) < 0.35


def test_several_labels_are_scored_by_f1():
    examples, folds = blobs(120, 4, apart=30)
    matrix = np.column_stack([examples.strata < 2, examples.strata % 2 == 0])
    assert learning.curve(examples._replace(targets=SeveralLabels(matrix)), folds)["points"][-1]["score"] == 1


def test_one_training_group_of_each_class_gives_no_curve():
    examples, _ = blobs(8, 4, apart=3)
    assert learning.curve(examples, [Split("1", np.arange(8), np.arange(8, 16))]) is None
