"""What a deployed model remembers of its training audio, so that `evaluate` can leave that audio out."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from tfasc.corpora.corpus import Corpus

DIGESTS = "assets.extra/trained_on.txt"


class TrainedOn(NamedTuple):
    digests: list[str]

    @classmethod
    def of(cls, corpus: Corpus, recordings: np.ndarray) -> Self:
        return cls(sorted({corpus.digests[index] for index in recordings.tolist()}))

    @classmethod
    def load(cls, model: Path) -> Self:
        return cls((model / DIGESTS).read_text().split())

    def save(self, model: Path) -> None:
        (model / DIGESTS).write_text("\n".join(self.digests) + "\n")
