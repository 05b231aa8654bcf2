"""Opening a trained model."""

from tfasc.files import Place
from tfasc.inference.model import Model
from tfasc.inference.opening import open_model


def load(model: Place, timeout: float = 60) -> Model:
    """Open a trained model, for `predict`, `timeline` and `embed`.

    Args:
        model: A run, an export, a .tflite file, grpc://host:port/name, or "yamnet" for its own 521 classes.
        timeout: The deadline of each call to a server, in seconds.

    >>> tfasc.load("runs/mine").predict("street.wav").label
    'bus'
    """
    return open_model(model, timeout)
