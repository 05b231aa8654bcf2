"""Shrinkage LDA and kernel ridge regression. Both need only sums over the rows, so they stream, in linear time."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from tfasc.config.models import Kernel, Lda
from tfasc.data.training import Training
from tfasc.models.linear import Arrays, Solution, expand, held_out_scores, inner_splits, rows

JITTER = 1e-3


class Moments(NamedTuple):
    scatter: np.ndarray  # [dims, dims]: Σ w x xᵀ
    sums: np.ndarray  # [dims, classes]: Σ w x, by class
    mass: np.ndarray  # [classes]: Σ w


def _solve(data: Training, arrays: Arrays, solver: Callable[[Moments], tuple[np.ndarray, np.ndarray]]) -> Solution:
    """One pass gives every inner fit too: each is the sum of all the parts but its own."""
    width = len(arrays["centres"]) if arrays else data.reader.dims
    shapes = ((width, width), (width, data.classes), (data.classes,))
    by_part = {part: Moments(*(np.zeros(shape) for shape in shapes)) for part in np.unique(data.parts).tolist()}
    for chunk in rows(data):
        expanded = np.asarray(expand(chunk.x, arrays))
        for part, (scatter, sums, mass) in by_part.items():
            own = chunk.parts == part
            root = np.sqrt(chunk.weights[own], dtype=np.float64)[:, None]
            x, y = expanded[own] * root, np.eye(data.classes)[chunk.labels[own]] * root
            scatter += x.T @ x
            sums += x.T @ y
            mass += np.square(y).sum(axis=0)
    total = Moments(*(reduce(np.add, terms) for terms in zip(*by_part.values())))
    inner = {part: solver(Moments(*(a - b for a, b in zip(total, by_part[part])))) for part in inner_splits(data)}
    weights, bias = solver(total)
    return Solution({**arrays, "weights": weights, "bias": bias}, held_out_scores(data, arrays, inner, data.classes))


def _positive_solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    return cho_solve(cho_factor(matrix.T, overwrite_a=True, check_finite=False), right, check_finite=False)


def fit_lda(spec: Lda, data: Training) -> Solution:
    def solver(moments: Moments) -> tuple[np.ndarray, np.ndarray]:
        means = moments.sums / np.maximum(moments.mass, 1e-9)
        within = (moments.scatter - means @ moments.sums.T) / moments.mass.sum()
        target = max(np.trace(within) / len(within), 1e-6) * np.eye(len(within))
        weights = _positive_solve((1 - spec.shrinkage) * within + spec.shrinkage * target, means)
        return weights, -0.5 * (means * weights).sum(axis=0)

    return _solve(data, {}, solver)


def _centres(data: Training, count: int) -> np.ndarray:
    """Rows at even steps of weight, or all of them if they are few."""
    weight = np.cumsum(np.repeat(data.weights, data.reader.steps))
    chosen = np.full(len(weight), len(weight) <= count)
    chosen[np.searchsorted(weight, (np.arange(count) + 0.5) * weight[-1] / count)] = True
    found, start = [], 0
    for chunk in rows(data):
        found.append(chunk.x[chosen[start : start + len(chunk.x)]])
        start += len(chunk.x)
    return np.concatenate(found)


def fit_kernel(spec: Kernel, data: Training) -> Solution:
    """RBF kernel ridge regression on one-hot targets, in Nyström's form: only the centres carry weights."""
    centres = _centres(data, spec.centres)
    arrays = {"centres": centres, "gamma": np.array(spec.gamma)}
    gram = np.asarray(expand(centres, arrays), np.float64)
    penalty = spec.ridge * (gram + JITTER * np.eye(len(gram)))

    def solver(moments: Moments) -> tuple[np.ndarray, np.ndarray]:
        centred = moments.sums - moments.sums.mean(axis=1, keepdims=True)
        return _positive_solve(moments.scatter + penalty, centred), np.zeros(data.classes)

    return _solve(data, arrays, solver)
