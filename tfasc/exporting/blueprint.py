"""What a deployed model is built from, and the files of ours that it carries."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfasc import runs
from tfasc.config.features import AudioFormat, Features
from tfasc.corpora.trained_on import TrainedOn
from tfasc.errors import UserError
from tfasc.experiment.fits import DETAILS, Trainer
from tfasc.experiment.systems import Folders
from tfasc.files import fingerprint, read_json

FORMAT = 1
VERSION = 1  # Raise it when the same members would give another graph.
# TF Serving reads only the warm-up requests in this folder, and TensorFlow reads nothing in it.
EXTRA = "assets.extra"
FACTS, WARM_UP = f"{EXTRA}/tfasc.json", f"{EXTRA}/tf_serving_warmup_requests"


class Blueprint(NamedTuple):
    members: list[tuple[Features, Path]]
    rule: str
    fusion: Path | None  # The folder with the rule's weights; None for a lone member.
    classes: list[str]
    audio: AudioFormat
    trained_on: TrainedOn
    folder: Path


def plan(trainer: Trainer, folders: Folders, system: str) -> Blueprint:
    config, side = trainer.config, trainer.everything
    fits = [folders[part, side] for part in config.parts(system)]
    fusion = config.fusions.get(system)
    return Blueprint(
        [(trainer.members[fit].features, fit) for fit in fits],
        fusion.rule if fusion else "mean",
        folders[system, side] if fusion else None,
        trainer.corpus.classes,
        trainer.audio,
        TrainedOn.of(trainer.corpus, side.train),
        trainer.run / "models" / fingerprint(VERSION, folders[system, side].name),
    )


def parameters(blueprint: Blueprint) -> int:
    return sum(read_json(folder / DETAILS)["parameters"] for _, folder in blueprint.members)


def probe(audio: AudioFormat) -> np.ndarray:
    """One segment of generated sound, for warming a model up and for checking it."""
    # RandomState's stream is frozen, so a later NumPy gives the sound that a stored model was checked with.
    noise = np.random.RandomState(0).standard_normal(audio.segment_samples)
    return (0.02 * noise * (1.2 + np.sin(20 * np.arange(len(noise)) / audio.sample_rate))).astype(np.float32)


def read_facts(model: Path) -> dict[str, Any]:
    if not (model / FACTS).is_file():
        raise UserError(f"{model} was not written by tfasc: it lacks {FACTS}.")
    return runs.read_versioned(model / FACTS, FORMAT)


def versions(export: Path) -> list[Path]:
    numbered = (path for path in export.glob("[0-9]*") if path.name.isdecimal())
    return sorted(numbered, key=lambda path: int(path.name))


def locate(path: Path) -> Path:
    """The SavedModel of a run, of an export's newest version, or at the path itself."""
    if (path / runs.INDEX).is_file():
        if deployed := runs.read_index(path).get("deployed"):
            return path / "models" / Path(deployed["model"]).name
        raise UserError(
            f"{path} has no deployed model: its training has not finished, or its config says `deploy: none`."
        )
    for model in (path, *versions(path)[-1:]):
        if (model / "saved_model.pb").is_file():
            return model
    raise UserError(
        f"{path} is not a run or an export. Give the --out folder of `tfasc train`, or that of `tfasc export`."
    )
