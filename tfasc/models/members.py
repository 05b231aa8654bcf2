"""Fitting one member from any reader, and loading it as saved: a SavedModel for a network, or a pickle of arrays."""

import gc
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tfasc.config.member import Member
from tfasc.config.models import Network
from tfasc.data.pipeline import clip_steps
from tfasc.data.readers import SegmentReader
from tfasc.data.training import Training
from tfasc.models import discriminant, linear, novelty, svm
from tfasc.runtime import loadable
from tfasc.scoring.posteriors import Posteriors
from tfasc.scoring.targets import OneLabel

NETWORK, ARRAYS = "model", "model.pickle"
STEPS_AT_ONCE = 1 << 14
SOLVERS: dict[str, Callable[[Any, Training], linear.Solution]] = {
    "svm": svm.fit_svm,
    "lda": discriminant.fit_lda,
    "kernel": discriminant.fit_kernel,
}
# [batch, steps, dims] -> `posteriors`; a network's `clips`; and a saved member's `embedding` and `novelty`.
Score = Callable[[tf.Tensor], dict[str, tf.Tensor]]
OnEpoch = Callable[[list[dict[str, float]]], None]  # It is given the loss and accuracy of each epoch so far.


class Fitted(NamedTuple):
    score: Score  # A network's is good until this process trains the next.
    save: Callable[[Path], None]  # Into a folder that exists.
    details: dict[str, Any]  # For fit.json.
    # A linear member's calibration has already made the inner fits that a fitted fusion needs.
    held_out: Posteriors | None = None


class Saved(NamedTuple):
    score: Score
    owner: Any  # What holds the variables, for a SavedModel that takes this member in.


def _fit_network(member: Member, data: Training, checkpoint: Path | None, on_epoch: OnEpoch | None) -> Fitted:
    from tfasc.models import network_training, networks  # Keras takes over a second to import.

    model, history, number_type = network_training.train(member, data, checkpoint, on_epoch)
    gc.collect()  # The pipeline's graphs are cycles, which hold a copy of the data.
    clips = clip_steps(member, data.reader.steps)
    score = network_training.scorer(model, data, clips)
    count, length = clips.shape
    of_one_length = model
    if model.input_shape[1] is None:
        assert isinstance(member.model, Network)
        of_one_length = networks.build(member.model, length, data.reader.dims, data.classes)
    clip_macs = networks.macs(of_one_length)
    return Fitted(
        score=score,
        save=lambda folder: network_training.save(model, score, folder / NETWORK),
        details={
            "history": history,
            "parameters": model.count_params(),
            "macs": clip_macs and count * clip_macs,
            "trained_in": number_type,
        },
    )


def _fit_linear(member: Member, data: Training) -> Fitted:
    solution = SOLVERS[member.model.kind](member.model, data)
    arrays, held_out = linear.finish(solution, data)
    details: dict[str, Any] = {
        "parameters": sum(arrays[name].size for name in ("weights", "bias", "centres") if name in arrays)
    }
    if "C" in arrays:
        details["C"] = float(f"{arrays['C']:.6g}")
        details["solver"] = "dual" if "pairs" in arrays else "primal"
    return Fitted(
        score=lambda features: {"posteriors": linear.posteriors(features, arrays)},
        save=lambda folder: linear.save(arrays, folder / ARRAYS),
        details=details,
        held_out=Posteriors(held_out, data.positions[data.held_out]),
    )


def fit(member: Member, data: Training, checkpoint: Path | None = None, on_epoch: OnEpoch | None = None) -> Fitted:
    """A network resumes from the `checkpoint`, and keeps it up to date."""
    if isinstance(member.model, Network):
        return _fit_network(member, data, checkpoint, on_epoch)
    return _fit_linear(member, data)


def _load_model(folder: Path) -> Saved:
    if (folder / NETWORK).exists():
        network = tf.saved_model.load(loadable(folder / NETWORK))
        return Saved(lambda features: network.score(features), network)  # The closure keeps the variables alive.
    arrays = linear.load(folder / ARRAYS)
    # As constants, these would be copied by every pass over an exported graph, and count towards its 2 GB limit.
    large = {name: tf.Variable(arrays[name], trainable=False) for name in ("weights", "centres") if name in arrays}
    return Saved(lambda features: {"posteriors": linear.posteriors(features, arrays | large)}, large.copy())


def load(folder: Path) -> Saved:
    model = _load_model(folder)
    if not (folder / novelty.FILE).exists():
        return model
    space = novelty.Space.load(folder)
    if space.landmarks is not None:
        space = space._replace(landmarks=tf.Variable(space.landmarks, trainable=False))

    def score(features: tf.Tensor) -> dict[str, tf.Tensor]:
        scores = {**model.score(features), "embedding": space.embedding(features)}
        if space.landmarks is not None:
            scores["novelty"] = space.novelty(features)
        return scores

    return Saved(score, owner=[model.owner, space.landmarks])


def posteriors(score: Score, reader: SegmentReader) -> Posteriors:
    """Of every segment that the reader holds."""
    parts = []
    at_once = max(STEPS_AT_ONCE // reader.steps, 1)
    for values, positions in reader:
        for start in range(0, len(values), at_once):
            rows = slice(start, start + at_once)
            scored = score(tf.constant(values[rows]))
            clips = OneLabel.decide(scored["clips"].numpy()).astype(np.int16) if "clips" in scored else None
            how_novel = scored["novelty"].numpy() if "novelty" in scored else None
            parts.append(Posteriors(scored["posteriors"].numpy(), positions[rows], clips, how_novel))
    return Posteriors.joined(parts)
