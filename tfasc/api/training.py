"""Training and tuning: the stages, in order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tfasc import runs
from tfasc.config import loading
from tfasc.config.run import Config
from tfasc.corpora.corpus import Corpus
from tfasc.corpora.readers import frames
from tfasc.events import planning as events_planning
from tfasc.events import training as events_training
from tfasc.events.planning import EventsPlan
from tfasc.experiment import answers, planning, publishing, startup, systems, tuning
from tfasc.experiment.fits import Fitter
from tfasc.experiment.planning import Plan
from tfasc.features.hearings import Copy, Hearing
from tfasc.files import Place
from tfasc.plugins import configure
from tfasc.report import notebook, tables, terminal
from tfasc.scoring.metrics import main_figure
from tfasc.scoring.results import Outcome

ADVICE = "For more accuracy, above all on sound events: tfasc download yamnet, and then --config best."
EVENTS_ADVICE = "To find more events below 8 kHz, sooner: tfasc download yamnet, and then --config detector."
TABLES = "tables"  # In a run, for the DataFrames that it was trained from.


@dataclass(frozen=True, repr=False)
class Result:
    out: Path
    metrics: dict[str, Any]  # As in metrics.json.
    advice: str = ""

    @property
    def accuracy(self) -> float:
        """Of the deployed system, as the mean over folds. With several labels its F1, and with events its recall."""
        return main_figure(self.metrics["systems"][tables.leader(self.metrics)])

    def __repr__(self) -> str:
        return f"{terminal.results(self.metrics)}\n{self.advice}".rstrip()

    def _repr_html_(self) -> str:
        advice = notebook.paragraph(self.advice) if self.advice else ""
        return terminal.results(self.metrics)._repr_html_() + advice


class Searched(NamedTuple):
    best: Path
    outcomes: dict[str, Outcome]

    def _repr_html_(self) -> str:
        return terminal.searches(self.outcomes)._repr_html_() + notebook.paragraph(f"The best config is {self.best}.")


def _settings_and_folder(
    config: Place | Mapping[str, Any],
    data: "frames.Data | None",
    out: Place | None,
    overrides: Mapping[str, Any] | None,
    plugins: Iterable[Place],
) -> tuple[Config, Path]:
    """A DataFrame is saved in the run, so that the run's config.yaml repeats it."""
    if data is not None:
        frames.check(data)
    if not frames.is_frame(data):
        settings = configure(config, data, overrides, plugins)
        return settings, Path(out).expanduser() if out else startup.default_run(config, settings.corpus)
    settings = configure(config, frames.NAME, overrides, plugins)
    folder = Path(out).expanduser() if out else startup.run_named(config, [frames.NAME])
    runs.check(folder, replaced=[])
    manifest = frames.save(data, folder / TABLES)
    return settings.model_copy(update={"corpus": str(manifest)}), folder


def _plan(
    config: Config, corpus: Corpus, run: Path, copies: list[Copy], conditions: dict[str, Hearing]
) -> Plan | EventsPlan:
    if corpus.has_events:
        return events_planning.make(config, corpus, run, copies)
    return planning.make(config, corpus, run, copies, conditions)


def run(
    config: Place | Mapping[str, Any] | None = None,
    data: "frames.Data | None" = None,
    out: Place | None = None,
    *,
    unlabelled: Place | None = None,
    overrides: Mapping[str, Any] | None = None,
    plugins: Iterable[Place] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
) -> Result:
    """Cross-validate every system of a config, and train the deployed one.

    Args:
        config: A shipped config's name, a YAML file, or the same as a dict. By default `default`, and with
            `unlabelled` audio `detector`.
        data: The corpus, as a folder, a manifest, or a pandas DataFrame of the same columns. It replaces the config's.
        out: The run's folder. By default runs/CONFIG-CORPUS.
        unlabelled: A folder of long recordings, in which the corpus's sounds are to be found.
        overrides: Settings to change, by their dotted keys.
        plugins: Python files that register kinds of your own.
        workers: How many cores to use. By default all.
        scheduler: The address of a Dask scheduler, to use its workers instead.
        quiet: Whether to hide progress and notes.

    Returns:
        A result with `accuracy`, `metrics` and `out`, which prints as the table, in a notebook too.

    >>> tfasc.run("default", data="my_sounds", overrides={"folds": 4}).accuracy
    0.86
    """
    config, overrides = loading.with_unlabelled(config, overrides, unlabelled)
    settings, folder = _settings_and_folder(config, data, out, overrides, plugins)
    replaced = startup.replaced_results(folder, settings)
    with startup.started(settings, _plan, folder, replaced, workers, scheduler, quiet) as (plan, tasks):
        if isinstance(plan, EventsPlan):
            metrics = events_training.train(plan, tasks, replaced)
            return Result(folder, metrics, advice=EVENTS_ADVICE if config == "default" else "")
        fitter = Fitter(plan, tasks)
        tuned, searches = tuning.nested(plan, fitter, tasks.progress.say)
        trained = systems.train(plan, fitter, tasks, tuned)
        answers.ensure_conditions(plan, fitter, trained)
        metrics = publishing.publish(plan, tasks, trained, searches, replaced)
    return Result(folder, metrics, advice=ADVICE if config == "default" else "")


def search(
    config: Place | Mapping[str, Any],
    data: "frames.Data | None" = None,
    out: Place | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    plugins: Iterable[Place] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    quiet: bool = False,
) -> Searched:
    """Search each member's `tune` block. The arguments are those of `run`.

    Returns:
        The path of best.yaml, and for each member its `trials` and the `best` of them.

    >>> best, outcomes = tfasc.search("demo-tuning")
    >>> tfasc.run(best)
    """
    settings, folder = _settings_and_folder(config, data, out, overrides, plugins)
    tuning.check_searchable(settings)
    with startup.started(settings, planning.make, folder, [runs.BEST], workers, scheduler, quiet) as (plan, tasks):
        best, outcomes = tuning.best_config(plan, Fitter(plan, tasks), tasks)
        comment = "The best settings that the search found. On the recordings that chose them, accuracy is optimistic."
        runs.write_files(plan.run, {runs.BEST: loading.dump(best, comment)})
    return Searched(folder / runs.BEST, outcomes)
