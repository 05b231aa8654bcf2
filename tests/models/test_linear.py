import os
import pickle

import numpy as np
import pytest
import tensorflow as tf
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from tests import stores
from tfasc import UserError
from tfasc.config.member import Member
from tfasc.config.models import Kernel, Lda, Svm
from tfasc.data.readers import ArrayReader
from tfasc.data.training import Training
from tfasc.models import discriminant, linear, members, svm
from tfasc.scoring.targets import OneLabel


def problem(classes=4, count=120, **options):
    rng = np.random.default_rng(0)
    labels = np.arange(count) % classes
    x = (rng.standard_normal((count, 6)) + rng.standard_normal((classes, 6))[labels]) * [1, 2, 3, 4, 5, 100] + 50
    data = stores.training(x[:, None], labels, **options)
    return data, x, StandardScaler().fit_transform(x), labels


def scores(solution, z):
    return (
        np.asarray(linear.expand(z.astype("f"), solution.arrays)) @ solution.arrays["weights"] + solution.arrays["bias"]
    )


@pytest.mark.parametrize("classes", [2, 4])
def test_the_svm_is_libsvms_and_its_calibration_never_sees_the_rows_it_scores(classes):
    data, _, z, labels = problem(classes)
    solution = svm.fit_svm(Svm(kind="svm", C=0.1), data)

    def oracle(train, test):
        fitted = SVC(C=0.1, kernel="linear", decision_function_shape="ovo").fit(z[train], labels[train])
        return fitted.decision_function(z[test]).reshape(test.sum(), -1) * (-1 if classes == 2 else 1)

    np.testing.assert_allclose(scores(solution, z), oracle(labels >= 0, labels >= 0), atol=1e-2)
    np.testing.assert_allclose(solution.held_out[data.parts == 1], oracle(data.parts != 1, data.parts == 1), atol=1e-2)


def test_pairwise_odds_that_agree_give_back_their_posterior():
    posterior, pairs = np.array([0.6, 0.3, 0.09, 0.01]), np.array(np.triu_indices(4, 1))
    odds = tf.constant([np.log(posterior[pairs[0]] / posterior[pairs[1]])], tf.float32)
    found = linear.logits(odds, tf.ones(2), {"pairs": pairs, "offset": np.zeros(4, "f")})
    np.testing.assert_allclose(np.exp(found[0]), posterior, atol=1e-6)


def test_the_search_for_c_passes_over_a_useless_value():
    data = problem()[0]
    assert svm.fit_svm(Svm(kind="svm", C=[1e-5, 1]), data).arrays["C"] == 1


def test_the_search_for_c_stops_early_with_the_choice_of_a_whole_search(monkeypatch):
    labels = np.arange(90) % 3
    x = np.random.default_rng(0).standard_normal((90, 200)) + 0.7 * np.eye(200)[labels]
    data, spec = stores.training(x[:, None], labels), Svm(kind="svm", C=[1e-5, 1e-3, 0.1, 10, 1000])
    fitted = []
    fit = SVC.fit
    monkeypatch.setattr(SVC, "fit", lambda self, *arguments: (fitted.append(self.C), fit(self, *arguments))[1])
    early = svm.fit_svm(spec, data)
    assert max(fitted) == 0.1
    monkeypatch.setattr(svm, "NEAR_LIMIT", 0)
    np.testing.assert_equal(svm.fit_svm(spec, data).arrays, early.arrays)
    assert max(fitted) == 1000


@pytest.mark.parametrize("memory", [1000, 50_000])
def test_without_room_for_the_gram_matrix_the_primal_svm_is_liblinears(memory):
    data, _, z, labels = problem(memory=memory)
    expected = LinearSVC(C=0.1, dual=False, tol=1e-8).fit(z, labels).decision_function(z)
    np.testing.assert_allclose(scores(svm.fit_svm(Svm(kind="svm", C=0.1), data), z), expected, atol=1e-2)


@pytest.mark.parametrize("memory", [1000, 1e9])
def test_lda_is_scikit_learns(memory):
    data, _, z, labels = problem(memory=memory)
    expected = LinearDiscriminantAnalysis("lsqr", shrinkage=0.2).fit(z, labels).decision_function(z) + np.log(4)
    np.testing.assert_allclose(
        scores(discriminant.fit_lda(Lda(kind="lda", shrinkage=0.2), data), z), expected, atol=1e-3
    )


def test_the_kernel_member_is_kernel_ridge_regression():
    data, _, z, labels = problem()
    solution = discriminant.fit_kernel(Kernel(kind="kernel", ridge=0.5, gamma=3), data)

    def oracle(train):
        return KernelRidge(0.5, kernel="rbf", gamma=3 / 6).fit(z[train], np.eye(4)[labels[train]] - 0.25).predict(z)

    held = data.parts == 0
    np.testing.assert_allclose(scores(solution, z), oracle(labels >= 0), atol=1e-2)
    np.testing.assert_allclose(solution.held_out[held], oracle(~held)[held], atol=1e-2)


def test_confidence_is_calibrated_on_new_data():
    _, x, _, labels = problem(count=3000)
    data = stores.training(x[:600, None], labels[:600])
    arrays, _ = linear.finish(svm.fit_svm(Svm(kind="svm", C=1), data), data)
    posteriors = linear.posteriors(tf.constant(x[600:, None], tf.float32), arrays).numpy()
    accuracy = np.mean(posteriors.argmax(axis=1) == labels[600:])
    assert 0.6 < accuracy < 0.95
    assert abs(posteriors.max(axis=1).mean() - accuracy) < 0.04


def test_a_small_fit_takes_the_solver_of_the_runs_largest():
    alone, beside_a_larger = (problem(memory=1e6, most_segments=count)[0] for count in (120, 1000))
    assert "pairs" in svm.fit_svm(Svm(kind="svm"), alone).arrays
    assert "pairs" not in svm.fit_svm(Svm(kind="svm"), beside_a_larger).arrays


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "model.pickle").write_bytes(pickle.dumps({"weights": Payload()}))
    with pytest.raises(UserError, match="not a pickle of plain arrays"):
        linear.load(tmp_path / "model.pickle")
    assert not (tmp_path / "ran").exists()


def test_standardising_together_keeps_the_dimensions_in_proportion():
    values = np.random.default_rng(0).standard_normal((200, 1, 3)) * [1, 10, 100] + 5
    reader, targets = ArrayReader(values), OneLabel(np.arange(200) % 2, 2)
    scale = Training(reader, targets, np.zeros(200, int), balance=False, one_scale=True).scale
    np.testing.assert_allclose(scale.factor, values.var(axis=0).mean() ** -0.5, rtol=1e-4)


def test_a_unit_scale_changes_no_decision_of_lda():
    labels = np.arange(60) % 3
    values = np.random.default_rng(0).standard_normal((60, 1, 40)) + np.eye(40)[labels, None]
    decided = []
    for unit_scale in (False, True):
        member = Member.model_validate({"features": "logmel", "model": {"kind": "lda", "unit_scale": unit_scale}})
        fitted = members.fit(member, stores.training(values, labels, balance=True))
        decided.append(fitted.held_out.values.argmax(axis=1))
    np.testing.assert_array_equal(*decided)
