"""Scoring trained models."""

from collections.abc import Iterable
from typing import Any

from tfasc.api.loading import load
from tfasc.corpora import frames
from tfasc.files import Place
from tfasc.inference import evaluation
from tfasc.report import notebook, terminal


def evaluate(
    model: Place,
    data: frames.Data,
    quiet: bool = False,
    *,
    conditions: Place | Iterable[Place] = (),
    between: str | None = None,
) -> dict[str, Any]:
    """Score a run or an export on a labelled corpus, leaving out the audio that it was trained on.

    `conditions` and `between` are as in a config.

    Returns:
        What metrics.json holds for a system, with the counts of `recordings` and of those `left_out`. For
        recordings that are labelled by time, `segment_based` and `event_based` scores instead.

    >>> tfasc.evaluate("runs/mine", "other_sounds")["accuracy"]
    0.81
    """
    several = isinstance(conditions, Iterable) and not isinstance(conditions, str)
    names = [str(each) for each in conditions] if several else [str(conditions)]  # type: ignore[union-attr]
    with frames.as_path(data) as path:
        scores = evaluation.evaluate(load(model), path, names, between, quiet)
    return notebook.Scores(scores, terminal.evaluation)
