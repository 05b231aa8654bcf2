"""A fit, as a worker does it."""

import gc
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfasc.config.models import Network
from tfasc.data.pipeline import clip_steps
from tfasc.data.records import Reader
from tfasc.data.training import Training
from tfasc.experiment.fits import DETAILS, POSTERIORS, Job
from tfasc.files import atomic, library_versions, remove, write_json
from tfasc.models import discriminant, linear, members, svm

SOLVERS: dict[str, Callable[[Any, Training], linear.Solution]] = {
    "svm": svm.fit_svm,
    "lda": discriminant.fit_lda,
    "kernel": discriminant.fit_kernel,
}
STEPS_AT_ONCE = 1 << 14
Score = Callable[[tf.Tensor], dict[str, tf.Tensor]]


def _network(job: Job, data: Training, folder: Path, details: dict[str, Any]) -> Score:
    from tfasc.models import fitting  # Keras takes over a second to import.

    assert isinstance(job.member.model, Network)
    epochs, history = job.member.model.epochs, details.setdefault("history", [])
    job.work.mkdir(parents=True, exist_ok=True)
    if job.curves:
        remove(job.curves)  # A resumed fit writes its whole history again.
    writer = tf.summary.create_file_writer(str(job.curves)) if job.curves else tf.summary.create_noop_writer()

    def on_epoch(so_far: fitting.History) -> None:
        with writer.as_default():
            for epoch in range(len(history), len(so_far)):
                for name, value in so_far[epoch].items():
                    tf.summary.scalar(name, value, epoch + 1)
        history[:] = so_far
        (job.work / "share").write_text(str(len(history) / epochs))

    model = fitting.train(job.member, data, job.work / "checkpoint.npz", on_epoch)
    writer.close()
    gc.collect()  # The pipeline's graphs are cycles, which hold a copy of the data.
    details["parameters"] = model.count_params()
    score = fitting.scorer(model, data.scale, clip_steps(job.member, data.reader.steps))
    shape = (data.reader.steps, data.reader.dims)
    if not job.curves:
        return tf.function(score, input_signature=[tf.TensorSpec([None, *shape])], autograph=False)
    fitting.save(model, score, shape, folder / members.NETWORK)
    return members.load(folder).score


def _linear(job: Job, data: Training, folder: Path, details: dict[str, Any], stored: dict[str, Any]) -> Score:
    arrays, held_out = linear.finish(SOLVERS[job.member.model.kind](job.member.model, data), data)
    linear.save(arrays, folder / members.ARRAYS)
    # Calibration has already made the inner fits that a fitted fusion needs.
    stored.update(inner_values=held_out, inner_positions=data.positions[data.parts[data.positions] >= 0])
    details["parameters"] = sum(arrays[name].size for name in ("weights", "bias", "centres") if name in arrays)
    if "C" in arrays:
        details["C"] = float(f"{arrays['C']:.6g}")
    return members.load(folder).score


def _test(job: Job, score: Score) -> dict[str, np.ndarray]:
    reader, found = Reader(job.source, job.test, 0), []
    count = max(STEPS_AT_ONCE // reader.steps, 1)
    for values, positions in reader:
        for start in range(0, len(values), count):
            out = score(tf.constant(values[start : start + count]))
            clips = {"clips": np.argmax(out["clips"], axis=2).astype(np.int16)} if "clips" in out else {}
            found.append({"values": out["posteriors"].numpy(), "positions": positions[start : start + count], **clips})
    return {name: np.concatenate([part[name] for part in found]) for name in found[0]}


def fit(job: Job) -> None:
    """Train, save, and score the test side with the member as saved."""
    if job.folder.exists():  # A cluster repeats the tasks of a worker that it has lost.
        return
    started = time.monotonic()
    data = Training(
        Reader(job.source, job.train, job.memory_bytes), job.labels, job.parts, job.classes, job.member.balance
    )
    details = {
        "member": job.member.plain(),
        "libraries": library_versions(),
        "shape": [data.reader.steps, data.reader.dims],
    }
    stored: dict[str, Any] = {}
    with atomic(job.folder) as folder:
        folder.mkdir()
        if isinstance(job.member.model, Network):
            score = _network(job, data, folder, details)
        else:
            score = _linear(job, data, folder, details, stored)
        if len(job.test):
            stored.update(_test(job, score))
        np.savez(folder / POSTERIORS, **stored)
        write_json(folder / DETAILS, {**details, "seconds": round(time.monotonic() - started, 2)})
    remove(job.work)
