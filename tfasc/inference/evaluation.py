"""Scoring a trained model on another labelled corpus."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfasc import audio
from tfasc.config import loading
from tfasc.corpora import pieces, unheard
from tfasc.corpora.corpus import Corpus
from tfasc.corpora.listing import Listing
from tfasc.corpora.readers import labelling, reading
from tfasc.corpora.trained_on import TrainedOn
from tfasc.corpora.unheard import Unheard
from tfasc.errors import UserError
from tfasc.features import hearings
from tfasc.features.hearings import Copy, Hearing, SegmentId
from tfasc.findings import as_dicts
from tfasc.inference.model import Model, Prediction, Segments
from tfasc.inference.timelines import Span
from tfasc.recordings import TaskKind
from tfasc.scoring import by_file, events, metrics
from tfasc.scoring.metrics import Predictions, targets_of
from tfasc.scoring.multilabel import Detections
from tfasc.scoring.targets import OneLabel, SeveralLabels
from tfasc.work import progress


class Evaluation(NamedTuple):
    scores: dict[str, Any]
    rows: list[by_file.Cells]  # For each recording under each condition, and for each that was left out.


def _heard(model: Model, blocks: Iterator[np.ndarray], digest: str, hearing: Hearing | None) -> Segments:
    for number, (end, samples) in enumerate(audio.segments(blocks, model.segment_samples, model.hop_samples)):
        yield end, hearings.heard(hearing, samples, model.sample_rate, SegmentId(digest, number))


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


def _predictions(
    model: Model, corpus: Corpus, hearing: Hearing | None, shown: progress.Progress
) -> Predictions | Detections:
    answers = _classify(model, corpus.excerpts, hearing, shown)
    posteriors = np.array([list(answer.probabilities.values()) for answer in answers])
    recordings, folds = np.arange(len(answers)), np.zeros(len(answers), int)
    if corpus.has_several_labels:
        present = np.array([[name in answer.labels for name in model.classes] for answer in answers])
        return Detections(posteriors, present, SeveralLabels(corpus.label_matrix), recordings, folds)
    known = None if answers[0].novelty is None else np.array([answer.known for answer in answers])
    return Predictions(posteriors, OneLabel(corpus.labels, len(model.classes)), recordings, folds, known)


def _clipped(spans: list[Span], stretches: list[pieces.Stretch]) -> list[Span]:
    parts = (s._replace(start=max(s.start, to.start), end=min(s.end, to.end)) for to in stretches for s in spans)
    return [part for part in parts if part.end > part.start]


def _timelines(model: Model, selected: Unheard, hearing: Hearing | None, shown: progress.Progress) -> list[list[Span]]:
    """For each file. Where what lies between the ranges is unlabelled, what is answered there does not count."""
    corpus = selected.corpus
    timelines = []
    decoded = audio.read_each(corpus.excerpts, model.sample_rate)
    for whole, excerpt, blocks in zip(pieces.whole(corpus), corpus.excerpts, decoded):
        segments = _heard(model, blocks, excerpt.digest, hearing)
        steps = model.steps_of(segments, partial(float, whole.end), model.hop_samples)
        spans = [span for span in model.spans(steps) if span.known]
        if selected.between == labelling.UNLABELLED:
            spans = _clipped(spans, pieces.labelled(corpus, [whole], selected.background))
        timelines.append(spans)
        shown.done += 1
        shown.show("Classifying")
    return timelines


def _event_scores(
    model: Model, selected: Unheard, conditions: dict[str, Hearing], shown: progress.Progress
) -> Evaluation:
    recordings = selected.corpus.recordings
    stretches = pieces.whole(selected.corpus)
    if selected.between == labelling.UNLABELLED:
        stretches = pieces.labelled(selected.corpus, stretches, selected.background)
    hours = sum(stretch.end - stretch.start for stretch in stretches) / 3600
    if not hours:
        raise UserError(f"No range in {selected.corpus.root} is of the model's classes. Set between=background.")
    summaries = []
    rows = []
    for heading, hearing in [(by_file.AS_RECORDED, None), *conditions.items()]:
        files = list(zip(recordings, _timelines(model, selected, hearing, shown)))
        sides = [(recording.events or (), spans) for recording, spans in files]
        summaries.append(events.recall_and_alarms(sides, model.classes, hours) | events.summarise(sides))
        rows += [by_file.timed(recording, spans, heading) for recording, spans in files]
    as_recorded, *altered = summaries
    return Evaluation({**as_recorded, "conditions": dict(zip(conditions, altered))}, rows)


def _label_scores(
    model: Model, selected: Unheard, conditions: dict[str, Hearing], shown: progress.Progress
) -> Evaluation:
    corpus = selected.corpus
    predictions = _predictions(model, corpus, None, shown)
    rows = by_file.classified(corpus, predictions, by_file.AS_RECORDED)
    scores = metrics.score(corpus, predictions)
    scores["majority_share"] = float(targets_of(corpus).counts.max() / len(corpus.recordings))
    scores["conditions"] = {}
    for heading, hearing in conditions.items():
        predictions = _predictions(model, corpus, hearing, shown)
        scores["conditions"][heading] = metrics.brief(corpus, predictions)
        rows += by_file.classified(corpus, predictions, heading)
    if "unknown_share" in scores and selected.of_other_classes:
        others = _classify(model, selected.of_other_classes, None, shown)
        scores["other_classes_unknown_share"] = float(np.mean([not answer.known for answer in others]))
    return Evaluation(scores, rows)


def _listing(model: Model, data: Path, settings: Mapping[str, Any]) -> Listing:
    """With the model's task and channel, unless the settings name others. Mono audio is heard as in predicting."""
    config = loading.load("default", settings)
    task = TaskKind(config.task or model.task)
    gives_one_label = model.task == TaskKind.SINGLE_LABEL
    if task != TaskKind.EVENTS and gives_one_label != (task == TaskKind.SINGLE_LABEL):
        raise UserError(f"task is {task}, which the model cannot answer: its task is {model.task}. Leave task out.")
    return reading.read(
        data,
        task=task,
        columns=config.columns,
        channel=config.channel or model.channel,
        between=config.between,
        mono_suffices=not config.channel,
    )


def evaluate(
    model: Model, data: Path, conditions: Sequence[str], settings: Mapping[str, Any], quiet: bool
) -> Evaluation:
    """Recordings that the model was trained on, or whose class it lacks, are counted and left out of the figures.

    `settings` are those of a config that say how `data` is read.
    """
    if model.folder is None:
        raise UserError("A server cannot tell which audio its model was trained on. Evaluate the run or an export.")
    listing = _listing(model, data, settings)
    by_heading = hearings.conditions(conditions, simulated=Copy(number=0, seed=0))
    with progress.display(quiet) as shown:
        shown.say(f"Task: {listing.task}.")
        trained_on = TrainedOn.load(model.folder)
        selected = unheard.select(listing, model.classes, trained_on, shown.checking)
        corpus = selected.corpus
        for finding in corpus.findings:
            shown.say(str(finding))
        shown.expect(len(corpus.recordings) * (1 + len(by_heading)) + len(selected.of_other_classes))
        score = _event_scores if corpus.has_events else _label_scores
        scores, rows = score(model, selected, by_heading, shown)
    for reason, recordings in selected.left_out.items():
        rows += [by_file.left_out(recording, reason) for recording in recordings]
    summary = {
        "task": corpus.task.value,
        "recordings": len(corpus.recordings),
        "left_out": {reason: len(recordings) for reason, recordings in selected.left_out.items()},
        "unknown_classes": selected.unknown_classes,
        "classes": model.classes,
        "findings": as_dicts(corpus.findings),
        **scores,
    }
    return Evaluation(summary, rows)
