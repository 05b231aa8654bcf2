"""A fusion on one split, as a worker does it, from the members' saved posteriors."""

import numpy as np
import tensorflow as tf

from tfasc.data.training import segment_weights
from tfasc.experiment.fits import POSTERIORS, read_posteriors
from tfasc.experiment.systems import FusionJob, HeldOut
from tfasc.files import atomic
from tfasc.models import fusion


def _held_out(sources: HeldOut) -> tuple[np.ndarray, np.ndarray]:
    """A member's posteriors for the held-out training segments, and their recordings, in the recordings' order."""
    pieces = [(read_posteriors(folder, prefix), places) for folder, prefix, places in sources]
    positions = np.concatenate([places[piece.positions] for piece, places in pieces])
    order = np.argsort(positions, kind="stable")
    return np.concatenate([piece.values for piece, _ in pieces])[order], positions[order]


def fuse(job: FusionJob) -> None:
    if job.folder.exists():
        return
    stored = {"weights": np.ones(len(job.members), np.float32)}
    if job.held_out and all(job.held_out):
        values, positions = zip(*map(_held_out, job.held_out))
        weights = segment_weights(job.labels, positions[0], job.balance)
        labels = job.labels[positions[0]]
        stored["weights"] = fusion.fit(job.rule, np.stack(values, axis=1), labels, weights, len(job.labels))
    if job.tested:
        members = [read_posteriors(folder) for folder in job.members]
        stacked = tf.constant(np.stack([member.values for member in members], axis=1))
        stored.update(values=fusion.fuse(job.rule, stacked, stored["weights"]).numpy(), positions=members[0].positions)
    with atomic(job.folder) as folder:
        folder.mkdir()
        np.savez(folder / POSTERIORS, allow_pickle=False, **stored)
