"""One fold's systems under one condition, as a worker scores them."""

import numpy as np

from tfasc.data.records import ShardReader
from tfasc.experiment.fusing import fused
from tfasc.experiment.jobs import ConditionJob
from tfasc.files import is_whole, sealed
from tfasc.models import members
from tfasc.scoring import posteriors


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
        by_folder[each.folder] = fused(each.rule, parts, posteriors.read_array(each.folder, "weights"))
    arrays: dict[str, np.ndarray] = {}
    for folder, scored in by_folder.items():
        arrays |= scored.as_arrays(prefix=folder.name)
    with sealed(job.folder) as folder:
        posteriors.write(folder, arrays)
