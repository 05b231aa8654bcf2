"""How far apart two spectra lie, beside how far one recorder's lie apart from place to place."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from tfasc.experiment.spectra import Spectra

LEAST_DEVIATION_DB = 0.7  # Of a band. Spectra that differ by less are alike, however steady the training audio is.
PARTS = 5
LEAST_SEGMENTS = 5  # Of the training audio.
# These were set on a training side of TUT 2017, split by group and heard through simulated recorders.
MOST_SPREAD, MOST_SPREAD_TIMES_GAP, MOST_PLAIN_SPREAD = 1.75, 4.0, 3.0
OWN_DISTANCE, FULL_SPREAD, LEAST_UNVARIED = 1.5, 1.1, 0.2
OWN_PLAIN_DISTANCE, LEAST_PLAINLY_UNVARIED = 4.0, 0.1
ROUNDS, TEMPERATURE = 5, 3.0
GAP_DIRECTIONS, GAP_QUANTILES = 3, (0.15, 0.85)


def _without_level(decibels: np.ndarray) -> np.ndarray:
    return decibels - decibels.mean(axis=-1, keepdims=True)


def _whitening(shapes: np.ndarray) -> np.ndarray:
    centred = shapes - shapes.mean(axis=0)
    covariance = centred.T @ centred / len(shapes) + LEAST_DEVIATION_DB**2 * np.eye(shapes.shape[1])
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def _squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.square(rows).sum(axis=-1)


class Scatter(NamedTuple):
    """Of the training audio's spectra, whatever their level."""

    # It makes distances Mahalanobis's, and puts a typical segment at 1 from the mean of other groups.
    whitening: np.ndarray
    typical_distance: float  # Of a segment from the mean, in decibels, squared.

    @classmethod
    def of(cls, training: Spectra) -> Self:
        shapes = _without_level(training.decibels.astype(float))
        groups = np.unique(training.groups, return_inverse=True)[1]
        parts = (groups if groups.any() else np.arange(len(groups))) % PARTS
        held_out = np.zeros(len(shapes))
        for part in np.unique(parts):
            others = shapes[parts != part]
            differences = shapes[parts == part] - others.mean(axis=0)
            held_out[parts == part] = _squared_lengths(differences @ _whitening(others))
        typical_distance = np.median(_squared_lengths(shapes - shapes.mean(axis=0)))
        return cls(
            whitening=_whitening(shapes) / np.sqrt(max(np.median(held_out), 1)),
            typical_distance=max(typical_distance, shapes.shape[1] * LEAST_DEVIATION_DB**2),
        )

    def _whitened(self, differences: np.ndarray) -> np.ndarray:
        return _without_level(differences) @ self.whitening

    def spread(self, decibels: np.ndarray) -> float:
        """Of some segments about their own mean: 0.9 for varied scenes, and 0.5 for one."""
        return float(np.median(_squared_lengths(self._whitened(decibels - decibels.mean(axis=0)))))

    def _gap(self, decibels: np.ndarray) -> float:
        """The squared distance between two kinds of segment, along the directions in which most of them differ."""
        whitened = self._whitened(decibels - np.median(decibels, axis=0))
        units = whitened / (np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-9)
        directions = np.linalg.svd(units - units.mean(axis=0), full_matrices=False).Vh[:GAP_DIRECTIONS]
        low, high = np.quantile(whitened @ directions.T, GAP_QUANTILES, axis=0)
        return float(np.square(high - low).max())

    def _plain_distance(self, differences: np.ndarray) -> float:
        """In decibels, squared, beside a typical segment's. Whitening hides a change of the kind that scenes make."""
        return float(np.median(_squared_lengths(_without_level(differences))) / self.typical_distance)

    def are_of_several_recorders(self, decibels: np.ndarray) -> bool:
        spread = self.spread(decibels)
        has_two_kinds = spread * self._gap(decibels) > MOST_SPREAD_TIMES_GAP
        plain_spread = self._plain_distance(decibels - decibels.mean(axis=0))
        return spread > MOST_SPREAD or has_two_kinds or plain_spread > MOST_PLAIN_SPREAD

    def could_be_its_own(self, decibels: np.ndarray, training_mean: np.ndarray) -> bool:
        """Whether the scenes could explain how their mean differs. The less they vary, the more they can explain."""
        mean = decibels.mean(axis=0)
        unvaried = max(FULL_SPREAD - self.spread(decibels), LEAST_UNVARIED)
        is_near = _squared_lengths(self._whitened(mean - training_mean)) < OWN_DISTANCE * unvaried
        plainly_unvaried = max(1 - self._plain_distance(decibels - mean), LEAST_PLAINLY_UNVARIED)
        return bool(is_near and self._plain_distance(mean - training_mean) < OWN_PLAIN_DISTANCE * plainly_unvaried)


def expected_mean(heard: np.ndarray, training: Spectra, bands: np.ndarray) -> np.ndarray:
    """The mean spectrum that the training recorder would have given for the scenes in `heard`.

    Each segment is shared among the classes by how like theirs its corrected spectrum is, in these bands. That gives
    a better correction, with which they are shared out again.
    """
    labels = np.unique(training.labels, return_inverse=True)[1]
    class_means = np.array([training.decibels[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    whitening = _whitening(_without_level((training.decibels - class_means[labels])[:, bands]))
    centres = _without_level(class_means[:, bands]) @ whitening
    variations = heard - heard.mean(axis=0)
    mean = training.decibels.mean(axis=0)
    for _ in range(ROUNDS):
        corrected = _without_level((variations + mean)[:, bands]) @ whitening
        log_likelihoods = corrected @ centres.T - _squared_lengths(centres) / 2
        mean = softmax(log_likelihoods / TEMPERATURE, axis=1).mean(axis=0) @ class_means
    return mean
