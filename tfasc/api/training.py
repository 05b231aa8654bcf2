"""Training and tuning: the stages, in order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfasc import runs
from tfasc.config import loading
from tfasc.experiment import answers, publishing, startup, systems, tuning
from tfasc.experiment.fits import Fitter
from tfasc.files import Place
from tfasc.plugins import configure
from tfasc.report import tables, terminal
from tfasc.scoring.metrics import main_figure
from tfasc.scoring.results import Outcome

ADVICE = "For more accuracy, above all on sound events: tfasc download yamnet, and then --config best."


@dataclass(frozen=True, repr=False)
class Result:
    out: Path
    metrics: dict[str, Any]  # As in metrics.json.
    advice: str = ""

    @property
    def accuracy(self) -> float:
        """Of the deployed system, as the mean over folds. With several labels, its F1."""
        return main_figure(self.metrics["systems"][tables.leader(self.metrics)])

    def __repr__(self) -> str:
        return f"{terminal.results(self.metrics)}\n{self.advice}".rstrip()


def run(
    config: Place | Mapping[str, Any] = "default",
    data: Place | None = None,
    out: Place | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    plugins: Iterable[Place] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
) -> Result:
    """Cross-validate every system of a config, and train the deployed one.

    Args:
        config: A shipped config's name, a YAML file, or the same as a dict.
        data: The corpus, as a folder or a manifest. It replaces the config's.
        out: The run's folder. By default runs/CONFIG-CORPUS.
        overrides: Settings to change, by their dotted keys.
        plugins: Python files that register kinds of your own.
        workers: How many cores to use. By default all.
        scheduler: The address of a Dask scheduler, to use its workers instead.
        quiet: Whether to hide progress and notes.

    Returns:
        A result with `accuracy`, `metrics` and `out`, which prints as the table.

    >>> tfasc.run("default", data="my_sounds", overrides={"folds": 4}).accuracy
    0.86
    """
    settings = configure(config, data, overrides, plugins)
    folder = Path(out).expanduser() if out else startup.default_run(config, settings.corpus)
    replaced = startup.replaced_results(folder, settings)
    with startup.started(settings, folder, replaced, workers, scheduler, quiet) as (plan, tasks):
        fitter = Fitter(plan, tasks)
        tuned, searches = tuning.nested(plan, fitter, tasks.progress.say)
        trained = systems.train(plan, fitter, tasks, tuned)
        answers.ensure_conditions(plan, fitter, trained)
        metrics = publishing.publish(plan, tasks, trained, searches, replaced)
    return Result(folder, metrics, advice=ADVICE if config == "default" else "")


def search(
    config: Place | Mapping[str, Any],
    data: Place | None = None,
    out: Place | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    plugins: Iterable[Place] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
) -> tuple[Path, dict[str, Outcome]]:
    """Search each member's `tune` block. The arguments are those of `run`.

    Returns:
        The path of best.yaml, and for each member its `trials` and the `best` of them.

    >>> best, outcomes = tfasc.search("demo-tuning")
    >>> tfasc.run(best)
    """
    settings = configure(config, data, overrides, plugins)
    tuning.check_searchable(settings)
    folder = Path(out).expanduser() if out else startup.default_run(config, settings.corpus)
    with startup.started(settings, folder, [runs.BEST], workers, scheduler, quiet) as (plan, tasks):
        best, outcomes = tuning.best_config(plan, Fitter(plan, tasks), tasks)
        comment = "The best settings that the search found. On the recordings that chose them, accuracy is optimistic."
        runs.write_files(plan.run, {runs.BEST: loading.dump(best, comment)})
    return folder / runs.BEST, outcomes
