"""The splits that members are fitted on: folds, all recordings, and the inner splits of each."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tfasc.config.run import Config
from tfasc.corpora.corpus import Corpus
from tfasc.corpora.folds.splits import inner_parts
from tfasc.files import fingerprint
from tfasc.scoring.metrics import targets_of
from tfasc.scoring.targets import Targets

EVERYTHING = "all"


@dataclass(frozen=True, eq=False)
class FitSplit:
    """A split, with what every member needs to know of it.

    A fit reads rows: the training recordings, and then each copy of them in turn. A copy is in its recording's part.
    """

    name: str
    train: np.ndarray  # Indices of recordings, ascending.
    test: np.ndarray
    corpus: Corpus
    inner_folds: int
    seed: int
    copies: int
    is_inner: bool = False

    def _with_copies(self, recordings: np.ndarray) -> np.ndarray:
        offsets = len(self.corpus.recordings) * np.arange(1 + self.copies)
        return (offsets[:, None] + recordings).ravel()

    @property
    def train_rows(self) -> np.ndarray:
        return self._with_copies(self.train)

    @property
    def test_rows(self) -> np.ndarray:
        """An inner split is tested on copies too, so that what it decides holds for other recorders."""
        return self._with_copies(self.test) if self.is_inner else self.test

    def targets_of(self, rows: np.ndarray) -> Targets:
        return targets_of(self.corpus)[rows % len(self.corpus.recordings)]

    @cached_property
    def targets(self) -> Targets:
        """Of the training rows. No fit is ever given those of the test side."""
        return self.targets_of(self.train_rows)

    @property
    def row_parts(self) -> np.ndarray:
        return np.tile(self.parts, 1 + self.copies)

    @cached_property
    def _parts_by_group(self) -> np.ndarray:
        return inner_parts(self.corpus.labels[self.train], self.corpus.groups[self.train], self.inner_folds, self.seed)

    @cached_property
    def has_too_few_groups(self) -> bool:
        """Whether inner splits by group would test under half of the classes, as when training is from one site."""
        tested_classes = np.count_nonzero(self.targets_of(self.train[self._parts_by_group >= 0]).counts)
        trained_classes = int(np.count_nonzero(self.targets.counts))
        return bool(tested_classes < max(trained_classes / 2, min(trained_classes, 2)))

    @cached_property
    def parts(self) -> np.ndarray:
        """The inner split that holds out each training recording, or -1."""
        if not self.has_too_few_groups:
            return self._parts_by_group
        distinct_audio = np.unique(self._digests(self.train), return_inverse=True)[1]
        return inner_parts(self.corpus.labels[self.train], distinct_audio, self.inner_folds, self.seed)

    @cached_property
    def inner(self) -> list["FitSplit"]:
        splits = []
        for number, part in enumerate(np.unique(self.parts[self.parts >= 0]), 1):
            held_out = self.parts == part
            train, test = self.train[~held_out], self.train[held_out]
            splits.append(replace(self, name=f"{self.name}.{number}", train=train, test=test, is_inner=True))
        return splits

    def _digests(self, recordings: np.ndarray) -> list[str]:
        return [self.corpus.digests[index] for index in recordings.tolist()]

    @cached_property
    def key(self) -> str:
        """The test side's audio counts, and its labels do not."""
        audio = [self._digests(self.train), self._digests(self.test)]
        return fingerprint(audio, self.targets.as_list(), self.parts.tolist(), self.corpus.classes, self.is_inner)


def folds_and_deployed(corpus: Corpus, config: Config) -> tuple[list[FitSplit], FitSplit]:
    """The corpus's folds, and the split that the deployed model is fitted on.

    That is all recordings, unless the corpus has one given test set, which is never trained on.
    """
    everything = FitSplit(
        name=EVERYTHING,
        train=np.arange(len(corpus.recordings)),
        test=np.zeros(0, int),
        corpus=corpus,
        inner_folds=config.inner_folds,
        seed=config.seed,
        copies=config.copy_count,
    )
    folds = [replace(everything, name=fold.name, train=fold.train, test=fold.test) for fold in corpus.folds]
    return folds, folds[0] if len(folds) == 1 else everything
