"""Scoring a trained model on another labelled corpus."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfasc import audio
from tfasc.corpora import unheard
from tfasc.corpora.corpus import Corpus
from tfasc.corpora.trained_on import TrainedOn
from tfasc.errors import UserError
from tfasc.features import hearings
from tfasc.features.hearings import Copy, Hearing, Place
from tfasc.inference.model import Model, Prediction, Segments
from tfasc.scoring import metrics
from tfasc.scoring.metrics import Predictions, targets_of
from tfasc.work import progress


def _heard(model: Model, blocks: Iterator[np.ndarray], digest: str, hearing: Hearing | None) -> Segments:
    for number, (end, samples) in enumerate(audio.segments(blocks, model.segment_samples)):
        yield end, hearings.heard(hearing, samples, model.sample_rate, Place(digest, number))


def _classify(
    model: Model, excerpts: list[audio.Excerpt], hearing: Hearing | None, shown: progress.Progress
) -> list[Prediction]:
    decoded = audio.read_each(excerpts, model.sample_rate)
    sounds = (_heard(model, blocks, excerpt.digest, hearing) for blocks, excerpt in zip(decoded, excerpts))
    answers = []
    for answer in model.predict_segments(sounds):
        if answer.error:
            raise UserError(answer.error)
        answers.append(answer)
        shown.done += 1
        shown.show("Classifying")
    return answers


def _predictions(model: Model, corpus: Corpus, hearing: Hearing | None, shown: progress.Progress) -> Predictions:
    answers = _classify(model, corpus.excerpts, hearing, shown)
    return Predictions(
        posteriors=np.array([list(answer.probabilities.values()) for answer in answers]),
        targets=targets_of(corpus),
        recordings=np.arange(len(answers)),
        folds=np.zeros(len(answers), int),
        known=None if answers[0].novelty is None else np.array([answer.known for answer in answers]),
    )


def evaluate(model: Model, data: Path, conditions: Sequence[str], quiet: bool) -> dict[str, Any]:
    """Recordings that the model was trained on, or whose class it lacks, are counted and left out of the accuracy."""
    if model.folder is None:
        raise UserError("A server cannot tell which audio its model was trained on. Evaluate the run or the export.")
    by_heading = hearings.conditions(conditions, simulated=Copy(number=0, seed=0))
    with progress.display(quiet) as shown:
        selected = unheard.select(data, model.classes, TrainedOn.load(model.folder), shown.checking)
        corpus = selected.corpus
        for note in corpus.notes:
            shown.say(f"note: {note}")
        shown.expect(len(corpus.recordings) * (1 + len(by_heading)) + len(selected.of_other_classes))
        predictions = _predictions(model, corpus, None, shown)
        scores = metrics.score(corpus, predictions)
        scores["conditions"] = {
            heading: metrics.brief(corpus, _predictions(model, corpus, hearing, shown))
            for heading, hearing in by_heading.items()
        }
        if predictions.known is not None and selected.of_other_classes:
            others = _classify(model, selected.of_other_classes, None, shown)
            scores["other_classes_unknown_share"] = float(np.mean([not answer.known for answer in others]))
    return {
        "recordings": len(corpus.recordings),
        "left_out": selected.left_out,
        "unknown_classes": selected.unknown_classes,
        "classes": model.classes,
        "majority_share": float(predictions.targets.counts.max() / len(corpus.recordings)),
        "notes": corpus.notes,
        **scores,
    }
