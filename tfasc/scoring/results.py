"""From the systems' posteriors to what metrics.json and predictions.csv hold."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from tfasc.config.run import Config
from tfasc.corpora.corpus import Corpus
from tfasc.files import csv_text
from tfasc.findings import as_dicts
from tfasc.recordings import Recording
from tfasc.scoring import metrics, sizes, statistics, unknown
from tfasc.scoring.decisions import JOINER
from tfasc.scoring.metrics import Predictions, main_figure, targets_of
from tfasc.scoring.multilabel import Detections
from tfasc.scoring.posteriors import Posteriors, mean_by_recording
from tfasc.scoring.targets import OneLabel, SeveralLabels

UNBALANCED_RATIO = 1.5  # Of the largest class to the smallest.
Details = dict[str, list[dict[str, Any]]]  # Each member's fit.json, by fold.
FoldPosteriors = dict[str, list[Posteriors]]  # Each system's, by fold.
TrialScores = dict[str, Any]  # values, epochs, accuracy, log_loss


class Outcome(NamedTuple):
    """Of a search."""

    trials: list[TrialScores]
    best: TrialScores


class Results(NamedTuple):
    metrics: dict[str, Any]
    predictions: dict[str, Predictions | Detections]
    details: Details


def describe(corpus: Corpus) -> dict[str, Any]:
    counts = targets_of(corpus).counts
    return {
        "name": corpus.root.resolve().name,
        "layout": corpus.layout,
        "recordings": len(corpus.recordings),
        "groups": int(corpus.groups.max()) + 1,
        "classes": corpus.classes,
        "folds": [fold.name for fold in corpus.folds],
        "folds_note": corpus.folds_note,
        "multi_label": corpus.has_several_labels,
        "majority_share": float(counts.max() / counts.sum()),
        "unbalanced": bool(counts.max() >= UNBALANCED_RATIO * counts.min()) and not corpus.has_several_labels,
    }


def _predictions(corpus: Corpus, folds: list[Posteriors]) -> Predictions | Detections:
    recordings = np.concatenate([fold.test for fold in corpus.folds])
    fold_numbers = np.repeat(np.arange(len(corpus.folds)), [len(fold.test) for fold in corpus.folds])
    posteriors = np.concatenate([fold.by_recording() for fold in folds])
    targets = targets_of(corpus)[recordings]
    if isinstance(targets, SeveralLabels):
        thresholds = np.array([fold.thresholds for fold in folds])[fold_numbers]
        return Detections(posteriors, posteriors >= thresholds, targets, recordings, fold_numbers)
    assert isinstance(targets, OneLabel)
    novelties = [mean_by_recording(fold.novelty, fold.positions) for fold in folds if fold.novelty is not None]
    known = unknown.is_known(np.concatenate(novelties)) if novelties else None
    return Predictions(posteriors, targets, recordings, fold_numbers, known)


def _finer(corpus: Corpus, folds: list[Posteriors]) -> dict[str, Any]:
    """Accuracy in segments, and for a network in clips."""
    all_targets = targets_of(corpus)
    if not isinstance(all_targets, OneLabel):
        return {}
    by_level = defaultdict(list)
    for fold, posteriors in zip(corpus.folds, folds):
        targets = all_targets[fold.test[posteriors.positions]]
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
        accuracies = [main_figure(systems[name]) for name in names]
        spread = float(np.std(accuracies, ddof=1))
        repeats[row] = {"accuracy": float(np.mean(accuracies)), "spread": spread, "systems": names}
    return repeats


def _add_comparisons(systems: dict[str, Any], baseline: float | None, recordings: int) -> None:
    for name, system in systems.items():
        system["p_above"] = {
            other: statistics.z_test(system["accuracy"], systems[other]["accuracy"], recordings)
            for other in systems
            if other != name
        }
        if baseline:
            system["p_above_baseline"] = statistics.z_test(system["accuracy"], baseline, recordings)


def _size(config: Config, corpus: Corpus, system: str, details: Details) -> sizes.Size:
    """In the fold where it is largest."""
    assert config.segment_seconds
    by_fold = [
        sizes.of_system(sizes.of_member(fit, len(corpus.classes), config.segment_seconds) for fit in fits)
        for fits in zip(*(details[part] for part in config.parts(system)))
    ]
    return max(by_fold, key=lambda size: size.parameters)


def gather(
    config: Config, corpus: Corpus, posteriors: FoldPosteriors, conditions: dict[str, FoldPosteriors], details: Details
) -> Results:
    """The config is resolved. `posteriors` are on the recordings as they are."""
    predictions = {name: _predictions(corpus, folds) for name, folds in posteriors.items()}
    systems = {name: metrics.score(corpus, predictions[name]) | _finer(corpus, posteriors[name]) for name in posteriors}
    for name, system in systems.items():
        system["size"] = _size(config, corpus, name, details)._asdict()
        system["conditions"] = {
            heading: metrics.brief(corpus, _predictions(corpus, answers[name]))
            for heading, answers in conditions.items()
        }
    for name, fits in details.items():
        for key in ("C", "trained_in"):
            if key in fits[0]:
                systems[name][key] = [fit.get(key) for fit in fits]
    tested = np.unique(np.concatenate([fold.test for fold in corpus.folds]))
    if not corpus.has_several_labels:
        _add_comparisons(systems, config.baseline, len(tested))
    summary = {
        "task": corpus.task.value,
        "findings": as_dicts(corpus.lasting_findings),
        "deploy": config.deployed,
        "recorder": config.recorder,
        "corpus": describe(corpus),
        "sample_rate": config.sample_rate,
        "segment_seconds": config.segment_seconds,
        "baseline": config.baseline,
        "systems": systems,
        "repeats": _repeats(config, systems),
    }
    return Results(summary, predictions, details)


def label_cell(recording: Recording) -> str:
    return JOINER.join(recording.all_labels)


def answer_cells(corpus: Corpus, predictions: Predictions | Detections) -> list[tuple[str, str]]:
    """What was predicted, and with what confidence. Several labels, and their probabilities, are joined."""
    if isinstance(predictions, Predictions):
        pairs = zip(predictions.decisions.tolist(), predictions.confidence.tolist())
        return [(corpus.classes[decision], f"{confidence:.6f}") for decision, confidence in pairs]
    answers = []
    for present, posteriors in zip(predictions.present, predictions.posteriors):
        labels = np.flatnonzero(present)
        names = [corpus.classes[label] for label in labels]
        answers.append((JOINER.join(names), JOINER.join(f"{value:.6f}" for value in posteriors[labels])))
    return answers


def predictions_csv(corpus: Corpus, predictions: dict[str, Predictions | Detections]) -> str:
    rows = []
    for name, system in sorted(predictions.items()):
        tested = zip(system.folds.tolist(), system.recordings.tolist(), answer_cells(corpus, system))
        for fold, index, answer in sorted(tested, key=lambda row: (row[0], corpus.recordings[row[1]].file)):
            recording = corpus.recordings[index]
            rows.append((name, corpus.folds[fold].name, recording.id, label_cell(recording), *answer))
    return csv_text([("system", "fold", "file", "label", "predicted", "confidence"), *rows])
