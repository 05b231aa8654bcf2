"""Linear SVMs: LIBSVM on one Gram matrix for every C and inner split, or a primal solver where that is too large."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from tfasc.config.models import Svm
from tfasc.data.training import Training
from tfasc.models.linear import Affine, LinearArrays, Solution, held_out_scores, rows, step_means
from tfasc.scoring.targets import OneLabel

MAX_PAIRED_CLASSES = 100
PRIMAL_ITERATIONS = 200
NEAR_LIMIT = 0.99


class _Trial(NamedTuple):
    """One value of C on the inner splits, by segment."""

    c: float
    scores: np.ndarray
    decisions: np.ndarray
    is_limited: bool = True  # Whether C held any coefficient back. If not, every larger C has the same solution.


class _Dual:
    """One class against one, with the hinge loss."""

    def __init__(self, data: Training) -> None:
        self.data = data
        chunks = list(rows(data))
        self.x = np.concatenate([chunk.x for chunk in chunks])
        self.labels = np.concatenate([OneLabel.decide(chunk.targets.matrix) for chunk in chunks])
        self.weights = np.concatenate([chunk.weights for chunk in chunks])
        self.parts = np.concatenate([chunk.parts for chunk in chunks])
        self.gram = (self.x @ self.x.T).astype(np.float64)
        self.present = np.unique(self.labels)
        self.pairs = np.array(list(itertools.combinations(self.present, 2)), np.int32).T  # [2, pairs]

    def _fit(self, c: float, train: np.ndarray, kernel: np.ndarray) -> Affine:
        """Weights on the rows, [rows, pairs], signed so that a positive score favours a pair's first class."""
        from sklearn.svm import SVC

        # Identical rows under two labels keep LIBSVM from converging at a large C.
        svc = SVC(C=c, kernel="precomputed", max_iter=1_000_000)
        svc.fit(kernel, self.labels[train], self.weights[train])
        classes = range(len(self.present))
        class_of = np.repeat(classes, svc.n_support_)  # Of each support vector.
        coefficients = np.zeros((len(train), self.pairs.shape[1]))
        for pair, (first, second) in enumerate(itertools.combinations(classes, 2)):
            coefficients[svc.support_[class_of == first], pair] = svc.dual_coef_[second - 1, class_of == first]
            coefficients[svc.support_[class_of == second], pair] = svc.dual_coef_[first, class_of == second]
        sign = -1 if len(classes) == 2 else 1  # scikit-learn turns the two-class case around.
        return Affine(sign * coefficients, sign * svc.intercept_)

    def cross_validate(self, c: float) -> _Trial:
        scores = np.zeros((len(self.gram), self.pairs.shape[1]))
        is_limited = False
        for part in self.data.inner_splits:
            train = np.flatnonzero(self.parts != part)
            test = np.flatnonzero(self.parts == part)
            coefficients, bias = self._fit(c, train, self.gram[train].take(train, axis=1))
            scores[test] = self.gram[test].take(train, axis=1) @ coefficients + bias
            is_limited |= bool((np.abs(coefficients) >= NEAR_LIMIT * c * self.weights[train, None]).any())
        scores = scores.reshape(-1, self.data.reader.steps, self.pairs.shape[1]).mean(axis=1)
        first_classes, second_classes = np.eye(self.data.classes)[self.pairs]
        votes = (scores > 0) @ first_classes + (scores <= 0) @ second_classes
        return _Trial(c=c, scores=scores, decisions=votes.argmax(axis=1), is_limited=is_limited)

    def fit(self, c: float) -> LinearArrays:
        coefficients, bias = self._fit(c, np.arange(len(self.gram)), self.gram)
        return {"weights": self.x.T @ coefficients.astype(np.float32), "bias": bias, "pairs": self.pairs}


class _Primal:
    """One class against the rest, with the squared hinge loss. Each iteration is one pass over the rows."""

    def __init__(self, data: Training) -> None:
        self.data = data
        self.cached_rows = list(rows(data)) if data.reader.cached else None
        self.shape = (data.reader.dims + 1, data.classes)  # The last row is the bias.

    def _objective(self, flat: np.ndarray, c: float, without_part: int | None) -> tuple[float, np.ndarray]:
        loss = 0.5 * flat @ flat
        gradient = flat.reshape(self.shape).copy()
        point = gradient.astype(np.float32)
        for chunk in self.cached_rows or rows(self.data):
            signs = np.where(chunk.targets.matrix, np.float32(1), np.float32(-1))
            slack = np.maximum(1 - signs * (chunk.x @ point[:-1] + point[-1]), 0)
            weighted_slack = slack * (chunk.weights * (chunk.parts != without_part))[:, None]
            loss += c * np.sum(weighted_slack * slack, dtype=np.float64)
            pull = weighted_slack * signs
            gradient -= 2 * c * np.vstack([chunk.x.T @ pull, pull.sum(axis=0)])
        return loss, gradient.ravel()

    def _fit(self, c: float, without_part: int | None) -> Affine:
        options = {"maxiter": PRIMAL_ITERATIONS, "ftol": 1e-6}
        start = np.zeros(self.shape).ravel()
        optimum = minimize(self._objective, start, (c, without_part), jac=True, method="L-BFGS-B", options=options)
        point = optimum.x.reshape(self.shape)
        return Affine(point[:-1], point[-1])

    def cross_validate(self, c: float) -> _Trial:
        inner_fits = {part: self._fit(c, part) for part in self.data.inner_splits}
        means = (step_means(chunk.x, self.data) for chunk in self.cached_rows or rows(self.data))
        scores = held_out_scores(self.data, means, inner_fits)
        return _Trial(c=c, scores=scores, decisions=OneLabel.decide(scores))

    def fit(self, c: float) -> LinearArrays:
        return self._fit(c, None)._asdict()


def _solver(data: Training) -> _Dual | _Primal:
    """Chosen for the largest fit of the run, so that the SVM that is deployed is the one that was scored."""
    row_count = data.most_segments * data.reader.steps
    needed_bytes = max(8 * row_count**2, data.most_segments * data.reader.segment_bytes)
    if needed_bytes <= data.reader.memory_bytes and data.classes <= MAX_PAIRED_CLASSES:
        return _Dual(data)
    return _Primal(data)


def _trials(solver: _Dual | _Primal, ascending: list[float]) -> Iterator[_Trial]:
    for c in ascending:
        trial = solver.cross_validate(c)
        yield trial
        if not trial.is_limited:
            return


def fit_svm(spec: Svm, data: Training) -> Solution:
    """Of several values of C, the smallest that is most accurate on the inner splits; without those, the median."""
    solver = _solver(data)
    values = sorted(spec.C)
    if not data.inner_splits:
        values = [values[len(values) // 2]]
    targets = data.targets[data.positions]
    assert isinstance(targets, OneLabel)
    counted = data.weights * data.held_out

    def accuracy(trial: _Trial) -> float:
        return round(counted @ targets.agree(trial.decisions), 6)

    best = max(_trials(solver, values), key=accuracy)
    return Solution(arrays={**solver.fit(best.c), "C": np.array(best.c)}, held_out=best.scores)
