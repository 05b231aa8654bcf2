"""report.html: one file, which links to the audio and fetches nothing else."""

import itertools
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from tfasc import audio
from tfasc.config.features import Logmel
from tfasc.config.member import value_text
from tfasc.config.run import Config
from tfasc.corpora.corpus import Corpus
from tfasc.features import whole
from tfasc.report import growth, listening, papers, plots, rendering, similarity, tables
from tfasc.report.embeddings import Embeddings
from tfasc.report.tables import Metrics, Table, percent
from tfasc.scoring.metrics import Predictions, main_figure
from tfasc.scoring.results import Results

MISTAKES, SPECTROGRAMS = 12, 3
MAX_CELLS = 60_000  # Of confusion matrices, beyond the first.
MAX_COMPARED = 24
MAX_CURVES = 24


def _confusions(results: Results) -> dict[str, list[list[tuple[int, float]]]]:
    """(count, share of the row) for the leading system, and for as many others as keep the page quick."""
    names = list(dict.fromkeys([tables.leader(results.metrics), *results.predictions]))
    confusions = {}
    for name in names[: MAX_CELLS // len(results.metrics["corpus"]["classes"]) ** 2]:
        predictions = results.predictions[name]
        if isinstance(predictions, Predictions):
            counts = predictions.targets.confusion(predictions.posteriors).astype(int)
            shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            confusions[name] = [list(zip(*row)) for row in zip(counts.tolist(), shares.tolist())]
    return confusions


def _folded(config: Config, metrics: Metrics) -> tuple[Table, Table]:
    """The rows of the results that are shown, the leader's first, and those of the members, which fold away."""
    header, *rows = tables.results(metrics)
    leader = tables.leader(metrics)
    rows.sort(key=lambda row: row[0] != leader)
    is_shown = [row[0] == leader or row[0] in config.fusions or not config.fusions for row in rows]
    hidden = [row for row, shown in zip(rows, is_shown) if not shown]
    return [header, *itertools.compress(rows, is_shown)], [header, *hidden] if hidden else []


def _class_rows(classes: list[str], system: Metrics) -> list[dict[str, Any]]:
    """The weakest first."""
    rows = [
        {"name": name, "number": number, **system["by_class"][name]}
        for number, name in enumerate(classes)
        if name in system["by_class"]
    ]
    return sorted(rows, key=lambda row: row["f1"])


def _shared_errors(results: Results, names: list[str]) -> list[list[float]]:
    """Of the recordings that either member gets wrong, the share that both do."""
    wrong = np.array([~results.predictions[name].correct for name in names], float)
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
    return plots.picture(plots.spectrogram(logmel, end / rate), "jpg")


def _map(corpus: Corpus, embeddings: Embeddings, answers: listening.Answers) -> list[dict[str, Any]]:
    """The dots of each class, or with several labels, of each that is some recording's rarest."""
    by_stratum = defaultdict(list)
    for dot in similarity.dots(corpus, embeddings):
        by_stratum[dot.stratum].append((dot, answers.clip(dot.recording)))
    return [
        {"number": stratum, "name": corpus.strata[stratum], "colour": similarity.colour(stratum), "dots": dots}
        for stratum, dots in sorted(by_stratum.items())
    ]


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
        pictures.append(plots.picture(plots.sweep(name, ", ".join(member.sweep), tables.measure(scores), points)))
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
        pictures = [plots.picture(plots.trials(name, key, trials)) for key in keys]
        sections.append((name, chosen, pictures))
    return sections


def html(config: Config, corpus: Corpus, results: Results, embeddings: Embeddings, run: Path) -> str:
    metrics = results.metrics
    leader = tables.leader(metrics)
    system = metrics["systems"][leader]
    members = list(config.variants)[:MAX_COMPARED]
    histories = {
        name: [fit["history"] for fit in fits] for name, fits in results.details.items() if "history" in fits[0]
    }
    answers = listening.Answers(corpus, results.predictions[leader], run)
    mistakes = answers.mistakes(MISTAKES)
    pictured = mistakes[0].clips[:SPECTROGRAMS] if mistakes else []
    shown_rows, folded_rows = _folded(config, metrics)
    fitted = metrics["learning_curve"]
    return rendering.html(
        "page.html",
        title=f"{metrics['corpus']['name']}: {percent(main_figure(system))}%",
        folder=run,
        percent=percent,
        metrics=metrics,
        leader=leader,
        system=system,
        classes=corpus.classes,
        headline=tables.headline(metrics),
        shown_rows=shown_rows,
        folded_rows=folded_rows,
        paper=papers.comparison(config.paper, metrics),
        figure=main_figure(system),
        by_class=_class_rows(corpus.classes, system),
        tested_on=tables.tested_on(metrics),
        by_condition=tables.by_condition(system),
        by_attribute=tables.by_attribute(system),
        confusions=_confusions(results),
        calibration=plots.picture(plots.calibration(system["reliability"])),
        curves=[plots.picture(plots.training_loss(*item)) for item in list(histories.items())[:MAX_CURVES]],
        sweeps=_sweeps(config, metrics),
        searches=_searches(metrics),
        members=members,
        shared_errors=_shared_errors(results, members),
        mistakes=mistakes,
        spectrograms=[(clip, _spectrogram(corpus.excerpts[clip.recording], metrics)) for clip in pictured],
        repeated=answers.repeated,
        lists=answers.lists(),
        more_data=growth.sentences(metrics),
        learning_curve=fitted and plots.picture(plots.learning_curve(fitted["points"], tables.measure(system))),
        map=_map(corpus, embeddings, answers),
        map_size=(similarity.WIDTH, similarity.HEIGHT),
    )
