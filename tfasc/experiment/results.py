"""From the systems' posteriors to what metrics.json and predictions.csv hold."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfasc.config.features import AudioFormat
from tfasc.config.run import Config
from tfasc.corpora.corpus import Corpus
from tfasc.experiment.fits import DETAILS, Posteriors, read_posteriors
from tfasc.files import csv_text, read_json
from tfasc.scoring import metrics
from tfasc.scoring.metrics import Predictions

UNBALANCED_RATIO = 1.5  # Of the largest class to the smallest.


class Results(NamedTuple):
    metrics: dict[str, Any]
    predictions: dict[str, Predictions]
    details: dict[str, list[dict[str, Any]]]  # Each member's fit.json, by fold.


def describe_corpus(corpus: Corpus) -> dict[str, Any]:
    counts = np.bincount(corpus.labels)
    return {
        "name": corpus.root.resolve().name,
        "layout": corpus.layout,
        "recordings": len(corpus.recordings),
        "groups": int(corpus.groups.max()) + 1,
        "classes": corpus.classes,
        "folds": [fold.name for fold in corpus.folds],
        "folds_note": corpus.folds_note,
        "majority_share": float(counts.max() / counts.sum()),
        "unbalanced": bool(counts.max() >= UNBALANCED_RATIO * counts.min()),
        "notes": corpus.notes,
    }


def score(corpus: Corpus, predictions: Predictions) -> dict[str, Any]:
    summary = metrics.summarise(predictions, corpus.classes, corpus.groups)
    for condition in ("device", "city"):
        if any(values := [getattr(recording, condition) for recording in corpus.recordings]):
            summary[f"by_{condition}"] = metrics.by_condition(predictions, values)
    return summary


def _finer(corpus: Corpus, folds: list[Posteriors]) -> dict[str, Any]:
    """Accuracy in segments, and for a network in clips."""
    levels = defaultdict(list)
    for fold, found in zip(corpus.folds, folds):
        labels = corpus.labels[fold.test][found.positions]
        levels["segment"].append(float(np.mean(found.values.argmax(axis=1) == labels)))
        if found.clips is not None:
            levels["clip"].append(float(np.mean(found.clips == labels[:, None])))
    means = {f"{level}_accuracy": float(np.mean(values)) for level, values in levels.items()}
    return means | {f"{level}_folds": values for level, values in levels.items()}


def _repeats(config: Config, systems: dict[str, Any]) -> dict[str, Any]:
    """For what is repeated over seeds: the mean, and the standard deviation between seeds."""
    rows = defaultdict(list)
    for name, variant in config.variants.items():
        if name != variant.row:
            rows[variant.row].append(name)
    accuracies = {row: [systems[name]["accuracy"] for name in names] for row, names in rows.items()}
    return {
        row: {"accuracy": float(np.mean(values)), "spread": float(np.std(values, ddof=1)), "systems": rows[row]}
        for row, values in accuracies.items()
    }


def gather(config: Config, corpus: Corpus, audio: AudioFormat, folders: dict[str, list[Path]], tuning: Any) -> Results:
    """`folders` has each system's results, in the order of the folds."""
    recordings = np.concatenate([fold.test for fold in corpus.folds])
    fold_numbers = np.repeat(np.arange(len(corpus.folds)), [len(fold.test) for fold in corpus.folds])
    details = {name: [read_json(folder / DETAILS) for folder in folders[name]] for name in config.variants}
    predictions, systems = {}, {}
    for name in config.systems:
        folds = [read_posteriors(folder) for folder in folders[name]]
        posteriors = np.concatenate([fold.by_recording() for fold in folds])
        predictions[name] = Predictions(posteriors, corpus.labels[recordings], recordings, fold_numbers)
        systems[name] = score(corpus, predictions[name]) | _finer(corpus, folds)
        if name in details and "C" in details[name][0]:
            systems[name]["C"] = [fit.get("C") for fit in details[name]]
    others = {name: system["accuracy"] for name, system in systems.items()}
    count = len(np.unique(recordings))
    for name, system in systems.items():
        system["p_above"] = {
            o: metrics.z_test(system["accuracy"], value, count) for o, value in others.items() if o != name
        }
        if config.baseline:
            system["p_above_baseline"] = metrics.z_test(system["accuracy"], config.baseline, count)
    summary = {
        "deploy": config.deployed,
        "optimistic": config.tuned_on == corpus.audio_fingerprint,
        "corpus": describe_corpus(corpus),
        "sample_rate": audio.sample_rate,
        "segment_seconds": audio.seconds,
        "baseline": config.baseline,
        "systems": systems,
        "repeats": _repeats(config, systems),
        "tuning": tuning,
    }
    return Results(summary, predictions, details)


def predictions_csv(corpus: Corpus, predictions: dict[str, Predictions]) -> str:
    classes = corpus.classes
    rows = sorted(
        (name, fold, corpus.recordings[index].file, classes[label], classes[best], f"{confidence:.6f}")
        for name, found in predictions.items()
        for fold, index, label, best, confidence in zip(
            *(c.tolist() for c in (found.folds, found.recordings, found.labels)),
            found.posteriors.argmax(axis=1).tolist(),
            found.posteriors.max(axis=1).tolist(),
        )
    )
    header = ("system", "fold", "file", "label", "predicted", "confidence")
    return csv_text([header, *((name, corpus.folds[fold].name, *rest) for name, fold, *rest in rows)])
