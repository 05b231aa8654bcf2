"""Shrinkage LDA and kernel ridge regression. Both need only sums over the rows, so they stream, in linear time."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from tfasc.config.models import Kernel, Lda
from tfasc.data.training import Training, evenly
from tfasc.models.linear import Affine, LinearArrays, Solution, expand, held_out_scores, rows, step_means
from tfasc.scoring.targets import SeveralLabels

JITTER = 1e-3


class Moments(NamedTuple):
    """With several labels, the classes are followed by their absences."""

    scatter: np.ndarray  # [dims, dims]: Σ w x xᵀ
    sums: np.ndarray  # [dims, classes]: Σ w x, by class
    mass: np.ndarray  # [classes]: Σ w

    def without(self, part: "Moments") -> "Moments":
        return Moments(self.scatter - part.scatter, self.sums - part.sums, self.mass - part.mass)


def _moments_by_part(data: Training, arrays: LinearArrays) -> tuple[dict[int, Moments], list[np.ndarray]]:
    """Also the `step_means` of the expanded rows, if they fit in memory, which saves expanding them again."""
    width = len(arrays["centres"]) if arrays else data.reader.dims
    outputs = data.targets[:1].for_loss.shape[1]
    by_part = {
        part: Moments(np.zeros((width, width)), np.zeros((width, outputs)), np.zeros(outputs))
        for part in np.unique(data.parts).tolist()
    }
    keeps_means = 4 * width * len(data.positions) <= data.reader.memory_bytes
    means = []
    for chunk in rows(data):
        expanded = np.asarray(expand(chunk.x, arrays))
        if keeps_means:
            means.append(step_means(expanded, data))
        for part, (scatter, sums, mass) in by_part.items():
            in_part = chunk.parts == part
            root_weights = np.sqrt(chunk.weights[in_part], dtype=np.float64)[:, None]
            x = expanded[in_part] * root_weights
            y = chunk.targets[in_part].for_loss * root_weights
            scatter += x.T @ x
            sums += x.T @ y
            mass += np.square(y).sum(axis=0)
    return by_part, means


def _solve(data: Training, arrays: LinearArrays, solver: Callable[[Moments], Affine]) -> Solution:
    """One pass gives every inner fit too: each is the sum of all the parts but its own."""
    by_part, kept_means = _moments_by_part(data, arrays)
    total = Moments(*(reduce(np.add, terms) for terms in zip(*by_part.values())))
    inner_fits = {part: solver(total.without(by_part[part])) for part in data.inner_splits}
    means = kept_means or (step_means(np.asarray(expand(chunk.x, arrays)), data) for chunk in rows(data))
    held_out = held_out_scores(data, means, inner_fits)
    return Solution(arrays={**arrays, **solver(total)._asdict()}, held_out=held_out)


def _positive_solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    return cho_solve(cho_factor(matrix.T, overwrite_a=True, check_finite=False), right, check_finite=False)


def _shrunk(covariance: np.ndarray, shrinkage: float) -> np.ndarray:
    sphere = max(np.trace(covariance) / len(covariance), 1e-6) * np.eye(len(covariance))
    return (1 - shrinkage) * covariance + shrinkage * sphere


def _spread(means: np.ndarray, weights: np.ndarray) -> float:
    """How far the class means score above their average. It grows as examples get fewer, and so in inner fits."""
    scores = means.T @ weights
    return max(np.trace(scores) / len(scores) - scores.mean(), 1e-6)


def fit_lda(spec: Lda, data: Training) -> Solution:
    def between_classes(moments: Moments) -> Affine:
        means = moments.sums / np.maximum(moments.mass, 1e-9)
        within = (moments.scatter - means @ moments.sums.T) / moments.mass.sum()
        weights = _positive_solve(_shrunk(within, spec.shrinkage), means)
        if spec.unit_scale:
            present = moments.mass > 1e-6
            weights /= _spread(means[:, present], weights[:, present])
        return Affine(weights, bias=-0.5 * (means * weights).sum(axis=0))

    def each_against_its_absence(moments: Moments) -> Affine:
        """For two classes, the total covariance gives the direction that the one within them does."""
        present, absent = np.split(moments.sums / np.maximum(moments.mass, 1e-9), 2, axis=1)
        total_mass = moments.mass.sum() / data.classes
        mean = moments.sums.sum(axis=1) / moments.mass.sum()
        covariance = moments.scatter / total_mass - np.outer(mean, mean)
        weights = _positive_solve(_shrunk(covariance, spec.shrinkage), present - absent)
        return Affine(weights, bias=-mean @ weights)

    return _solve(data, {}, each_against_its_absence if isinstance(data.targets, SeveralLabels) else between_classes)


def _centres(data: Training, count: int) -> np.ndarray:
    chosen = evenly(np.repeat(data.weights, data.reader.steps), count)
    centres = []
    start = 0
    for values, _ in data.reader:
        steps = values.reshape(-1, data.reader.dims)
        centres.append(data.scale(steps[chosen[start : start + len(steps)]]))
        start += len(steps)
    return np.concatenate(centres)


def fit_kernel(spec: Kernel, data: Training) -> Solution:
    """RBF kernel ridge regression on one-hot targets, in Nyström's form: only the centres carry weights."""
    centres = _centres(data, spec.centres)
    arrays = {"centres": centres, "gamma": np.array(spec.gamma)}
    gram = np.asarray(expand(centres, arrays), np.float64)
    penalty = spec.ridge * (gram + JITTER * np.eye(len(gram)))

    def solver(moments: Moments) -> Affine:
        if isinstance(data.targets, SeveralLabels):
            present, absent = np.split(moments.sums, 2, axis=1)
            priors = moments.mass[: data.classes] * data.classes / moments.mass.sum()
            centred = present - priors * (present + absent)
        else:
            centred = moments.sums - moments.sums.mean(axis=1, keepdims=True)
        return Affine(_positive_solve(moments.scatter + penalty, centred), bias=np.zeros(data.classes))

    return _solve(data, arrays, solver)
