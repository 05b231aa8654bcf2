"""A fusion on one split, as a worker does it, from the members' saved posteriors."""

import numpy as np
import tensorflow as tf

from tfasc.data.training import segment_weights
from tfasc.experiment.jobs import FusionJob, read_held_out
from tfasc.files import is_whole, sealed
from tfasc.models import fusion
from tfasc.models.calibration import Examples
from tfasc.scoring import posteriors
from tfasc.scoring.posteriors import Posteriors


def _weights(job: FusionJob, held_out: list[Posteriors]) -> np.ndarray:
    if not job.is_fitted or not held_out:
        return fusion.unfitted(len(job.members), job.targets)
    positions = held_out[0].positions
    weights = segment_weights(job.targets, positions, job.balance, job.copies)
    examples = Examples(posteriors.stacked(held_out), job.targets[positions], weights)
    return fusion.fit(job.rule, examples, recordings=len(job.targets) // (1 + job.copies))


def fused(rule: str, members: list[Posteriors], weights: np.ndarray) -> Posteriors:
    values = fusion.fuse(rule, tf.constant(posteriors.stacked(members)), weights)
    return Posteriors(values.numpy(), members[0].positions)


def fuse(job: FusionJob) -> None:
    if is_whole(job.folder):
        return
    held_out = [read_held_out(sources) for sources in job.held_out if sources]
    weights = _weights(job, held_out)
    arrays = {"weights": weights}
    if held_out:
        arrays |= fused(job.rule, held_out, weights).as_arrays(posteriors.HELD_OUT)
    if job.has_test_side:
        arrays |= fused(job.rule, [Posteriors.read(folder) for folder in job.members], weights).as_arrays()
    with sealed(job.folder) as folder:
        posteriors.write(folder, arrays)
