"""Scoring a trained model on another labelled corpus."""

from pathlib import Path
from typing import Any

import numpy as np

from tfasc.corpora import unheard
from tfasc.corpora.trained_on import TrainedOn
from tfasc.errors import UserError, refuse
from tfasc.experiment import results
from tfasc.inference.model import Model
from tfasc.scoring.metrics import Predictions
from tfasc.work import progress


def evaluate(model: Model, data: Path, quiet: bool) -> dict[str, Any]:
    """Recordings that the model was trained on, or whose class it lacks, are counted and left out."""
    if model.folder is None:
        raise UserError("A server cannot tell which audio its model was trained on. Evaluate the run or the export.")
    with progress.display(quiet) as shown:
        corpus, left_out, lacking = unheard.select(data, model.classes, TrainedOn.load(model.folder), shown.checking)
        recordings = known = corpus.recordings
        rows = []
        shown.expect(len(known))
        for prediction in model.predict_each([corpus.root / recording.file for recording in recordings]):
            refuse([prediction.error] if prediction.error else [])
            rows.append(list(prediction.probabilities.values()))
            shown.show("Classifying", len(rows))
    predictions = Predictions(np.array(rows), corpus.labels, np.arange(len(rows)), np.zeros(len(rows), int))
    return {
        "recordings": len(known),
        "left_out": left_out,
        "unknown_classes": lacking,
        "classes": model.classes,
        "majority_share": float(np.bincount(corpus.labels).max() / len(known)),
        **results.score(corpus, predictions),
    }
