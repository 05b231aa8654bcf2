"""A SavedModel on this machine, loaded into a session as TF Serving loads it."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import loky
import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from tfasc.errors import UserError
from tfasc.inference.inputs import Arrays, Call
from tfasc.runtime import count_gpus, loadable, quiet


def _session() -> tf.compat.v1.Session:
    """One that gives each op one thread. A model's ops are too small to share, so its cores take rows instead."""
    # Or the first session would decide the threads of all of the caller's own TensorFlow.
    os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "1")
    return tf.compat.v1.Session(graph=tf.Graph(), config=tf.compat.v1.ConfigProto(intra_op_parallelism_threads=1))


def open_model(folder: Path) -> Call:
    try:
        with quiet():
            session = _session()
            with session.graph.as_default():
                signatures = tf.compat.v1.saved_model.load(session, ["serve"], loadable(folder)).signature_def
    except (OSError, RuntimeError, ValueError, DecodeError, tf.errors.OpError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UserError(f"The model in {folder} is damaged ({cause}). Train or export it again.") from None

    lanes = 1 if count_gpus() else loky.cpu_count()
    threads = ThreadPoolExecutor(lanes)

    def run(signature: str, inputs: Arrays, rows: slice) -> Arrays:
        spec = signatures[signature]
        feed = {spec.inputs[name].name: value[rows] for name, value in inputs.items()}
        return session.run({name: output.name for name, output in spec.outputs.items()}, feed)

    def call(signature: str, inputs: Arrays) -> Arrays:
        count = max(len(next(iter(inputs.values()))), 1)
        share = -(-count // lanes)
        shares = [slice(start, start + share) for start in range(0, count, share)]
        answers = list(threads.map(partial(run, signature, inputs), shares))
        return {name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]}

    return call
