"""A corpus's folds: those it lists, checked for leaks, or else our own."""

from typing import TYPE_CHECKING

import numpy as np

from tfasc.corpora.listing import Listing
from tfasc.corpora.splits import Split, deal

if TYPE_CHECKING:
    from tfasc.corpora.corpus import Corpus


def _check_sides(corpus: "Corpus") -> None:
    for fold in corpus.folds:
        trained = set(corpus.labels[fold.train].tolist())
        if len(trained) < 2 or not len(fold.test):
            have = ", ".join(corpus.classes[label] for label in trained) or "nothing"
            corpus.problems.append(
                f"Fold {fold.name} trains on {have} and tests {len(fold.test)} recordings. "
                "A fold needs two classes to train on, and something to test."
            )
        elif unseen := sorted(set(corpus.labels[fold.test].tolist()) - trained):
            names = ", ".join(corpus.classes[label] for label in unseen)
            corpus.notes.append(f"Fold {fold.name} tests {names} without training on it, so those count as mistakes.")


def make(corpus: "Corpus", count: int, seed: int) -> None:
    for label, name in enumerate(corpus.classes):
        groups = corpus.groups[corpus.labels == label]
        if len(set(groups.tolist())) < 2:
            what = "one recording" if len(groups) == 1 else f"{len(groups)} recordings, all of one group or identical"
            corpus.problems.append(
                f"The class {name} has {what}, so it cannot be both trained and tested. Add others, or remove it."
            )
    dealt = deal(corpus.labels, corpus.groups, count, seed)
    corpus.folds = [
        Split(str(number), np.flatnonzero(dealt != fold), np.flatnonzero(dealt == fold))
        for number, fold in enumerate(np.unique(dealt), 1)
    ]
    corpus.folds_note = f"{len(corpus.folds)} stratified folds from seed {seed}, " + (
        "with each group on one side"
        if any(recording.group for recording in corpus.recordings)
        else "by file: no groups are given, so files cut from one recording or place would inflate the accuracy"
    )
    if not corpus.problems:
        _check_sides(corpus)


def adopt(corpus: "Corpus", listing: Listing) -> None:
    index = {recording.file: number for number, recording in enumerate(corpus.recordings)}
    listed = {recording.file for recording in listing.recordings}
    split_groups: set[str] = set()
    copied: set[str] = set()
    for fold in listing.folds:
        unknown = [file for file in (*fold.train, *fold.test) if file not in listed]
        corpus.problems += [f"Fold {fold.name} names {file}, which the corpus does not list." for file in unknown]
        train, test = (sorted({index[file] for file in side if file in index}) for side in (fold.train, fold.test))
        tested = {corpus.recordings[i].group for i in test}
        split_groups |= {group for i in train if (group := corpus.recordings[i].group) and group in tested}
        heard = {corpus.digests[i] for i in test}
        copied |= {corpus.recordings[i].file for i in train if corpus.digests[i] in heard}
        if not listing.published:
            train = [i for i in train if corpus.digests[i] not in heard]
        corpus.folds.append(Split(fold.name, np.array(train, int), np.array(test, int)))
    if split_groups and listing.published:
        names = ", ".join(sorted(split_groups)[:8])
        corpus.notes.append(
            f"The published folds put {len(split_groups)} group(s) on both sides ({names}). They are kept."
        )
    elif split_groups:
        corpus.problems += [
            f"The group {group} is on both sides of a fold, which would inflate the accuracy. Give it one fold."
            for group in sorted(split_groups)
        ]
    if copied:
        action = "The published folds are kept" if listing.published else "They are left out of that fold's training"
        corpus.notes.append(
            f"{len(copied)} training file(s), such as {min(copied)}, repeat a test file's audio. {action}."
        )
    count = len(corpus.folds)
    grouped = listing.published or any(recording.group for recording in corpus.recordings)
    corpus.folds_note = (
        f"the {'published' if listing.published else 'given'} {f'{count} folds' if count > 1 else 'split'}"
        f"{'' if grouped else ', by file: no groups are given'}"
    )
    _check_sides(corpus)
