"""report.html: one file, with no scripts and nothing to fetch."""

import base64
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
from tfasc.experiment.results import Results
from tfasc.features import extraction
from tfasc.report import papers, plots, tables
from tfasc.report.tables import Metrics, Table, percent
from tfasc.scoring.metrics import Predictions

MISTAKES, SPECTROGRAMS = 12, 3
MAX_CELLS = 60_000  # Of confusion matrices, beyond the first.
MAX_COMPARED = 24
MAX_CURVES = 24


def _uri(figure: Figure, form: str = "svg") -> str:
    kind = {"svg": "svg+xml", "jpg": "jpeg"}[form]
    return f"data:image/{kind};base64,{base64.b64encode(plots.render(figure, form)).decode()}"


def _confusions(metrics: Metrics) -> dict[str, list[list[tuple[float, float]]]]:
    """(count, share of the row) for the leading system, and for as many others as keep the page quick."""
    names = list(dict.fromkeys([tables.leader(metrics), *metrics["systems"]]))
    return {
        name: [[(count, count / (sum(row) or 1)) for count in row] for row in metrics["systems"][name]["confusion"]]
        for name in names[: MAX_CELLS // len(metrics["corpus"]["classes"]) ** 2]
    }


def _shared_errors(results: Results, names: list[str]) -> list[list[float]]:
    """Of the recordings that either member gets wrong, the share that both do."""
    wrong = np.array([~results.predictions[name].correct for name in names], float)
    both = wrong @ wrong.T
    return (both / np.maximum(wrong.sum(axis=1)[:, None] + wrong.sum(axis=1) - both, 1)).tolist()


def _mistakes(corpus: Corpus, found: Predictions, metrics: Metrics) -> list[dict[str, Any]]:
    confidence, rate = found.posteriors.max(axis=1), metrics["sample_rate"]
    wrong = np.flatnonzero(~found.correct)
    mistakes: dict[str, dict[str, Any]] = {}
    for row in wrong[np.argsort(-confidence[wrong], kind="stable")]:
        recording = corpus.recordings[found.recordings[row]]
        predicted = corpus.classes[found.posteriors[row].argmax()]
        mistakes.setdefault(
            recording.file, {**recording._asdict(), "predicted": predicted, "confidence": confidence[row]}
        )
        if len(mistakes) == MISTAKES:
            break
    settings = Logmel(kind="logmel", frame_seconds=0.04, hop_seconds=0.02, range_db=60)
    for mistake in list(mistakes.values())[:SPECTROGRAMS]:
        blocks = audio.file_blocks(corpus.root / mistake["file"], rate)
        end, segment = next(audio.segments(blocks, round(metrics["segment_seconds"] * rate)))
        logmel = extraction.whole(segment[:end], rate, settings, xla=False)
        mistake["picture"] = _uri(plots.spectrogram(logmel, end / rate), "jpg")
    return list(mistakes.values())


def _sweeps(config: Config, metrics: Metrics) -> list[str]:
    pictures = []
    for name, member in config.members.items():
        seeds = defaultdict(list)
        for system, variant in config.variants.items():
            if variant.source == name and member.sweep:
                scores = metrics["systems"][system]
                seeds[", ".join(map(value_text, variant.point.values()))].append(
                    [scores["accuracy"], *scores["interval"]]
                )
        if seeds:
            points = [(value, *np.mean(scores, axis=0)) for value, scores in seeds.items()]
            pictures.append(_uri(plots.sweep(name, ", ".join(member.sweep or ()), points)))
    return pictures


def _searches(metrics: Metrics) -> list[tuple[str, Table, list[str]]]:
    found = []
    for name, searches in metrics["tuning"].items():
        trials = [trial for search in searches.values() for trial in search["trials"]]
        keys = list(trials[0]["values"])
        chosen = [
            [fold, *(value_text(search["best"]["values"][key]) for key in keys), percent(search["best"]["accuracy"])]
            for fold, search in searches.items()
        ]
        found.append(
            (name, [["fold", *keys, "inner accuracy"], *chosen], [_uri(plots.trials(name, k, trials)) for k in keys])
        )
    return found


def html(config: Config, corpus: Corpus, results: Results) -> str:
    metrics, leader = results.metrics, tables.leader(results.metrics)
    system, members = metrics["systems"][leader], list(config.variants)[:MAX_COMPARED]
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
        conditions=tables.conditions(system),
        confusions=_confusions(metrics),
        calibration=_uri(plots.calibration(system["reliability"])),
        curves=[_uri(plots.learning_curve(*item)) for item in list(histories.items())[:MAX_CURVES]],
        sweeps=_sweeps(config, metrics),
        searches=_searches(metrics),
        members=members,
        shared_errors=_shared_errors(results, members),
        mistakes=_mistakes(corpus, results.predictions[leader], metrics),
    )
