"""Whether more data would help: the learning curve of a run, and what the report says of it."""

from typing import Any

import numpy as np

from tfasc.corpora.corpus import Corpus
from tfasc.report import tables
from tfasc.report.embeddings import Embeddings
from tfasc.report.tables import Metrics, percent, points
from tfasc.scoring import learning
from tfasc.scoring.metrics import main_figure, targets_of

FAR_BELOW = 0.15
MIN_GROUP_SHARE = 0.5  # A curve that is still rising on fewer of the groups says nothing of all of them.
VERDICTS = {
    "rising": "More data is likely to help.",
    "level": "More data of the same kind is unlikely to help much.",
    "perfect": "This corpus is too easy to show whether more data would help. Add harder recordings.",
    "unclear": "The curve cannot tell whether more data would help.",
}


def _is_weak(fitted: dict[str, Any], metrics: Metrics) -> bool:
    return fitted["points"][-1]["score"] < main_figure(metrics["systems"][tables.leader(metrics)]) - FAR_BELOW


def curve(corpus: Corpus, embeddings: Embeddings, metrics: Metrics) -> dict[str, Any] | None:
    rows = embeddings.recordings
    examples = learning.Embedded(embeddings.values, targets_of(corpus)[rows], corpus.labels[rows], corpus.groups[rows])
    folds = [
        fold._replace(train=np.flatnonzero(np.isin(rows, fold.train)), test=np.flatnonzero(np.isin(rows, fold.test)))
        for fold in corpus.folds
    ]
    fitted = learning.curve(examples, folds)
    if fitted is None:
        return None
    has_few_groups = len(np.unique(examples.groups)) < MIN_GROUP_SHARE * len(np.unique(corpus.groups))
    is_doubtful = {"rising": has_few_groups, "level": _is_weak(fitted, metrics)}.get(fitted["verdict"])
    return {**fitted, "verdict": "unclear"} if is_doubtful else fitted


def sentences(metrics: Metrics) -> list[str]:
    """The answer, and then how it was found."""
    fitted = metrics["learning_curve"]
    if fitted is None:
        return ["There are too few groups of each class for a learning curve. Record more places or sources."]
    system = metrics["systems"][tables.leader(metrics)]
    low, high = map(points, fitted["gain_interval"])
    lines = [
        f"{VERDICTS[fitted['verdict']]} From half the training groups to all, a quick model's {tables.measure(system)} "
        f"changes by {points(fitted['gain'])} points (95% interval {low} to {high}).",
        "The quick model stands in for the system above: it is kernel ridge regression on that system's features, "
        f"averaged over each recording. It is fitted anew on {learning.DRAWS} random draws of each share of a fold's "
        "training groups, and tested on that fold. It shows the trend: the system's own gain may differ.",
    ]
    if fitted["recordings"] < metrics["corpus"]["recordings"]:
        lines.append(
            f"It uses a random {fitted['recordings']:,} of the {metrics['corpus']['recordings']:,} recordings. "
            "On all of them, the curve may be flatter."
        )
    if _is_weak(fitted, metrics):
        lines.append(f"It reaches only {percent(fitted['points'][-1]['score'])}%, so it is a weak guide to the system.")
    return lines
