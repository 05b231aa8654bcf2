"""The record that a run keeps of its corpus, with the leading system's answer for each recording."""

import numpy as np

from tfasc.config.models import Network
from tfasc.corpora.record import Record
from tfasc.experiment import systems
from tfasc.experiment.jobs import read_held_out
from tfasc.experiment.planning import Plan
from tfasc.experiment.systems import Trained
from tfasc.report import tables
from tfasc.scoring.multilabel import Detections
from tfasc.scoring.results import Results
from tfasc.scoring.targets import OneLabel
from tfasc.scoring.tested import Tested


def _has_inner_answers(plan: Plan, system: str) -> bool:
    config = plan.config
    if plan.has_thresholds:
        return True
    if system in config.fusions:
        return config.fusions[system].fitted
    return not isinstance(config.variants[system].member.model, Network)


def _inner_posteriors(plan: Plan, trained: Trained, system: str) -> np.ndarray:
    """[recordings, classes]: what the first fold's inner splits gave its training side, and NaN elsewhere."""
    posteriors = np.full((len(plan.corpus.recordings), len(plan.corpus.classes)), np.nan)
    fold = plan.folds[0]
    sources = systems.held_out(plan, trained, system, fold)
    if sources and _has_inner_answers(plan, system):
        held_out = read_held_out(sources)
        rows = np.unique(held_out.positions)
        is_original = rows < len(fold.train)
        posteriors[fold.train[rows[is_original]]] = held_out.by_recording()[is_original]
    return posteriors


def _mean_over_folds(values: np.ndarray, recordings: np.ndarray) -> np.ndarray:
    """A row for each distinct recording, ascending."""
    _, places, counts = np.unique(recordings, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), values.shape[1]))
    np.add.at(sums, places, values)
    return sums / counts[:, None]


def tested(plan: Plan, trained: Trained, record: Record, results: Results) -> Tested:
    system = tables.leader(results.metrics)
    predictions = results.predictions[system]
    rows = np.unique(predictions.recordings)
    posteriors = _inner_posteriors(plan, trained, system)
    posteriors[rows] = _mean_over_folds(predictions.posteriors, predictions.recordings)
    answered = np.zeros(posteriors.shape, bool)
    if isinstance(predictions, Detections):
        answered[rows] = _mean_over_folds(predictions.present, predictions.recordings) >= 0.5
    else:
        answered[rows, OneLabel.decide(posteriors[rows])] = True
    return Tested(record, system, posteriors.astype(np.float32), answered)
