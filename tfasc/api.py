"""The Python interface: the stages, in order."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from tfasc import audio, runs
from tfasc.config import loading
from tfasc.experiment import answers, publishing, startup, systems, tuning
from tfasc.experiment.fits import Fitter
from tfasc.exporting import versions
from tfasc.inference import evaluation
from tfasc.inference.model import Model
from tfasc.inference.opening import open_model
from tfasc.plugins import configure
from tfasc.report import tables, terminal
from tfasc.runtime import start_tensorflow
from tfasc.scoring.metrics import main_figure
from tfasc.scoring.results import Outcome

Place = str | Path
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


def load(model: Place, timeout: float = 60) -> Model:
    """Open a trained model, for `predict`, `timeline` and `embed`.

    Args:
        model: A run, an export, or grpc://host:port/name.
        timeout: The deadline of each call to a server, in seconds.

    >>> tfasc.load("runs/mine").predict("street.wav").label
    'bus'
    """
    return open_model(model, timeout)


def export(run: Place, destination: Place, force: bool = False) -> Path:
    """Write a run's deployed model as the next version in `destination`, and return that version's folder.

    Without `force`, a model whose classes or sample rate differ from the last version's is refused.

    >>> tfasc.export("runs/mine", "serving/models/scenes").name
    '1'
    """
    return versions.export(Path(run).expanduser(), Path(destination).expanduser(), force)


def evaluate(
    model: Place,
    data: Place,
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
    return evaluation.evaluate(load(model), Path(data).expanduser(), names, between, quiet)


def _whole() -> ModuleType:
    start_tensorflow()
    from tfasc.features import whole

    return whole


def extract(samples: np.ndarray, sample_rate: int, kind: str = "logmel", **settings: Any) -> np.ndarray:
    """The features of an array, at its own rate.

    Args:
        samples: [samples] or [samples, channels], as floats or integers.
        sample_rate: In Hz.
        kind, settings: As in a config's `features`.

    Returns:
        [steps, dims], over all the samples.

    >>> tfasc.extract(np.zeros(44100), 44100, kind="wpte", view="frames").shape
    (49, 255)
    """
    features = loading.features({"kind": kind, **settings})
    blocks = list(audio.array_blocks(samples, sample_rate, sample_rate))
    return _whole().features(blocks, int(sample_rate), features, xla=True)


def extract_file(file: Path, sample_rate: int, settings: Mapping[str, Any]) -> Iterator[np.ndarray]:
    """As `extract`, a run of steps at a time. One file never repays XLA's compilation."""
    features = loading.features(settings)
    return _whole().stream(audio.file_blocks(file, sample_rate), sample_rate, features, xla=False)


def feature_names(kind: str = "logmel", **settings: Any) -> list[str]:
    """A name for each dimension of what `extract` gives with these settings.

    >>> tfasc.feature_names(kind="logmel", bands=2)
    ['mel0', 'mel1']
    """
    features = loading.features({"kind": kind, **settings})
    return _whole().names(features, 44_100)
