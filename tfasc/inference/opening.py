"""Opening a model by its name: a run, an export, a LiteRT file or a server's address."""

import os
from pathlib import Path

from tfasc.inference import stored
from tfasc.inference.model import Model
from tfasc.runtime import start_tensorflow


def open_model(name: str | Path, timeout: float = 60) -> Model:
    if "://" in str(name):
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
        from tfasc.inference import client

        return Model(client.open_model(str(name), timeout))
    path = Path(name).expanduser()
    if stored.is_lite(path):
        from tfasc.inference import lite

        return Model(lite.open_model(path), path)
    folder = stored.locate(path)
    stored.read_facts(folder)
    start_tensorflow()
    from tfasc.inference import local

    return Model(local.open_model(folder), folder)
