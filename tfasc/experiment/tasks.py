"""What workers are asked to do.

Each imports its code when it is called. So the driver can name it without importing TensorFlow, and a worker has set
TensorFlow up before anything imports it.
"""

import random
from pathlib import Path
from typing import Any

import numpy as np

from tfasc import plugins, runtime
from tfasc.config.features import AudioFormat
from tfasc.config.run import Config
from tfasc.corpora.corpus import Corpus
from tfasc.data.store import Content, Shard, Source
from tfasc.experiment.jobs import ConditionJob, FitJob, FusionJob
from tfasc.exporting.blueprint import Blueprint
from tfasc.scoring.results import Results


def load_plugins(sources: list[plugins.PluginFile]) -> None:
    """Seeded, so that weights that a plugin draws when it is loaded are the same in every worker."""
    import tensorflow as tf

    for source in sources:
        if not plugins.is_executed(source):
            random.seed(0)
            np.random.seed(0)
            tf.random.set_seed(0)
            with runtime.own_seeds(0):
                plugins.execute(source)


def write_shard(shard: Shard, audio_format: AudioFormat, outputs: dict[Path, Content]) -> None:
    from tfasc.data import records

    records.write_shard(shard, audio_format, outputs)


def fit(job: FitJob) -> None:
    from tfasc.experiment import fitting

    fitting.fit(job)


def fuse(job: FusionJob) -> None:
    from tfasc.experiment import fusing

    fusing.fuse(job)


def test(job: ConditionJob) -> None:
    from tfasc.experiment import fusing

    fusing.test(job)


def build_model(blueprint: Blueprint) -> None:
    from tfasc.exporting import saved_model

    saved_model.build(blueprint)


def report(
    run: Path, config: Config, corpus: Corpus, results: Results, sources: list[Source]
) -> tuple[dict[str, Any], str]:
    """Write the results for TensorBoard. Return the metrics with the learning curve, and the HTML report."""
    from tfasc.report import board, embeddings, growth, page

    board.write(run / "tensorboard", results.metrics)
    embedded = embeddings.read(sources, len(corpus.recordings))
    metrics = {**results.metrics, "learning_curve": growth.curve(corpus, embedded, results.metrics)}
    return metrics, page.html(config, corpus, results._replace(metrics=metrics), embedded, run)


def write_trials(board_folder: Path, name: str, fold: str, trials: list[dict[str, Any]]) -> None:
    from tfasc.report import board

    board.write_trials(board_folder, name, fold, trials)
