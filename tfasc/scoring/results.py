"""From the systems' posteriors to what metrics.json and predictions.csv hold."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from tfasc.config.run import Config
from tfasc.corpora.corpus import Corpus
from tfasc.files import csv_text
from tfasc.scoring import metrics, unknown
from tfasc.scoring.metrics import Predictions, targets_of
from tfasc.scoring.posteriors import Posteriors, mean_by_recording

UNBALANCED_RATIO = 1.5  # Of the largest class to the smallest.
Details = dict[str, list[dict[str, Any]]]  # Each member's fit.json, by fold.
Answers = dict[str, list[Posteriors]]  # Each system's, by fold.
Trial = dict[str, Any]  # values, epochs, accuracy, log_loss


class Outcome(NamedTuple):
    """Of a search."""

    trials: list[Trial]
    best: Trial


class Results(NamedTuple):
    metrics: dict[str, Any]
    predictions: dict[str, Predictions]
    details: Details


def _describe(corpus: Corpus) -> dict[str, Any]:
    counts = targets_of(corpus).counts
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


def _predictions(corpus: Corpus, folds: list[Posteriors]) -> Predictions:
    recordings = np.concatenate([fold.test for fold in corpus.folds])
    novelties = [mean_by_recording(fold.novelty, fold.positions) for fold in folds if fold.novelty is not None]
    return Predictions(
        known=unknown.is_known(np.concatenate(novelties)) if novelties else None,
        posteriors=np.concatenate([fold.by_recording() for fold in folds]),
        targets=targets_of(corpus)[recordings],
        recordings=recordings,
        folds=np.repeat(np.arange(len(corpus.folds)), [len(fold.test) for fold in corpus.folds]),
    )


def _finer(corpus: Corpus, folds: list[Posteriors]) -> dict[str, Any]:
    """Accuracy in segments, and for a network in clips."""
    by_level = defaultdict(list)
    for fold, posteriors in zip(corpus.folds, folds):
        targets = targets_of(corpus)[fold.test[posteriors.positions]]
        by_level["segment"].append(float(targets.correct(posteriors.values).mean()))
        if posteriors.clips is not None:
            by_level["clip"].append(float(targets.agree(posteriors.clips).mean()))
    scores: dict[str, Any] = {}
    for level, by_fold in by_level.items():
        scores[f"{level}_accuracy"] = float(np.mean(by_fold))
        scores[f"{level}_folds"] = by_fold
    return scores


def _repeats(config: Config, systems: dict[str, Any]) -> dict[str, Any]:
    """For what is repeated over seeds: the mean, and the standard deviation between seeds."""
    names_by_row = defaultdict(list)
    for name, variant in config.variants.items():
        if name != variant.row:
            names_by_row[variant.row].append(name)
    repeats = {}
    for row, names in names_by_row.items():
        accuracies = [systems[name]["accuracy"] for name in names]
        spread = float(np.std(accuracies, ddof=1))
        repeats[row] = {"accuracy": float(np.mean(accuracies)), "spread": spread, "systems": names}
    return repeats


def _add_comparisons(systems: dict[str, Any], baseline: float | None, recordings: int) -> None:
    for name, system in systems.items():
        system["p_above"] = {
            other: metrics.z_test(system["accuracy"], systems[other]["accuracy"], recordings)
            for other in systems
            if other != name
        }
        if baseline:
            system["p_above_baseline"] = metrics.z_test(system["accuracy"], baseline, recordings)


def gather(
    config: Config, corpus: Corpus, posteriors: Answers, conditions: dict[str, Answers], details: Details
) -> Results:
    """The config is resolved. `posteriors` are on the recordings as they are."""
    predictions = {name: _predictions(corpus, folds) for name, folds in posteriors.items()}
    systems = {name: metrics.score(corpus, predictions[name]) | _finer(corpus, posteriors[name]) for name in posteriors}
    for name, system in systems.items():
        system["conditions"] = {
            heading: metrics.brief(corpus, _predictions(corpus, answers[name]))
            for heading, answers in conditions.items()
        }
    for name, fits in details.items():
        if "C" in fits[0]:
            systems[name]["C"] = [fit.get("C") for fit in fits]
    tested = np.unique(np.concatenate([fold.test for fold in corpus.folds]))
    _add_comparisons(systems, config.baseline, len(tested))
    summary = {
        "deploy": config.deployed,
        "recorder": config.recorder,
        "corpus": _describe(corpus),
        "sample_rate": config.sample_rate,
        "segment_seconds": config.segment_seconds,
        "baseline": config.baseline,
        "systems": systems,
        "repeats": _repeats(config, systems),
    }
    return Results(summary, predictions, details)


def predictions_csv(corpus: Corpus, predictions: dict[str, Predictions]) -> str:
    rows = []
    for name, system in sorted(predictions.items()):
        columns = (system.folds, system.recordings, system.decisions, system.confidence)
        answers = zip(*(column.tolist() for column in columns))
        in_order = sorted(answers, key=lambda answer: (answer[0], corpus.recordings[answer[1]].id))
        for fold, index, decision, confidence in in_order:
            recording = corpus.recordings[index]
            predicted = corpus.classes[decision]
            rows.append((name, corpus.folds[fold].name, recording.id, recording.label, predicted, f"{confidence:.6f}"))
    return csv_text([("system", "fold", "file", "label", "predicted", "confidence"), *rows])
