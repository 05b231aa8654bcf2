"""What a deployed model remembers of its training audio, so that `evaluate` can leave that audio out."""

import zipfile
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from tfasc.audio.digests import libsndfile_digest
from tfasc.audio.sketch import BITS
from tfasc.corpora.checked import Corpus
from tfasc.corpora.groups import duplicates
from tfasc.errors import UserError

DIGESTS = "assets.extra/trained_on.txt"
SKETCHES = "assets.extra/trained_on.sketches"  # One after another, with nothing between.
SKETCH_BYTES = BITS // 8


class TrainedOn(NamedTuple):
    digests: list[str]
    sketches: list[bytes] | None = None  # None for a model that was saved without them.

    @classmethod
    def of(cls, corpus: Corpus, recordings: np.ndarray) -> Self:
        if cut := corpus.cut:
            corpus, recordings = cut.source, np.unique(cut.source_of[recordings])
        infos = [corpus.infos[index] for index in recordings.tolist()]
        return cls(
            digests=sorted({info.digest for info in infos}),
            sketches=sorted({info.sketch for info in infos if info.sketch}),
        )

    @classmethod
    def load(cls, folder_or_file: Path) -> Self:
        """From a SavedModel's folder, or from the archive at the end of a .tflite file."""
        model = zipfile.Path(folder_or_file) if folder_or_file.is_file() else folder_or_file
        if not (model / DIGESTS).exists():
            raise UserError(f"{folder_or_file} has no room to list the audio that it was trained on. Evaluate its run.")
        digests = (model / DIGESTS).read_text().split()
        if not (model / SKETCHES).exists():
            return cls(digests)
        content = (model / SKETCHES).read_bytes()
        if len(content) % SKETCH_BYTES:
            raise UserError(f"{model / SKETCHES} is cut short. Copy or export the model again.")
        return cls(digests, [content[start : start + SKETCH_BYTES] for start in range(0, len(content), SKETCH_BYTES)])

    def files(self) -> dict[str, bytes]:
        """By their paths in a model."""
        contents = {DIGESTS: "".join(f"{digest}\n" for digest in self.digests).encode()}
        if self.sketches is not None:
            contents[SKETCHES] = b"".join(self.sketches)
        return contents

    def save(self, model: Path) -> None:
        for name, content in self.files().items():
            (model / name).write_bytes(content)

    def heard(self, corpus: Corpus) -> np.ndarray:
        """For each recording, whether the model was trained on it or on a copy of it."""
        digests = set(self.digests)
        heard = np.array([digest in digests for digest in corpus.digests], bool)
        if self.sketches is None:
            for index in np.flatnonzero(~heard).tolist():
                recording = corpus.recordings[index]
                if recording.is_whole_file:
                    heard[index] = libsndfile_digest(corpus.root / recording.file) in digests
        else:
            numbers = duplicates.by_sketch([*(info.sketch for info in corpus.infos), *self.sketches])
            heard |= np.isin(numbers[: len(heard)], numbers[len(heard) :])
        return np.isin(corpus.duplicates, corpus.duplicates[heard])
