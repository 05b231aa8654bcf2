"""Training and tuning: the stages, in order."""

import shlex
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

ADVICE = "For more accuracy, above all on single sounds, run `tfasc download yamnet` and train with --config best."
EVENTS_ADVICE = "To find more events below 8 kHz, run `tfasc download yamnet` and train with --config detector."
TABLES = "tables"  # In a run, for the DataFrames that it was trained from.


@dataclass(frozen=True, repr=False)
class Result:
    out: Path
    metrics: dict[str, Any]  # As in metrics.json.
    with_table: bool  # Whether it prints a row for each system.
    next_steps: list[str]

    @property
    def accuracy(self) -> float:
        """Of the deployed system, as the mean over folds. With several labels its F1, and with events its recall."""
        return main_figure(self.metrics["systems"][tables.leader(self.metrics)])

    def _page(self) -> notebook.Page:
        return terminal.results(self.metrics, self.with_table, self.next_steps)

    def __repr__(self) -> str:
        return str(self._page())

    def _repr_html_(self) -> str:
        return self._page()._repr_html_()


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


def _is_one_ensemble(config: Config) -> bool:
    """Whether the members are only the parts of the deployed fusion, and not rows that the user wants to compare."""
    if config.paper or config.baseline or list(config.fusions) != [config.deployed]:
        return False
    (fusion,) = config.fusions
    return set(config.parts(fusion)) == set(config.members)


def _next_command(config: Config, folder: Path, finds_events: bool) -> str:
    if finds_events:
        words = ["tfasc", "detect", str(folder), config.unlabelled or "FOLDER", "--out", "found"]
    else:
        words = ["tfasc", "predict", str(folder), "FILE"]
    return f"Next: {shlex.join(words)}"


def _result(config: Config, folder: Path, metrics: dict[str, Any], is_default: bool) -> Result:
    finds_events = metrics["task"] == "events"
    is_lone_detector = finds_events and len(config.systems) == 1
    next_steps = []
    if is_default:
        next_steps.append(EVENTS_ADVICE if finds_events else ADVICE)
    if config.deployed:
        next_steps.append(_next_command(config, folder, finds_events))
    return Result(folder, metrics, with_table=not (is_lone_detector or _is_one_ensemble(config)), next_steps=next_steps)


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
        A result with `accuracy`, `metrics` and `out`, which prints as the command's summary, in a notebook too.

    >>> tfasc.run("default", data="my_sounds", overrides={"folds": 4}).accuracy
    0.86
    """
    config, overrides = loading.with_unlabelled(config, overrides, unlabelled)
    settings, folder = _settings_and_folder(config, data, out, overrides, plugins)
    replaced = startup.replaced_results(folder, settings)
    with startup.started(settings, _plan, folder, replaced, workers, scheduler, quiet) as (plan, tasks):
        if isinstance(plan, EventsPlan):
            metrics = events_training.train(plan, tasks, replaced)
            return _result(settings, folder, metrics, is_default=config == "default")
        fitter = Fitter(plan, tasks)
        tuned, searches = tuning.nested(plan, fitter, tasks.progress.say)
        trained = systems.train(plan, fitter, tasks, tuned)
        answers.ensure_conditions(plan, fitter, trained)
        metrics = publishing.publish(plan, tasks, trained, searches, replaced)
    return _result(settings, folder, metrics, is_default=config == "default")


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
