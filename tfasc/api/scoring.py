"""Scoring trained models."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tfasc import runs
from tfasc.api.loading import load
from tfasc.corpora.readers import frames
from tfasc.errors import UserError
from tfasc.files import Place, write_text
from tfasc.inference import evaluation
from tfasc.report import comparing, notebook, terminal
from tfasc.scoring import by_file, comparison


def _writable_table(path: Path, force: bool) -> Path:
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise UserError(f"--out {path} must be a file that ends in .csv.")
    if path.exists() and not force:
        raise UserError(f"{path} exists. Choose another --out, or pass --force to replace it.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(f"{path} cannot be written, as {folder} is not a folder that you may write in.")
    return path


def evaluate(
    model: Place,
    data: frames.Data,
    quiet: bool = False,
    *,
    conditions: Place | Iterable[Place] = (),
    between: str | None = None,
    task: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    channel: int | None = None,
    out: Place | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Score a run or an export on a labelled corpus, leaving out the audio that it was trained on.

    `conditions`, `between`, `task`, `columns` and `channel` are as in a config. The task and the channel are the
    model's unless given. `out` is a CSV file for each recording's result, and `force` lets it replace one that exists.

    Returns:
        What metrics.json holds for a system, with the counts of `recordings` and of those `left_out`. For
        recordings that are labelled by time, it has the `recall` of events and the `false_alarms_per_hour` instead,
        overall and `by_class`, and `segment_based` and `event_based` scores.

    >>> tfasc.evaluate("runs/mine", "other_sounds")["accuracy"]
    0.81
    """
    several = isinstance(conditions, Iterable) and not isinstance(conditions, str)
    names = [str(each) for each in conditions] if several else [str(conditions)]  # type: ignore[union-attr]
    table = _writable_table(Path(out).expanduser(), force) if out else None
    settings = {"between": between, "task": task, "columns": columns and dict(columns), "channel": channel}
    with frames.as_path(data) as path:
        scores, rows = evaluation.evaluate(load(model), path, names, settings, quiet)
    if table:
        write_text(table, by_file.as_csv(rows))
    return notebook.Scores(scores, terminal.evaluation)


def _state_before(run: Path) -> Path:
    runs.require(run)
    if states := runs.earlier_states(run):
        return states[-1]
    raise UserError(f"{run} lists no earlier state. Name two runs, or a folder in {run / runs.EARLIER} and the run.")


def compare(a: Place, b: Place | None = None) -> dict[str, Any]:
    """How run `b` differs from run `a`, on the recordings that both tested and label alike.

    Args:
        a: A run, or a folder in a run's `earlier`.
        b: Another. Without it, the state that `a` had before its last training is compared with `a`.

    Returns:
        The `difference` in accuracy or F1, its paired 95% `interval` over groups and a `verdict`, with the `classes`
        that moved and the recordings that are `newly_right`, `newly_wrong` and `relabelled`.

    >>> tfasc.compare("runs/small", "runs/best")["verdict"]
    'better'
    """
    run = Path(a).expanduser()
    first, second = (_state_before(run), run) if b is None else (run, Path(b).expanduser())
    return notebook.Scores(comparison.compare(first, second), comparing.page)
