import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as oracle

from tfasc.report import tables
from tfasc.scoring import metrics, statistics
from tfasc.scoring.targets import OneLabel


def predictions(posteriors, labels, folds=None):
    count = len(labels)
    return metrics.Predictions(
        np.array(posteriors),
        OneLabel(labels, len(posteriors[0])),
        np.arange(count),
        folds if folds is not None else np.zeros(count, int),
    )


def test_statistics_match_scikit_learn():
    rng = np.random.default_rng(0)
    posteriors, labels = rng.dirichlet(np.ones(3), 90), rng.choice(3, 90, p=[0.6, 0.3, 0.1])
    best = posteriors.argmax(axis=1)
    found = metrics.summarise(predictions(posteriors, labels, np.repeat([0, 1], [30, 60])), list("abc"), np.arange(90))
    assert found["accuracy"] == pytest.approx(
        (np.mean(best[:30] == labels[:30]) + np.mean(best[30:] == labels[30:])) / 2
    )
    assert found["balanced_accuracy"] == pytest.approx(oracle.balanced_accuracy_score(labels, best))
    assert found["log_loss"] == pytest.approx(oracle.log_loss(labels, posteriors))
    assert found["confusion"] == (oracle.confusion_matrix(labels, best) / 2).tolist()


def test_calibration_error_is_the_weighted_gap_between_confidence_and_accuracy():
    found = predictions([[0.95, 0.05]] * 4 + [[0.55, 0.45]], [0, 0, 0, 1, 0])
    assert metrics.summarise(found, ["a", "b"], np.arange(5))["calibration_error"] == pytest.approx(
        0.8 * 0.2 + 0.2 * 0.45
    )


@pytest.mark.parametrize("size", [1, 10])
def test_the_interval_counts_groups_and_not_recordings(size):
    found = predictions([[1, 0]] * 1000, np.repeat([0, 1], 500))
    half = 1.96 * 0.5 / np.sqrt(1000 / size)
    assert metrics.interval(found, np.arange(1000) // size)[:2] == pytest.approx([0.5 - half, 0.5 + half], abs=half / 5)


def test_a_perfect_score_on_few_groups_is_not_certain():
    exact = stats.binomtest(16, 16).proportion_ci()
    summary = metrics.summarise(predictions([[1, 0]] * 16, [0] * 16), ["a", "b"], np.arange(16))
    assert summary["interval"] == pytest.approx(list(exact))
    assert "only 16 groups" in tables.interval_caveat(summary)[0]


def test_the_z_test_is_one_tail_of_the_chi_squared_test():
    expected = stats.chi2_contingency([[160, 40], [146, 54]], correction=False).pvalue / 2
    assert statistics.z_test(0.8, 0.73, 200) == pytest.approx(expected)
    assert statistics.z_test(0.73, 0.8, 200) == pytest.approx(1 - expected)


def test_accuracy_by_device():
    found = metrics.by_attribute(predictions([[0.5, 0.25]] * 3, [0, 1, 0]), ["a", "a", "b"])
    assert found["a"] == pytest.approx({"count": 2, "accuracy": 0.5, "log_loss": 1.5 * np.log(2)})
