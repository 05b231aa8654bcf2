"""Copying a run's deployed model to a new version in a folder that TF Serving watches."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from tfasc.config.features import AudioFormat
from tfasc.errors import UserError, refuse
from tfasc.exporting import card
from tfasc.exporting.blueprint import probe
from tfasc.files import SEAL, atomic, write_text
from tfasc.inference import stored
from tfasc.inference.opening import open_model

TOLERANCE = 1e-3


def differences(last: Path, before: dict[str, Any], facts: dict[str, Any]) -> list[str]:
    """What would surprise the clients of the last model, from its facts and the new one's."""
    return [
        f"{last} has {key.replace('_', ' ')} {before[key]}, and this model has {facts[key]}"
        for key in ("classes", "sample_rate")
        if before[key] != facts[key]
    ]


def _from_last_version(last: Path, facts: dict[str, Any]) -> list[str]:
    if not (last / stored.FACTS).exists():
        return [f"{last} is not a model of tfasc"]
    return differences(last, stored.read_facts(last), facts)


def _answers_as_in_training(model: Path, facts: dict[str, Any]) -> bool:
    audio_format = AudioFormat(facts["sample_rate"], facts["segment_samples"])
    answer = open_model(model).predict(probe(audio_format), audio_format.sample_rate)
    return np.allclose(list(answer.probabilities.values()), facts["probe"], rtol=0, atol=TOLERANCE)


def export(source: Path, facts: dict[str, Any], card_text: str, destination: Path, force: bool) -> Path:
    destination.mkdir(parents=True, exist_ok=True)
    with FileLock(destination / ".tfasc.lock"):
        earlier = stored.versions(destination)
        if earlier and not force:
            refuse(
                f"{difference}. A new version goes live at once. Export to another folder, or pass --force."
                for difference in _from_last_version(earlier[-1], facts)
            )
        number = int(earlier[-1].name) + 1 if earlier else 1
        version = destination / str(number)
        with atomic(version) as partial:
            shutil.copytree(source, partial, ignore=shutil.ignore_patterns(SEAL))
            write_text(partial / card.FILE, card_text)
            if not _answers_as_in_training(partial, facts):
                raise UserError(f"{source} does not give the answer that it gave in training. Train again.")
    return version
