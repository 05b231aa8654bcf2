"""A fusion on one split, as a worker does it, from the members' saved posteriors."""

import numpy as np
import tensorflow as tf

from tfasc.data.training import segment_weights
from tfasc.experiment.jobs import FusionJob, HeldOut
from tfasc.files import is_whole, sealed
from tfasc.models import fusion
from tfasc.models.calibration import Examples
from tfasc.scoring import posteriors
from tfasc.scoring.posteriors import Posteriors


def _held_out(sources: list[HeldOut]) -> Posteriors:
    """One member's, with positions in the whole training side."""
    parts = []
    for source in sources:
        part = Posteriors.read(source.folder, source.prefix)
        parts.append(part._replace(positions=source.places[part.positions]))
    return Posteriors.joined(parts)


def _weights(job: FusionJob) -> np.ndarray:
    if not job.held_out or not all(job.held_out):
        return np.ones(len(job.members), np.float32)
    members = [_held_out(sources) for sources in job.held_out]
    positions = members[0].positions
    weights = segment_weights(job.targets, positions, job.balance, job.copies)
    examples = Examples(posteriors.stacked(members), job.targets[positions], weights)
    return fusion.fit(job.rule, examples, recordings=len(job.targets) // (1 + job.copies))


def fuse(job: FusionJob) -> None:
    if is_whole(job.folder):
        return
    arrays = {"weights": _weights(job)}
    if job.has_test_side:
        members = [Posteriors.read(folder) for folder in job.members]
        fused = fusion.fuse(job.rule, tf.constant(posteriors.stacked(members)), arrays["weights"])
        arrays |= Posteriors(fused.numpy(), members[0].positions).as_arrays()
    with sealed(job.folder) as folder:
        posteriors.write(folder, arrays)
