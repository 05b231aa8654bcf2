"""What the SVM, LDA and kernel members share: they are plain arrays, scored by the same TensorFlow ops."""

import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tfasc.data.training import Scale, Training
from tfasc.errors import UserError
from tfasc.features import lite
from tfasc.models import per_class
from tfasc.models.calibration import Examples, calibrate
from tfasc.scoring.targets import OneLabel, SeveralLabels, Targets

LinearArrays = dict[str, np.ndarray]
ABSENT = -1e4  # The logit of a class that training lacked.
ROWS_AT_ONCE = 4096


class Affine(NamedTuple):
    weights: np.ndarray  # [inputs, outputs]
    bias: np.ndarray


class Solution(NamedTuple):
    arrays: LinearArrays  # `weights` and `bias`; a kernel's `centres` and `gamma`; an SVM's `pairs`.
    held_out: np.ndarray  # [segments, outputs]: each one's scores from the inner fit that did not train on it.


class Rows(NamedTuple):
    """Standardised steps of some whole segments."""

    x: np.ndarray  # [segments * steps, dims]
    targets: Targets
    weights: np.ndarray
    parts: np.ndarray


def rows(data: Training) -> Iterator[Rows]:
    steps = data.reader.steps
    at_once = max(ROWS_AT_ONCE // steps, 1)
    for values, positions in data.reader:
        for start in range(0, len(positions), at_once):
            segments = slice(start, start + at_once)
            recordings = np.repeat(positions[segments], steps)
            yield Rows(
                x=data.scale(values[segments]).numpy().reshape(len(recordings), -1),
                targets=data.targets[recordings],
                weights=data.recording_weights[recordings],
                parts=data.parts[recordings],
            )


def expand(x: tf.Tensor, arrays: LinearArrays) -> tf.Tensor:
    """What the weights multiply: the rows themselves, or exp(-gamma * mean squared distance) to each centre."""
    if "centres" not in arrays:
        return x
    centres = arrays["centres"]
    norms = tf.reduce_sum(tf.square(x), axis=1, keepdims=True) + tf.reduce_sum(tf.square(centres), axis=1)
    distances = norms - 2 * lite.narrow_product(x, centres, bits=8)
    return tf.exp(distances * (-float(arrays["gamma"]) / centres.shape[1]))


def step_means(expanded: np.ndarray, data: Training) -> np.ndarray:
    """[segments * steps, width] -> [segments, width]"""
    return expanded.reshape(-1, data.reader.steps, expanded.shape[1]).mean(axis=1)


def held_out_scores(data: Training, means: Iterable[np.ndarray], inner_fits: dict[int, Affine]) -> np.ndarray:
    """Score each segment with the fit of the inner split that held it out. `means` are runs of `step_means`."""
    parts = data.parts[data.positions]
    scores = np.zeros((len(parts), data.classes), np.float32)
    start = 0
    for x in means:
        for part, (weights, bias) in inner_fits.items():
            in_part = np.flatnonzero(parts[start : start + len(x)] == part)
            scores[start + in_part] = x[in_part] @ weights.astype(np.float32) + bias
        start += len(x)
    return scores


def logits(scores: tf.Tensor, calibration: tf.Tensor, arrays: LinearArrays) -> tf.Tensor:
    """A temperature, after one-against-one scores are coupled: 1 / p = 1 + the sum of the odds against the class.

    That is exact when the pairwise odds agree. A sum over a class's pairs would let irrelevant ones decide.
    """
    if "pairs" in arrays:
        margins = tf.clip_by_value(scores * calibration[1], -40, 40)
        against = tf.transpose(tf.exp(tf.concat([-margins, margins], axis=1)))
        against = tf.math.unsorted_segment_sum(against, arrays["pairs"].ravel(), len(arrays["offset"]))
        scores = -tf.math.log1p(tf.transpose(against))
    return scores * calibration[0] + arrays["offset"]


def _calibrated(scores: tf.Tensor, arrays: LinearArrays) -> tf.Tensor:
    if "by_class" in arrays:
        return SeveralLabels.activation(per_class.logits(scores[:, None], arrays["by_class"]) + arrays["offset"])
    return OneLabel.activation(logits(scores, arrays["calibration"], arrays))


def posteriors(features: tf.Tensor, arrays: LinearArrays) -> tf.Tensor:
    """[batch, steps, dims] -> [batch, classes]. The scores of a segment's steps are averaged."""
    _, steps, dims = features.shape
    standardised = Scale(arrays["mean"], arrays["factor"])(features)
    expanded = expand(tf.reshape(standardised, [-1, dims]), arrays)
    by_segment = tf.reduce_mean(tf.reshape(expanded, [-1, steps, arrays["weights"].shape[0]]), axis=1)
    # A kernel's weights largely cancel, and 8 bits would move its probabilities by tenths.
    with tf.name_scope(lite.NARROW_SCOPES[16]):
        products = tf.matmul(by_segment, arrays["weights"])
    return _calibrated(products + arrays["bias"], arrays)


def _single_precision(array: np.ndarray) -> np.ndarray:
    return np.asarray(array, np.float32 if array.dtype.kind == "f" else None)


def _starting_calibration(scores: np.ndarray, paired: bool) -> list[float]:
    """The factors that give a typical margin a size of 1."""
    margins = scores if paired else np.diff(scores)
    unit = 1 / max(float(np.abs(margins).mean()), 1e-6) if len(scores) else 1.0
    return [1.0, unit] if paired else [unit]


def finish(solution: Solution, data: Training) -> tuple[LinearArrays, np.ndarray]:
    """The calibrated member, and its posteriors for the training segments that an inner split held out."""
    offset = np.where(data.targets.counts, 0, ABSENT)
    arrays = {**solution.arrays, **data.scale._asdict(), "offset": offset}
    arrays = {name: _single_precision(array) for name, array in arrays.items()}
    scores = solution.held_out[data.held_out].astype(np.float32)
    targets = data.targets[data.positions[data.held_out]]
    if isinstance(targets, SeveralLabels):
        examples = Examples(scores[:, None], targets, data.natural_weights[data.held_out])
        arrays["by_class"] = per_class.fit(examples, data.recordings)
    else:
        examples = Examples(scores, targets, data.weights[data.held_out])
        start = _starting_calibration(scores, paired="pairs" in arrays)
        arrays["calibration"] = calibrate(lambda inputs, factors: logits(inputs, factors, arrays), start, examples)
    return arrays, _calibrated(tf.constant(scores), arrays).numpy()


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in {("numpy", "ndarray"), ("numpy", "dtype"), ("numpy._core.multiarray", "_reconstruct")}:
            raise pickle.UnpicklingError(f"it names {module}.{name}")
        return super().find_class(module, name)


def save(arrays: LinearArrays, path: Path) -> None:
    path.write_bytes(pickle.dumps(arrays, protocol=4))


def load(path: Path) -> LinearArrays:
    try:
        with path.open("rb") as file:
            return _ArraysOnly(file).load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise UserError(f"{path} is not a pickle of plain arrays: {error}. It was not run.") from None
