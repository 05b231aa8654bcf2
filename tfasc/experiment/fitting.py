"""A fit, as a worker does it: from the store to a folder of the run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import tensorflow as tf

from tfasc.data.records import ShardReader
from tfasc.data.training import Training
from tfasc.experiment.jobs import DETAILS, SHARE_DONE, FitJob
from tfasc.files import is_whole, library_versions, remove, sealed, write_json
from tfasc.models import members, novelty
from tfasc.runtime import without_autograph
from tfasc.scoring import posteriors


@contextmanager
def _reporting(job: FitJob) -> Iterator[members.OnEpoch]:
    """What tells TensorBoard and the driver of a network's epochs."""
    writer = tf.summary.create_noop_writer()
    if job.curves:
        remove(job.curves)  # A resumed fit writes its whole history again.
        writer = tf.summary.create_file_writer(str(job.curves))
    reported = 0

    def on_epoch(history: list[dict[str, float]]) -> None:
        nonlocal reported
        with writer.as_default():
            for epoch, values in enumerate(history[reported:], reported + 1):
                for name, value in values.items():
                    tf.summary.scalar(name, value, epoch)
        reported = len(history)
        share_done = reported / getattr(job.member.model, "epochs", 1)
        job.scratch.mkdir(parents=True, exist_ok=True)
        (job.scratch / SHARE_DONE).write_text(str(share_done))  # In place: Windows cannot replace a file being read.

    yield on_epoch
    writer.close()


def fit(job: FitJob) -> None:
    """Train, save, and score the test side with the member as saved."""
    if is_whole(job.folder):  # A cluster repeats the tasks of a worker that it has lost.
        return
    started = time.monotonic()
    reader = ShardReader(job.source, job.train, job.memory_bytes)
    data = Training(
        reader,
        job.targets,
        job.parts,
        balance=job.member.balance,
        most_segments=job.most_segments,
        copies=job.copies,
        one_scale=job.member.standardise == "together",
    )
    with sealed(job.folder) as folder:
        with _reporting(job) as on_epoch:
            fitted = members.fit(job.member, data, job.scratch / "checkpoint.npz", on_epoch)
        arrays = fitted.held_out.as_arrays(posteriors.HELD_OUT) if fitted.held_out else {}
        score = fitted.score
        if job.save_model:
            space = novelty.Space(*data.scale)
            if job.find_novelty:
                space, arrays[posteriors.HELD_OUT_NOVELTY] = novelty.fit(data, job.member.landmarks)
            space.save(folder)
            without_autograph(fitted.save)(folder)
            score = members.load(folder).score
        if len(job.test):
            arrays |= members.posteriors(score, ShardReader(job.source, job.test, memory_bytes=0)).as_arrays()
        posteriors.write(folder, arrays)
        details = {
            "member": job.member.as_dict(),
            "libraries": library_versions(),
            "shape": [reader.steps, reader.dims],
            **fitted.details,
            "seconds": round(time.monotonic() - started, 2),
        }
        write_json(folder / DETAILS, details)
    remove(job.scratch)
