"""A SavedModel on this machine, loaded into a session as TF Serving loads it."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from tfasc.errors import UserError
from tfasc.inference.inputs import Arrays, Call
from tfasc.runtime import loadable, quiet


def open_model(folder: Path) -> Call:
    try:
        with quiet():
            session = tf.compat.v1.Session(graph=tf.Graph())
            with session.graph.as_default():
                signatures = tf.compat.v1.saved_model.load(session, ["serve"], loadable(folder)).signature_def
    except (OSError, RuntimeError, ValueError, DecodeError, tf.errors.OpError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UserError(f"The model in {folder} is damaged ({cause}). Train or export it again.") from None

    def call(signature: str, inputs: Arrays) -> Arrays:
        spec = signatures[signature]
        feed = {spec.inputs[name].name: value for name, value in inputs.items()}
        outputs = session.run({name: output.name for name, output in spec.outputs.items()}, feed)
        return {name: np.asarray(value) for name, value in outputs.items()}

    return call
