"""report.html: one file, with no scripts and nothing to fetch."""

import base64
import itertools
from collections import defaultdict
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from tfasc import audio
from tfasc.config.features import Logmel
from tfasc.config.member import value_text
from tfasc.config.run import Config
from tfasc.corpora.corpus import Corpus
from tfasc.features import whole
from tfasc.report import papers, plots, tables
from tfasc.report.tables import Metrics, Table, percent
from tfasc.scoring.metrics import Predictions, main_figure
from tfasc.scoring.multilabel import Detections
from tfasc.scoring.results import Results

MISTAKES, SPECTROGRAMS = 12, 3
MAX_CELLS = 60_000  # Of confusion matrices, beyond the first.
MAX_COMPARED = 24
MAX_CURVES = 24


def _uri(figure: Figure, form: str = "svg") -> str:
    kind = {"svg": "svg+xml", "jpg": "jpeg"}[form]
    return f"data:image/{kind};base64,{base64.b64encode(plots.render(figure, form)).decode()}"


def _confusions(metrics: Metrics) -> dict[str, list[list[tuple[float, float]]]]:
    """(count, share of the row) for the leading system, and for as many others as keep the page quick."""
    if metrics["corpus"]["multi_label"]:
        return {}
    names = list(dict.fromkeys([tables.leader(metrics), *metrics["systems"]]))
    shown = names[: MAX_CELLS // len(metrics["corpus"]["classes"]) ** 2]

    def with_shares(row: list[float]) -> list[tuple[float, float]]:
        total = sum(row) or 1
        return [(count, count / total) for count in row]

    return {name: [with_shares(row) for row in metrics["systems"][name]["confusion"]] for name in shown}


def _wrong(predictions: Predictions | Detections) -> np.ndarray:
    if isinstance(predictions, Detections):
        return (predictions.present != predictions.targets.matrix).any(axis=1)
    return ~predictions.correct


def _shared_errors(results: Results, names: list[str]) -> list[list[float]]:
    """Of the recordings that either member gets wrong, the share that both do."""
    wrong = np.array([_wrong(results.predictions[name]) for name in names], float)
    both = wrong @ wrong.T
    either = wrong.sum(axis=1)[:, None] + wrong.sum(axis=1) - both
    return (both / np.maximum(either, 1)).tolist()


def _spectrogram(excerpt: audio.Excerpt, metrics: Metrics) -> str:
    """Of the first segment."""
    rate = metrics["sample_rate"]
    sounds = audio.read_each([excerpt], rate)
    end, segment = next(audio.segments(next(sounds), round(metrics["segment_seconds"] * rate)))
    settings = Logmel(kind="logmel", frame_seconds=0.04, hop_seconds=0.02, range_db=60)
    logmel = whole.features([segment[:end]], rate, settings, xla=False)
    return _uri(plots.spectrogram(logmel, end / rate), "jpg")


def _mistakes(corpus: Corpus, predictions: Predictions | Detections, metrics: Metrics) -> list[dict[str, Any]]:
    """With several labels, a mistake's confidence is that of its worst class, in the wrong direction."""
    truth = predictions.targets.matrix
    if isinstance(predictions, Detections):
        answered = predictions.present
        confidence = np.abs(predictions.posteriors - truth).max(axis=1)
    else:
        answered = np.eye(len(corpus.classes), dtype=bool)[predictions.decisions]
        confidence = predictions.confidence

    def names(row: np.ndarray) -> str:
        return ", ".join(itertools.compress(corpus.classes, row)) or "nothing"

    wrong = np.flatnonzero(_wrong(predictions))
    mistakes: dict[int, dict[str, Any]] = {}  # By recording, since several folds may test one.
    for row in wrong[np.argsort(-confidence[wrong], kind="stable")]:
        index = int(predictions.recordings[row])
        if index not in mistakes and len(mistakes) < MISTAKES:
            mistakes[index] = {
                "file": corpus.recordings[index].id,
                "label": names(truth[row]),
                "predicted": names(answered[row]),
                "confidence": confidence[row],
            }
    for index in list(mistakes)[:SPECTROGRAMS]:
        mistakes[index]["picture"] = _spectrogram(corpus.excerpts[index], metrics)
    return list(mistakes.values())


def _sweeps(config: Config, metrics: Metrics) -> list[str]:
    pictures = []
    for name, member in config.members.items():
        if not member.sweep:
            continue
        by_value = defaultdict(list)  # One entry for each seed.
        for system, variant in config.variants.items():
            if variant.source == name:
                scores = metrics["systems"][system]
                value = ", ".join(map(value_text, variant.point.values()))
                by_value[value].append([main_figure(scores), *scores["interval"]])
        points = [plots.SweepPoint(value, *np.mean(seeds, axis=0)) for value, seeds in by_value.items()]
        pictures.append(_uri(plots.sweep(name, ", ".join(member.sweep), tables.measure(scores), points)))
    return pictures


def _searches(metrics: Metrics) -> list[tuple[str, Table, list[str]]]:
    """For each tuned member: its name, what each fold chose, and a picture for each setting."""
    sections = []
    for name, by_fold in metrics["tuning"].items():
        trials = [trial for search in by_fold.values() for trial in search["trials"]]
        keys = list(trials[0]["values"])
        chosen = [["fold", *keys, "inner accuracy"]]
        for fold, search in by_fold.items():
            best = search["best"]
            chosen.append([fold, *(value_text(best["values"][key]) for key in keys), percent(best["accuracy"])])
        pictures = [_uri(plots.trials(name, key, trials)) for key in keys]
        sections.append((name, chosen, pictures))
    return sections


def html(config: Config, corpus: Corpus, results: Results) -> str:
    metrics = results.metrics
    leader = tables.leader(metrics)
    system = metrics["systems"][leader]
    members = list(config.variants)[:MAX_COMPARED]
    histories = {
        name: [fit["history"] for fit in fits] for name, fits in results.details.items() if "history" in fits[0]
    }
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["percent"] = percent
    return environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).render(
        metrics=metrics,
        leader=leader,
        system=system,
        classes=corpus.classes,
        headline=tables.headline(metrics),
        results=tables.results(metrics),
        paper=papers.comparison(config.paper, metrics),
        figure=main_figure(system),
        by_class=tables.by_class(system),
        tested_on=tables.tested_on(metrics),
        by_condition=tables.by_condition(system),
        by_attribute=tables.by_attribute(system),
        confusions=_confusions(metrics),
        calibration=_uri(plots.calibration(system["reliability"])),
        curves=[_uri(plots.learning_curve(*item)) for item in list(histories.items())[:MAX_CURVES]],
        sweeps=_sweeps(config, metrics),
        searches=_searches(metrics),
        members=members,
        shared_errors=_shared_errors(results, members),
        mistakes=_mistakes(corpus, results.predictions[leader], metrics),
    )
