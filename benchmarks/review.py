"""`tfasc review`: the wrong labels that it finds, and the labels that its proposals save."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression

import tfasc
from benchmarks.common import Row, Setup
from tfasc import audio
from tfasc.config import loading
from tfasc.corpora.corpus import Corpus, survey
from tfasc.corpora.folds.splits import deal
from tfasc.files import csv_text
from tfasc.review import items, opening, ranking
from tfasc.scoring import unknown
from tfasc.work import progress

CONFIG = "best"
WRONG_SHARE, TOP_SHARE = 0.10, 0.15
FIRST_PER_CLASS, ROUND, RANDOM_LABELS = 2, 10, 200
FOLDS = 4
C = 100  # Embeddings have a length of about 1.
UNKNOWN_SHARE = 0.05


def _corpus(data: Path, store: Path) -> Corpus:
    return survey(loading.load(CONFIG, {"corpus": data, "feature_store": store}))


def _write_corpus(corpus: Corpus, chosen: np.ndarray, labels: np.ndarray, folder: Path) -> Path:
    """Through links, so that the files keep their names, and their features in the store serve again."""
    folder.mkdir()
    for top in {Path(recording.file).parts[0] for recording in corpus.recordings}:
        (folder / top).symlink_to(corpus.root / top)
    rows = [(corpus.recordings[index].file, corpus.classes[labels[index]], corpus.groups[index]) for index in chosen]
    (folder / "manifest.csv").write_text(csv_text([("file", "label", "group"), *rows]))
    return folder


def wrong_labels_found(data: Path, scratch: Path, store: Path, seed: int) -> tuple[int, int]:
    """Train on a corpus with some labels made wrong. Gives how many of those are top suspects, and how many in all."""
    corpus = _corpus(data, store)
    count, classes = len(corpus.labels), len(corpus.classes)
    rng = np.random.default_rng(seed)
    wrong = rng.choice(count, round(WRONG_SHARE * count), replace=False)
    labels = corpus.labels.copy()
    labels[wrong] = (labels[wrong] + rng.integers(1, classes, len(wrong))) % classes
    noisy = _write_corpus(corpus, np.arange(count), labels, scratch / f"wrong-{seed}")
    settings = {"feature_store": store, "simulate": False, "deploy": "none"}
    run = tfasc.run(CONFIG, noisy, scratch / f"wrong-{seed}-run", overrides=settings, quiet=True, workers=1).out
    with progress.display(quiet=True) as shown, opening.opened(run, None, shown) as session:
        top = {item.file for item in session.suspects[: int(TOP_SHARE * count)]}
    return sum(items.full_path(corpus.excerpts[index].path) in top for index in wrong), len(wrong)


class Embedded(NamedTuple):
    embeddings: np.ndarray  # Turned to as few dimensions as there are recordings, which keeps every distance.
    positions: np.ndarray
    labels: np.ndarray
    groups: np.ndarray


def _first_labelled(labels: np.ndarray, among: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shuffled = rng.permutation(among)
    return np.concatenate([shuffled[labels[shuffled] == label][:FIRST_PER_CLASS] for label in np.unique(labels)])


def embed(data: Path, scratch: Path, store: Path) -> Embedded:
    """By a model that was trained on two recordings of each class. They only set the scale of its features."""
    corpus = _corpus(data, store)
    one_of_each_group = np.unique(corpus.groups * len(corpus.classes) + corpus.labels, return_index=True)[1]
    first = _first_labelled(corpus.labels, one_of_each_group, np.random.default_rng(0))
    few = _write_corpus(corpus, first, corpus.labels, scratch / "few")
    settings = {"feature_store": store, "simulate": False, "folds": 2}
    model = tfasc.load(tfasc.run(CONFIG, few, scratch / "few-run", overrides=settings, quiet=True, workers=1).out)
    sounds = (np.concatenate(list(blocks)) for blocks in audio.read_each(corpus.excerpts, model.sample_rate))
    embeddings = np.array([model.embed(sound, model.sample_rate) for sound in sounds])
    directions, lengths, _ = np.linalg.svd(embeddings, full_matrices=False)
    return Embedded(directions * lengths, ranking.positions(embeddings), corpus.labels, corpus.groups)


def _learner(data: Embedded, labelled: np.ndarray) -> LogisticRegression:
    """It stands in for training the config again, which would take hours over all rounds, folds and seeds."""
    return LogisticRegression(C=C, max_iter=500).fit(data.embeddings[labelled], data.labels[labelled])


def _is_unknown(data: Embedded, labelled: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """As a model tells: farther from all that is labelled than labelled recordings are from those of other groups."""
    landmarks = data.positions[labelled]
    same_group = data.groups[labelled, None] == data.groups[labelled]
    held_out = np.where(same_group, np.inf, cdist(landmarks, landmarks)).min(axis=1)
    return cdist(data.positions[pool], landmarks).min(axis=1) > unknown.threshold(held_out, UNKNOWN_SHARE)


def _curves(data: Embedded, pool: np.ndarray, test: np.ndarray, rng: np.random.Generator) -> tuple[list[float], float]:
    """The accuracy after each round of proposals, and that of RANDOM_LABELS from the same start."""
    first = _first_labelled(data.labels, pool, rng)
    pool = np.setdiff1d(pool, first)
    at_random = np.concatenate([first, rng.permutation(pool)])[:RANDOM_LABELS]
    target = _learner(data, at_random).score(data.embeddings[test], data.labels[test])
    accuracies = []
    labelled = first
    while len(labelled) <= RANDOM_LABELS:
        learner = _learner(data, labelled)
        accuracies.append(learner.score(data.embeddings[test], data.labels[test]))
        uncertainties = ranking.uncertainty(learner.predict_proba(data.embeddings[pool]))
        worths = ranking.worth(uncertainties, _is_unknown(data, labelled, pool))
        picks = ranking.propose(worths, data.positions[pool], ROUND, is_settled=np.isin(pool, labelled))
        labelled = np.concatenate([labelled, pool[picks]])
    return accuracies, target


def labels_needed(data: Embedded, seeds: int) -> tuple[float, float]:
    """How many labels, the first included, reach the mean accuracy of random ones; and that accuracy.

    The mean curve is read linearly between rounds.
    For each seed, each of FOLDS grouped folds is tested in turn, and the others are the pool.
    """
    curves, targets = [], []
    for seed in range(seeds):
        folds = deal(data.labels, data.groups, FOLDS, seed)
        for fold in range(FOLDS):
            pool, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            curve, target = _curves(data, pool, test, np.random.default_rng([seed, fold]))
            curves.append(curve)
            targets.append(target)
    target = float(np.mean(targets))
    curve = np.mean(curves, axis=0)
    counts = FIRST_PER_CLASS * len(np.unique(data.labels)) + ROUND * np.arange(len(curve))
    reached = np.flatnonzero(curve >= target)
    if not len(reached):
        return np.inf, target
    last_round = slice(max(reached[0] - 1, 0), reached[0] + 1)
    return float(np.interp(target, curve[last_round], counts[last_round])), target


def run(setup: Setup) -> list[Row]:
    store = setup.scratch / "store"
    counts = [wrong_labels_found(setup.data, setup.scratch, store, seed) for seed in range(5 if setup.full else 2)]
    found, wrong = np.sum(counts, axis=0)
    needed, accuracy = labels_needed(embed(setup.data, setup.scratch, store), seeds=10)
    missed = f"wrong labels outside the top {TOP_SHARE:.0%} of suspects, of {wrong}"
    saving = f"labels that reach the {accuracy:.1%} of {RANDOM_LABELS} random ones"
    return [
        Row(missed, 100 * (1 - found / wrong), target=5, unit="%"),
        Row(saving, needed, target=130, unit="labels"),
    ]
