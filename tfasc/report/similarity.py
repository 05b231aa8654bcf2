"""The map of the recordings: those whose features are alike lie together. Labels only colour it."""

from typing import NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from tfasc.corpora.corpus import Corpus
from tfasc.report.embeddings import Embeddings, sample
from tfasc.scoring.learning import standardised

MIN_DOTS, MAX_DOTS = 10, 800
COMPONENTS = 30
PERPLEXITY, ITERATIONS = 30, 400
WIDTH, HEIGHT, MARGIN = 1000, 560, 12
GOLDEN_ANGLE = 137.5
LIGHTNESS = (45, 62, 30)


class Dot(NamedTuple):
    recording: int
    x: float
    y: float
    stratum: int


def colour(stratum: int) -> str:
    return f"hsl({(210 + GOLDEN_ANGLE * stratum) % 360:.0f} 70% {LIGHTNESS[stratum % len(LIGHTNESS)]}%)"


def dots(corpus: Corpus, embeddings: Embeddings) -> list[Dot]:
    """By t-SNE. There are none if too few recordings differ."""
    rows = sample(len(embeddings.recordings), MAX_DOTS)
    values = standardised(embeddings.values[rows], embeddings.values[rows])
    if len(np.unique(values, axis=0)) < MIN_DOTS:
        return []
    reduced = PCA(min(COMPONENTS, *values.shape), svd_solver="randomized", random_state=0).fit_transform(values)
    tsne = TSNE(
        perplexity=min(PERPLEXITY, len(rows) // 4),
        max_iter=ITERATIONS,
        init="pca" if reduced.shape[1] > 1 else "random",
        angle=0.8,
        random_state=0,
    )
    with threadpool_limits(1):  # Its OpenMP may be loaded after a worker is confined, and spins on a busy machine.
        places = tsne.fit_transform(reduced)
    shares = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9)
    pixels = MARGIN + shares * (np.array([WIDTH, HEIGHT]) - 2 * MARGIN)
    return [
        Dot(recording, round(x, 1), round(y, 1), int(corpus.labels[recording]))
        for recording, (x, y) in zip(embeddings.recordings[rows].tolist(), pixels.tolist())
    ]
