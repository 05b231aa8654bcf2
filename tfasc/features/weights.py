"""Pretrained weights: where they are kept, and their digests. Nothing here downloads."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path

import platformdirs

from tfasc.errors import UserError

YAMNET = "yamnet_audio_classifier_with_metadata.tflite"
YAMNET_CREDIT = "It holds YAMNet, by Google, under the Apache License 2.0. YAMNet was trained on AudioSet."


def folder() -> Path:
    """TFASC_MODELS, or else the user's cache folder."""
    named = os.environ.get("TFASC_MODELS")
    return Path(named).expanduser() if named else platformdirs.user_cache_path("tfasc") / "models"


def yamnet() -> Path:
    path = folder() / YAMNET
    if not path.is_file():
        raise UserError(f"YAMNet needs its weights, and {path} is missing. Run: tfasc download yamnet")
    return path


def saved_model(path: str) -> Path:
    if not Path(path, "saved_model.pb").is_file():
        raise UserError(f"features.path is {path}, which holds no saved_model.pb. Give the model's unpacked folder.")
    return Path(path)


@lru_cache(1024)
def _file_digest(path: Path, size: int, changed_ns: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(path: Path) -> str:
    """Of a file, or of every file below a folder. A file is read again only when it has changed."""
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    digests = [_file_digest(file, file.stat().st_size, file.stat().st_ctime_ns) for file in files]
    return hashlib.sha256("".join(digests).encode()).hexdigest()
