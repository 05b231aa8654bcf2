"""What `tfasc check` prints of a corpus."""

from collections import Counter

import numpy as np

from tfasc.corpora.corpus import Corpus
from tfasc.report.terminal import page


def corpus_contents(corpus: Corpus) -> str:
    if not corpus.recordings:
        return "No recording can be read."
    seconds = np.array([info.seconds for info in corpus.infos])
    classes = [["class", "recordings", "groups", "minutes"]]
    for label, name in enumerate(corpus.classes):
        own = corpus.labels == label
        classes.append(
            [name, str(own.sum()), str(len(np.unique(corpus.groups[own]))), f"{seconds[own].sum() / 60:.1f}"]
        )
    folds = [["fold", "train", "test"], *([f.name, str(len(f.train)), str(len(f.test))] for f in corpus.folds)]
    formats = Counter((info.sample_rate, info.channels) for info in corpus.infos).most_common()
    lines = [
        f"{len(corpus.recordings):,} recordings in {len(corpus.classes)} classes ({corpus.layout}).",
        f"Durations: {seconds.min():.2f} s to {seconds.max():.2f} s, with a median of {np.median(seconds):.2f} s.",
        "Formats: " + "; ".join(f"{count:,} at {rate:,} Hz in {n} channel(s)" for (rate, n), count in formats) + ".",
        f"Folds: {corpus.folds_note or 'none can be made'}.",
        *(f"note: {note}" for note in corpus.notes),
    ]
    return page([classes, folds], lines)
