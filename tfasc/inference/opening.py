"""Opening a model by its name: a run, an export, a LiteRT file, a server's address, or `yamnet`."""

import os
from pathlib import Path

from tfasc.errors import UserError
from tfasc.features import weights
from tfasc.inference import stored
from tfasc.inference.model import Model
from tfasc.runtime import start_tensorflow


def path_of(name: str | Path) -> Path:
    """The word yamnet stands for the makers' file. A Path is never that word, since it cannot keep a leading ./"""
    if not isinstance(name, str) or name.lower() != "yamnet":
        return Path(name).expanduser()
    if os.path.lexists(name):
        raise UserError(
            f"{name} has two readings: the pretrained YAMNet, and {os.path.abspath(name)}. "
            f"For the second, write ./{name}. For the first, give its file: {weights.folder() / weights.YAMNET}"
        )
    return weights.yamnet()


def open_model(name: str | Path, timeout: float = 60) -> Model:
    if "://" in str(name):
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
        from tfasc.inference import client

        return Model(client.open_model(str(name), timeout))
    path = path_of(name)
    if path.name == weights.YAMNET:
        from tfasc.inference import audioset

        return Model(audioset.open_model(path), path)
    if stored.is_lite(path):
        from tfasc.inference import lite

        return Model(lite.open_model(path), path)
    folder = stored.locate(path)
    stored.read_facts(folder)
    start_tensorflow()
    from tfasc.inference import local

    return Model(local.open_model(folder), folder)
