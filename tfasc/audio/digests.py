"""Digests of decoded mono samples, so that neither the container nor its tags count."""

import hashlib
from pathlib import Path

import numpy as np
import soundfile

from tfasc.audio import libsndfile
from tfasc.audio.mixing import average


class Digest:
    def __init__(self, sample_rate: int) -> None:
        self._hash = hashlib.sha256(str(sample_rate).encode())

    def push(self, block: np.ndarray) -> None:
        self._hash.update(np.ascontiguousarray(block).data)

    def text(self) -> str:
        return self._hash.hexdigest()[:24]


def libsndfile_digest(path: Path) -> str | None:
    """The digest of as much as libsndfile alone decodes, with the channels averaged. None if it decodes nothing.

    A model without sketches knows its training audio by this. It differs from `Info.digest` for MP3, joined files,
    stale headers and channels in opposite phase.
    """
    try:
        with path.open("rb", buffering=0) as file, libsndfile.open_whole(file) as sound:
            digest = Digest(sound.samplerate)
            while len(block := sound.next_block()):
                digest.push(average(block))
    except soundfile.LibsndfileError:
        return None
    return digest.text()
