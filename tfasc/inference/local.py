"""A SavedModel on this machine, loaded into a session as TF Serving loads it."""

import os
from pathlib import Path

import tensorflow as tf
from google.protobuf.message import DecodeError

from tfasc.errors import UserError
from tfasc.inference.inputs import Arrays, Call, side_by_side
from tfasc.runtime import count_gpus, loadable, quiet


def _session() -> tf.compat.v1.Session:
    """One that gives each op one thread."""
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

    def call(signature: str, inputs: Arrays) -> Arrays:
        spec = signatures[signature]
        feed = {spec.inputs[name].name: value for name, value in inputs.items()}
        return session.run({name: output.name for name, output in spec.outputs.items()}, feed)

    return side_by_side(call, most_lanes=1 if count_gpus() else None)
