"""Finding the sought sounds in unlabelled audio, so that training does not learn them as background.

That audio may hold none or hundreds. So each class starts by setting aside all that is somewhat like it. A ridge
regression on the rest then hands back, in a few rounds, what scores far below the class's own examples. Where
the class proves common, its surest finds count as examples too, or its weaker events would be handed back one by one.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from sklearn.utils.extmath import randomized_svd

from tfasc.data.readers import SegmentReader
from tfasc.events.passages import Origin
from tfasc.events.takes import StepTable

DIMENSIONS = 384
SAMPLED_ROWS = 3000  # That choose the dimensions.
# Of the unlabelled steps, that are set aside at first. The second share is for a sound that is heard most of the day.
# It would let similar sounds through, so it counts only if its sure finds fill more than the third.
FIRST_SHARE, WIDE_SHARE, LEAST_WIDE_FINDS = 0.15, 0.5, 0.15
FIRST_RIDGE, RIDGE = 10.0, 0.1  # For each row, on features with a variance of 1.
ROUNDS = 3
POSITIVE_SHARE = 0.045  # The weight of a class's steps, beside that of all others.
# Scores are on a scale where the class's own steps have a mean of 1.
SURE_SCORE, SUSPECT_SCORE, COMMON_SUSPECT_SCORE = 0.6, 0.5, 0.3
SURE_EDGE, SUSPECT_EDGE = 0.4, 0.2  # The steps around a peak that reach this share of it are part of it.
COMMON_SHARE = 0.053  # A class is common if its sure finds fill this much of the audio. Similar sounds fill less.
FINDS_WEIGHT = 0.5  # Of a common class's sure finds, beside its examples.
SMOOTHING_SECONDS, REACH_SECONDS = 1.3, 2.2
# Suspects may be other, similar sounds. So they stay negatives at a low weight, with a cap on all of a class together.
SUSPECT_WEIGHT, SUSPECT_SECONDS = 0.15, 5.0
INTERCEPT = 30.0  # A constant input, large enough for the ridge not to hold it back.


def _standardised(reader: SegmentReader) -> np.ndarray:
    """[steps, dims], with a mean variance of 1."""
    values = np.concatenate([chunk.values.mean(axis=1) for chunk in reader.chunks()])
    values -= values.mean(axis=0)
    values /= values.std() or 1
    return values


def _reduced(readers: list[SegmentReader]) -> np.ndarray:
    """All the members' features, in their main directions, and a constant."""
    values = np.concatenate([_standardised(reader) for reader in readers], axis=1)
    if values.shape[1] > DIMENSIONS:
        sample = values[:: -(-len(values) // SAMPLED_ROWS)]
        directions = randomized_svd(sample, min(DIMENSIONS, len(sample)), n_iter=1, random_state=0)[2]
        values = values @ directions.T
    return np.pad(values, ((0, 0), (0, 1)), constant_values=INTERCEPT)


def _suspects(
    positives: np.ndarray, unlabelled: np.ndarray, scatter: np.ndarray, rows: int, step_seconds: float
) -> np.ndarray:
    """For each unlabelled step. `scatter` is that of all the `rows` that are not positives."""
    of_examples = positives.mean(axis=0)
    scatter = scatter + POSITIVE_SHARE * rows * (positives.T @ positives) / len(positives)

    def scores(sought: np.ndarray, is_suspect: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        aside = unlabelled[is_suspect]
        matrix = scatter - (1 - _kept_weight(len(aside), step_seconds)) * (aside.T @ aside)
        weights = cho_solve(cho_factor(matrix + ridge * rows * np.eye(len(matrix))), sought)
        by_step = unlabelled @ (weights / (sought @ weights)).astype(np.float32)
        return by_step, uniform_filter1d(by_step, round(SMOOTHING_SECONDS / step_seconds) | 1)

    _, likeness = scores(of_examples, np.zeros(len(unlabelled), bool), FIRST_RIDGE)

    def peaks(sought: np.ndarray, is_suspect: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each step's score, the highest near it, and whether it is a sure find."""
        by_step, smooth = scores(sought, is_suspect, RIDGE)
        peak = maximum_filter1d(smooth, round(REACH_SECONDS / step_seconds) | 1)
        return by_step, peak, (peak > SURE_SCORE) & (by_step > SURE_EDGE * peak)

    is_suspect = likeness > np.quantile(likeness, 1 - WIDE_SHARE)
    *_, is_sure = peaks(of_examples, is_suspect)
    if is_sure.mean() < LEAST_WIDE_FINDS:
        is_suspect = likeness > np.quantile(likeness, 1 - FIRST_SHARE)
    sought = of_examples
    for _ in range(ROUNDS):
        by_step, peak, is_sure = peaks(sought, is_suspect)
        commonness = min(is_sure.mean() / COMMON_SHARE, 1) ** 3
        least_peak = SUSPECT_SCORE + commonness * (COMMON_SUSPECT_SCORE - SUSPECT_SCORE)
        is_suspect = (peak > least_peak) & (by_step > SUSPECT_EDGE * peak)
        of_finds = unlabelled[is_sure].sum(axis=0) / max(is_sure.sum(), 1)
        sought = np.average([of_examples, of_finds], axis=0, weights=[1, FINDS_WEIGHT * commonness])
    return is_suspect


def _kept_weight(suspects: int, step_seconds: float) -> float:
    return min(SUSPECT_WEIGHT, SUSPECT_SECONDS / step_seconds / max(suspects, 1))


def weights(table: StepTable, readers: list[SegmentReader], step_seconds: float) -> np.ndarray:
    """For each step: 1, or less where unlabelled audio may hold a class, or 0 where the truth is not known."""
    by_step = table.teaches.astype(float)
    is_unlabelled = table.is_from(Origin.UNLABELLED)
    if not is_unlabelled.any():
        return by_step
    values = _reduced(readers)
    taught = values[table.teaches]
    scatter = (taught.T @ taught).astype(np.float64)
    unlabelled = values[is_unlabelled]
    kept = np.ones(len(unlabelled))
    for has_class in (table.truth & table.teaches[:, None]).T:
        if has_class.any():
            positives = values[has_class]
            others = scatter - positives.T @ positives
            is_suspect = _suspects(positives, unlabelled, others, len(taught) - len(positives), step_seconds)
            kept[is_suspect] = np.minimum(kept[is_suspect], _kept_weight(is_suspect.sum(), step_seconds))
    by_step[is_unlabelled] = kept
    return by_step
