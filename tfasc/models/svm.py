"""Linear SVMs: LIBSVM on one Gram matrix for every C and inner split, or a primal solver where that is too large."""

import itertools
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from tfasc.config.models import Svm
from tfasc.data.training import Training
from tfasc.models.linear import Arrays, Rows, Solution, held_out_scores, inner_splits, rows

MAX_PAIRED_CLASSES = 100
PRIMAL_ITERATIONS = 200
# For a C: the held-out scores, each segment's predicted class, and a function that fits on everything.
Candidate = Callable[[float], tuple[np.ndarray, np.ndarray, Callable[[], Arrays]]]


def _dual(data: Training) -> Candidate:
    from sklearn.svm import SVC

    every = Rows(*map(np.concatenate, zip(*rows(data))))
    gram = (every.x @ every.x.T).astype(np.float64)
    present = np.unique(every.labels)
    pairs = np.array(list(itertools.combinations(present, 2)), np.int32).T

    def fit(c: float, train: np.ndarray, kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients [rows, pairs] and biases, signed so that a positive score favours a pair's first class."""
        # Identical rows under two labels keep LIBSVM from converging at a large C.
        svc = SVC(C=c, kernel="precomputed", max_iter=1_000_000).fit(kernel, every.labels[train], every.weights[train])
        coefficients, owner = np.zeros((len(train), pairs.shape[1])), np.repeat(range(len(present)), svc.n_support_)
        for pair, (a, b) in enumerate(itertools.combinations(range(len(present)), 2)):
            coefficients[svc.support_[owner == a], pair] = svc.dual_coef_[b - 1, owner == a]
            coefficients[svc.support_[owner == b], pair] = svc.dual_coef_[a, owner == b]
        sign = -1 if len(present) == 2 else 1  # scikit-learn turns the two-class case around.
        return sign * coefficients, sign * svc.intercept_

    def everything(c: float) -> Arrays:
        coefficients, bias = fit(c, np.arange(len(gram)), gram)
        return {"weights": every.x.T @ coefficients.astype(np.float32), "bias": bias, "pairs": pairs}

    sides = [(np.flatnonzero(every.parts != part), np.flatnonzero(every.parts == part)) for part in inner_splits(data)]

    def candidate(c: float) -> tuple[np.ndarray, np.ndarray, Callable[[], Arrays]]:
        scores = np.zeros((len(gram), pairs.shape[1]))
        for train, test in sides:
            coefficients, bias = fit(c, train, gram[train].take(train, axis=1))
            scores[test] = gram[test].take(train, axis=1) @ coefficients + bias
        scores = scores.reshape(-1, data.reader.steps, pairs.shape[1]).mean(axis=1)
        votes = (scores > 0) @ np.eye(data.classes)[pairs[0]] + (scores <= 0) @ np.eye(data.classes)[pairs[1]]
        return scores, votes.argmax(axis=1), lambda: everything(c)

    return candidate


def _primal(data: Training) -> Candidate:
    """One class against the rest, with the squared hinge loss. Each iteration is one pass over the rows."""
    held = list(rows(data)) if data.reader.cached else None
    shape = (data.reader.dims + 1, data.classes)

    def fit(c: float, without: int | None) -> tuple[np.ndarray, np.ndarray]:
        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            point = flat.reshape(shape)
            loss, gradient, single = 0.5 * flat @ flat, point.copy(), point.astype(np.float32)
            for chunk in held or rows(data):
                signs = np.where(chunk.labels[:, None] == np.arange(data.classes), np.float32(1), np.float32(-1))
                slack = np.maximum(1 - signs * (chunk.x @ single[:-1] + single[-1]), 0)
                weighted = slack * (chunk.weights * (chunk.parts != without))[:, None]
                loss += c * np.sum(weighted * slack, dtype=np.float64)
                gradient -= 2 * c * np.vstack([chunk.x.T @ (weighted * signs), (weighted * signs).sum(axis=0)])
            return loss, gradient.ravel()

        options = {"maxiter": PRIMAL_ITERATIONS, "ftol": 1e-6}
        found = minimize(objective, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options).x.reshape(
            shape
        )
        return found[:-1], found[-1]

    def candidate(c: float) -> tuple[np.ndarray, np.ndarray, Callable[[], Arrays]]:
        scores = held_out_scores(data, {}, {part: fit(c, part) for part in inner_splits(data)}, data.classes)
        return scores, scores.argmax(axis=1), lambda: dict(zip(("weights", "bias"), fit(c, None)))

    return candidate


def fit_svm(spec: Svm, data: Training) -> Solution:
    """Of several values of C, the smallest that is most accurate on the inner splits is used."""
    gram_bytes = 8 * (len(data.positions) * data.reader.steps) ** 2
    fits = data.reader.cached and gram_bytes <= data.reader.memory_bytes and data.classes <= MAX_PAIRED_CLASSES
    candidate = _dual(data) if fits else _primal(data)
    counted = data.weights * (data.parts[data.positions] >= 0)
    c, (scores, _, everything) = max(
        ((c, candidate(c)) for c in sorted(spec.C)),
        key=lambda tried: round(counted @ (tried[1][1] == data.labels[data.positions]), 6),
    )
    return Solution({**everything(), "C": np.array(c)}, scores)
