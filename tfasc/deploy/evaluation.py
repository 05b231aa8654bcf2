"""Scoring a trained model on another labelled corpus."""

from pathlib import Path
from typing import Any

import numpy as np

from tfasc.corpora import layouts
from tfasc.corpora.corpus import Corpus, inspected
from tfasc.deploy.blueprint import TRAINED_ON
from tfasc.deploy.model import Model
from tfasc.errors import UserError, refuse
from tfasc.experiment import progress, results
from tfasc.experiment.metrics import Predictions


def evaluate(model: Model, data: Path, quiet: bool) -> dict[str, Any]:
    """Recordings that the model was trained on, or whose class it lacks, are counted and left out."""
    if model.folder is None:
        raise UserError("A server cannot tell which audio its model was trained on. Evaluate the run or the export.")
    trained_on = set((model.folder / TRAINED_ON).read_text().split())
    spelling = {name.casefold(): name for name in model.classes} | {name: name for name in model.classes}
    with progress.display(quiet) as shown:
        whole = inspected(layouts.read(data), None, shown.checking)
        refuse(whole.problems)
        fresh = [index for index, digest in enumerate(whole.digests) if digest not in trained_on]
        known = [index for index in fresh if whole.recordings[index].label.casefold() in spelling]
        lacking = sorted({whole.recordings[index].label for index in set(fresh) - set(known)})
        if not fresh:
            raise UserError(f"The model was trained on all {len(whole.digests)} recordings of {data}. Use other audio.")
        if not known:
            raise UserError(
                f"No class of {data} ({', '.join(lacking)}) is one of the model's ({', '.join(model.classes)})."
            )
        recordings = [whole.recordings[i]._replace(label=spelling[whole.recordings[i].label.casefold()]) for i in known]
        corpus = Corpus(whole.root, whole.layout, recordings, [whole.infos[index] for index in known])
        corpus.classes = model.classes
        rows = []
        shown.expect(len(known))
        for prediction in model.predict_each([corpus.root / recording.file for recording in recordings]):
            refuse([prediction.error] if prediction.error else [])
            rows.append(list(prediction.probabilities.values()))
            shown.show("Classifying", len(rows))
    predictions = Predictions(np.array(rows), corpus.labels, np.arange(len(rows)), np.zeros(len(rows), int))
    return {
        "recordings": len(known),
        "left_out": {"trained_on": len(whole.digests) - len(fresh), "unknown_class": len(fresh) - len(known)},
        "unknown_classes": lacking,
        "classes": model.classes,
        "majority_share": float(np.bincount(corpus.labels).max() / len(known)),
        **results.score(corpus, predictions),
    }
