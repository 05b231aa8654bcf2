"""What the SVM, LDA and kernel members share: they are plain arrays, scored by the same TensorFlow ops."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tfasc.data.training import Scale, Training
from tfasc.errors import UserError
from tfasc.models.calibration import calibrate

Arrays = dict[str, np.ndarray]
ABSENT = -1e4  # The logit of a class that training lacked.
ROWS_AT_ONCE = 4096


class Solution(NamedTuple):
    arrays: Arrays  # `weights` and `bias`; a kernel's `centres` and `gamma`; an SVM's `pairs`.
    held_out: np.ndarray  # [segments, outputs]: each one's scores from the inner fit that did not train on it.


class Rows(NamedTuple):
    """Standardised steps of some whole segments."""

    x: np.ndarray  # [segments * steps, dims]
    labels: np.ndarray
    weights: np.ndarray
    parts: np.ndarray


def rows(data: Training) -> Iterator[Rows]:
    steps = data.reader.steps
    count = max(ROWS_AT_ONCE // steps, 1)
    for values, positions in data.reader:
        for start in range(0, len(positions), count):
            each = np.repeat(positions[start : start + count], steps)
            x = data.scale(values[start : start + count]).numpy().reshape(len(each), -1)
            yield Rows(x, data.labels[each], data.recording_weights[each], data.parts[each])


def inner_splits(data: Training) -> list[int]:
    return [part for part in np.unique(data.parts).tolist() if part >= 0]


def expand(x: tf.Tensor, arrays: Arrays) -> tf.Tensor:
    """What the weights multiply: the rows themselves, or exp(-gamma * mean squared distance) to each centre."""
    if "centres" not in arrays:
        return x
    centres = arrays["centres"]
    norms = tf.reduce_sum(tf.square(x), axis=1, keepdims=True) + tf.reduce_sum(tf.square(centres), axis=1)
    distances = norms - 2 * tf.matmul(x, centres, transpose_b=True)
    return tf.exp(distances * (-float(arrays["gamma"]) / centres.shape[1]))


def held_out_scores(
    data: Training, arrays: Arrays, fits: dict[int, tuple[np.ndarray, np.ndarray]], outputs: int
) -> np.ndarray:
    """Score each segment with the weights and bias of its own inner split."""
    found = []
    for chunk in rows(data):
        x, scores = np.asarray(expand(chunk.x, arrays)), np.zeros((len(chunk.x), outputs), np.float32)
        for part, (weights, bias) in fits.items():
            scores[chunk.parts == part] = x[chunk.parts == part] @ weights.astype(np.float32) + bias
        found.append(scores.reshape(-1, data.reader.steps, outputs).mean(axis=1))
    return np.concatenate(found)


def logits(scores: tf.Tensor, calibration: tf.Tensor, arrays: Arrays) -> tf.Tensor:
    """A temperature, after one-against-one scores are coupled: 1 / p = 1 + the sum of the odds against the class.

    That is exact when the pairwise odds agree. A sum over a class's pairs would let irrelevant ones decide.
    """
    if "pairs" in arrays:
        margins = tf.clip_by_value(scores * calibration[1], -40, 40)
        against = tf.transpose(tf.exp(tf.concat([-margins, margins], axis=1)))
        against = tf.math.unsorted_segment_sum(against, arrays["pairs"].ravel(), len(arrays["offset"]))
        scores = -tf.math.log1p(tf.transpose(against))
    return scores * calibration[0] + arrays["offset"]


def posteriors(features: tf.Tensor, arrays: Arrays) -> tf.Tensor:
    """[batch, steps, dims] -> [batch, classes]. The scores of a segment's steps are averaged."""
    _, steps, dims = features.shape
    x = expand(tf.reshape(Scale(arrays["mean"], arrays["factor"])(features), [-1, dims]), arrays)
    mean = tf.reduce_mean(tf.reshape(x, [-1, steps, arrays["weights"].shape[0]]), axis=1)
    return tf.nn.softmax(logits(mean @ arrays["weights"] + arrays["bias"], arrays["calibration"], arrays))


def finish(solution: Solution, data: Training) -> tuple[Arrays, np.ndarray]:
    """The calibrated member, and its posteriors for the training segments that an inner split held out."""
    offset = np.where(np.bincount(data.labels, minlength=data.classes), 0, ABSENT)
    arrays = {**solution.arrays, **data.scale._asdict(), "offset": offset}
    arrays = {
        name: np.asarray(a, np.float32 if np.asarray(a).dtype.kind == "f" else None) for name, a in arrays.items()
    }
    held = data.parts[data.positions] >= 0
    scores = solution.held_out[held].astype(np.float32)
    unit = 1 / max(float(np.abs(scores if "pairs" in arrays else np.diff(scores)).mean()), 1e-6) if held.any() else 1.0
    arrays["calibration"] = calibrate(
        lambda inputs, calibration: logits(inputs, calibration, arrays),
        [1.0, unit] if "pairs" in arrays else [unit],
        scores,
        data.labels[data.positions[held]],
        data.weights[held],
    )
    return arrays, tf.nn.softmax(logits(tf.constant(scores), arrays["calibration"], arrays)).numpy()


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in {("numpy", "ndarray"), ("numpy", "dtype"), ("numpy._core.multiarray", "_reconstruct")}:
            raise pickle.UnpicklingError(f"it names {module}.{name}")
        return super().find_class(module, name)


def save(arrays: Arrays, path: Path) -> None:
    path.write_bytes(pickle.dumps(arrays, protocol=4))


def load(path: Path) -> Arrays:
    try:
        with path.open("rb") as file:
            return _ArraysOnly(file).load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise UserError(f"{path} is not a pickle of plain arrays: {error}. It was not run.") from None
