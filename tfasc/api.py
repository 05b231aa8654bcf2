"""The Python interface: the stages, in order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tfasc import audio, runs
from tfasc.config import loading
from tfasc.experiment import publishing, startup, systems, tuning
from tfasc.exporting import versions
from tfasc.files import write_text
from tfasc.inference import evaluation
from tfasc.inference.model import Model
from tfasc.inference.opening import open_model
from tfasc.plugins import configure
from tfasc.report import tables, terminal
from tfasc.runtime import start_tensorflow

Place = str | Path


@dataclass(frozen=True, repr=False)
class Result:
    out: Path
    metrics: dict[str, Any]  # As in metrics.json.

    @property
    def accuracy(self) -> float:
        """Of the deployed system, as the mean over folds."""
        return self.metrics["systems"][tables.leader(self.metrics)]["accuracy"]

    def __repr__(self) -> str:
        return terminal.results(self.metrics)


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
    """Cross-validate every system of a config, and refit the deployed one on all recordings."""
    settings = configure(config, data, overrides, plugins)
    folder = runs.folder(out, config, settings.corpus)
    with startup.trainer_for(settings, folder, workers, scheduler, quiet) as trainer:
        tuned, searches = tuning.nested(trainer)
        folders = systems.train(trainer, tuned)
        return Result(folder, publishing.publish(trainer, folders, searches))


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
) -> tuple[Path, dict[str, tuning.Outcome]]:
    """Search each member's `tune` block. Returns the path of best.yaml, and each member's trials."""
    settings = configure(config, data, overrides, plugins)
    tuning.check_searchable(settings)
    folder = runs.folder(out, config, settings.corpus)
    with startup.trainer_for(settings, folder, workers, scheduler, quiet) as trainer:
        best, outcomes = tuning.best_config(trainer)
        warning = "\nAll of the corpus chose them, so their accuracy on it is optimistic." if best.tuned_on else ""
        write_text(trainer.run / runs.BEST, loading.dump(best, f"The best settings that the search found.{warning}"))
    return folder / runs.BEST, outcomes


def load(model: Place, timeout: float = 60) -> Model:
    """Open a run, an export, or grpc://host:port/name. `timeout` is the deadline of each call to a server."""
    return open_model(model, timeout)


def export(run: Place, destination: Place, force: bool = False) -> Path:
    """Write the run's deployed model as the next version in `destination`, and return that version's folder."""
    return versions.export(Path(run).expanduser(), Path(destination).expanduser(), force)


def evaluate(model: Place, data: Place, quiet: bool = False) -> dict[str, Any]:
    """Score a run or an export on a labelled corpus, leaving out the audio that it was trained on."""
    return evaluation.evaluate(load(model), Path(data).expanduser(), quiet)


def extract(samples: np.ndarray, sample_rate: int, kind: str = "logmel", **settings: Any) -> np.ndarray:
    """[steps, dims] over all the samples, at their own rate. The settings are those of a config's `features`."""
    features = loading.features({"kind": kind, **settings})
    blocks = list(audio.array_blocks(samples, sample_rate, sample_rate))
    start_tensorflow()
    from tfasc.features import extraction

    waveform = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    return extraction.whole(waveform, int(sample_rate), features, xla=True)


def feature_names(kind: str = "logmel", **settings: Any) -> list[str]:
    """A name for each dimension of what `extract` gives."""
    features = loading.features({"kind": kind, **settings})
    start_tensorflow()
    from tfasc.features import extraction

    return extraction.names(features, 44_100)
