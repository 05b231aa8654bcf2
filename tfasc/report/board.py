"""For TensorBoard: each system's confusion matrix, and each trial in the HParams view. Fits write their own curves."""

from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import tensorflow as tf

from tfasc.config.member import value_text
from tfasc.files import remove
from tfasc.report.tables import Metrics, markdown_text
from tfasc.runs import slug

IMAGE_PIXELS = 400


def _fresh_writer(folder: Path) -> Any:
    for events in folder.glob("events.out.tfevents.*"):
        remove(events)
    return tf.summary.create_file_writer(str(folder))


def write(folder: Path, metrics: Metrics) -> None:
    legend = "Rows are labels and columns are predictions: " + ", ".join(
        map(markdown_text, metrics["corpus"]["classes"])
    )
    writer = _fresh_writer(folder / "results")
    with writer.as_default(step=0):
        for name, system in metrics["systems"].items():
            if "confusion" not in system:  # With several labels there is none.
                break
            counts = np.array(system["confusion"])
            colours = mpl.colormaps["Blues"](counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9))
            zoom = max(IMAGE_PIXELS // len(counts), 1)
            tf.summary.image(f"confusion/{name}", colours.repeat(zoom, 0).repeat(zoom, 1)[None], description=legend)
    writer.close()
    for name, searches in metrics["tuning"].items():
        for fold, search in searches.items():
            write_trials(folder, name, fold, search["trials"])


def write_trials(folder: Path, name: str, fold: str, trials: list[dict[str, Any]]) -> None:
    from tensorboard.plugins.hparams import api as hp  # It imports Keras, which takes over a second.

    for number, trial in enumerate(trials, 1):
        values = {key: v if isinstance(v, int | float | str) else value_text(v) for key, v in trial["values"].items()}
        trial_id = f"{slug(name)}/fold-{slug(fold)}/{number}"
        writer = _fresh_writer(folder / "trials" / trial_id)
        with writer.as_default(step=0):
            hp.hparams(
                {"member": name, "fold": fold, **values, **({"epochs": trial["epochs"]} if trial["epochs"] else {})},
                trial_id,
            )
            tf.summary.scalar("inner_accuracy", trial["accuracy"])
            tf.summary.scalar("inner_log_loss", trial["log_loss"])
        writer.close()
