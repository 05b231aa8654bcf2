"""Scoring a trained model on another labelled corpus."""

from pathlib import Path
from typing import Any

import numpy as np

from tfasc import audio
from tfasc.corpora import unheard
from tfasc.corpora.corpus import Corpus
from tfasc.corpora.trained_on import TrainedOn
from tfasc.errors import UserError
from tfasc.inference.model import Model
from tfasc.scoring import metrics
from tfasc.scoring.metrics import Predictions, targets_of
from tfasc.work import progress


def _classify(model: Model, corpus: Corpus, shown: progress.Progress) -> Predictions:
    rows = []
    for prediction in model.predict_blocks(audio.read_each(corpus.excerpts, model.sample_rate)):
        if prediction.error:
            raise UserError(prediction.error)
        rows.append(list(prediction.probabilities.values()))
        shown.done += 1
        shown.show("Classifying")
    return Predictions(np.array(rows), targets_of(corpus), np.arange(len(rows)), folds=np.zeros(len(rows), int))


def evaluate(model: Model, data: Path, quiet: bool) -> dict[str, Any]:
    """Recordings that the model was trained on, or whose class it lacks, are counted and left out."""
    if model.folder is None:
        raise UserError("A server cannot tell which audio its model was trained on. Evaluate the run or the export.")
    with progress.display(quiet) as shown:
        selected = unheard.select(data, model.classes, TrainedOn.load(model.folder), shown.checking)
        corpus = selected.corpus
        for note in corpus.notes:
            shown.say(f"note: {note}")
        shown.expect(len(corpus.recordings))
        predictions = _classify(model, corpus, shown)
    return {
        "recordings": len(corpus.recordings),
        "left_out": selected.left_out,
        "unknown_classes": selected.unknown_classes,
        "classes": model.classes,
        "majority_share": float(predictions.targets.counts.max() / len(corpus.recordings)),
        "notes": corpus.notes,
        **metrics.score(corpus, predictions),
    }
