import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as oracle

from tfasc.scoring import metrics
from tfasc.work.scheduling import network_seats
from tfasc.work.worker import Seat


def predictions(posteriors, labels, folds=None):
    count = len(labels)
    return metrics.Predictions(
        np.array(posteriors), np.array(labels), np.arange(count), folds if folds is not None else np.zeros(count, int)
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
    assert metrics.interval(found, np.arange(1000) // size) == pytest.approx([0.5 - half, 0.5 + half], abs=half / 5)


def test_a_perfect_score_on_few_groups_is_not_certain():
    exact = stats.binomtest(16, 16).proportion_ci()
    assert metrics.interval(predictions([[1, 0]] * 16, [0] * 16), np.arange(16)) == pytest.approx(list(exact))


def test_the_z_test_is_one_tail_of_the_chi_squared_test():
    expected = stats.chi2_contingency([[160, 40], [146, 54]], correction=False).pvalue / 2
    assert metrics.z_test(0.8, 0.73, 200) == pytest.approx(expected)
    assert metrics.z_test(0.73, 0.8, 200) == pytest.approx(1 - expected)


def test_accuracy_by_device():
    found = metrics.by_condition(predictions([[0.5, 0.25]] * 3, [0, 1, 0]), ["a", "a", "b"])
    assert found["a"] == pytest.approx({"count": 2, "accuracy": 0.5, "log_loss": 1.5 * np.log(2)})


@pytest.mark.parametrize(
    ("cores", "gpus", "planned", "seats"),
    [(4, 0, 8, [Seat()] * 4), (8, 0, 2, [Seat(4)] * 2), (8, 2, 10, [Seat(4, 0), Seat(4, 1)])],
)
def test_one_worker_for_each_core_or_gpu_and_spare_cores_as_threads(cores, gpus, planned, seats):
    assert network_seats(cores, gpus, planned) == seats
