"""What a worker makes of saved members: a fusion on one split, and a fold's systems under one condition."""

import numpy as np
import tensorflow as tf

from tfasc.data.records import ShardReader
from tfasc.data.training import segment_weights
from tfasc.experiment.jobs import ConditionJob, FusionJob, read_held_out
from tfasc.files import is_whole, sealed
from tfasc.models import fusion, members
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


def _fused(rule: str, parts: list[Posteriors], weights: np.ndarray) -> Posteriors:
    values = fusion.fuse(rule, tf.constant(posteriors.stacked(parts)), weights)
    return Posteriors(values.numpy(), parts[0].positions)


def fuse(job: FusionJob) -> None:
    if is_whole(job.folder):
        return
    held_out = [read_held_out(sources) for sources in job.held_out if sources]
    weights = _weights(job, held_out)
    arrays = {"weights": weights}
    if held_out:
        arrays |= _fused(job.rule, held_out, weights).as_arrays(posteriors.HELD_OUT)
    if job.has_test_side:
        arrays |= _fused(job.rule, [Posteriors.read(folder) for folder in job.members], weights).as_arrays()
    with sealed(job.folder) as folder:
        posteriors.write(folder, arrays)


def test(job: ConditionJob) -> None:
    """Each system's arrays are stored under the name of its own folder."""
    if is_whole(job.folder):
        return
    by_folder = {}
    for folder, source in job.members.items():
        reader = ShardReader(source, job.test, memory_bytes=0)
        by_folder[folder] = members.posteriors(members.load(folder).score, reader)
    for each in job.fusions:
        parts = [by_folder[folder] for folder in each.members]
        by_folder[each.folder] = _fused(each.rule, parts, posteriors.read_array(each.folder, "weights"))
    arrays: dict[str, np.ndarray] = {}
    for folder, scored in by_folder.items():
        arrays |= scored.as_arrays(prefix=folder.name)
    with sealed(job.folder) as folder:
        posteriors.write(folder, arrays)
