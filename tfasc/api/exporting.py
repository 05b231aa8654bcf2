"""Writing a run's model for use elsewhere."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from tfasc import runs
from tfasc.config.features import AudioFormat
from tfasc.errors import UserError, refuse
from tfasc.experiment.tasks import load_plugins
from tfasc.exporting import blueprint, card
from tfasc.features import extractors
from tfasc.files import SEAL, Place, atomic, write_text
from tfasc.inference import lite, stored
from tfasc.inference.opening import open_model
from tfasc.plugins import files_of
from tfasc.plugins import read as read_plugin
from tfasc.runtime import start_tensorflow

TOLERANCE = 1e-3
# Of models and archives that we do not write. A folder of such a name would pass for one.
OTHER_FORMATS = (
    *(".onnx", ".ort", ".h5", ".hdf5", ".keras", ".pb", ".pt", ".pth", ".pte", ".ckpt", ".safetensors", ".gguf"),
    *(".mlmodel", ".mlpackage", ".engine", ".trt", ".lite", ".litert", ".tfl", ".tfjs", ".json", ".bin"),
    *(".pkl", ".pickle", ".joblib", ".npz", ".zip", ".tar", ".gz", ".tgz"),
)


def _differences(last: Path, before: dict[str, Any], facts: dict[str, Any]) -> list[str]:
    """What would surprise the clients of the last model, from its facts and the new one's."""
    return [
        f"{last} has {key.replace('_', ' ')} {before[key]}, and this model has {facts[key]}"
        for key in ("classes", "sample_rate")
        if before[key] != facts[key]
    ]


def _from_last_version(last: Path, facts: dict[str, Any]) -> list[str]:
    if not (last / stored.FACTS).exists():
        return [f"{last} is not a model of tfasc"]
    return _differences(last, stored.read_facts(last), facts)


def _answers_as_in_training(model: Path, facts: dict[str, Any]) -> bool:
    audio_format = AudioFormat(facts["sample_rate"], facts["segment_samples"])
    answer = open_model(model).predict(blueprint.probe(audio_format), audio_format.sample_rate)
    return np.allclose(list(answer.probabilities.values()), facts["probe"], rtol=0, atol=TOLERANCE)


def _add_version(source: Path, facts: dict[str, Any], card_text: str, destination: Path, force: bool) -> Path:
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


def _check_replaceable(file: Path, facts: dict[str, Any]) -> None:
    """A server that watches the file takes up its replacement at once."""
    try:
        before = lite.read_facts(file)
    except UserError:
        raise UserError(f"{file} exists, and is not a model of tfasc. Choose another name, or pass --force.") from None
    refuse(f"{each}. Choose another name, or pass --force." for each in _differences(file, before, facts))


def _check_features(described: blueprint.Blueprint) -> None:
    for features, _ in described.parts:
        if not extractors.of(features).in_graph:
            raise UserError(
                f"A .tflite file cannot hold the {features.kind} features (ComParE), which openSMILE computes outside "
                "the model. Deploy a system without them, or export to a folder."
            )
        extractors.of(features).require(features)


def export(run: Place, destination: Place, force: bool = False, *, plugins: Iterable[Place] = ()) -> Path:
    """Write a run's deployed model for use elsewhere. It is reloaded and checked before it appears.

    Args:
        run: The folder of a training.
        destination: A file that ends in .tflite, for LiteRT. Or else a folder, which gains a version for TF Serving.
        force: Whether to write it though its classes or sample rate differ from those of the model that it follows.
        plugins: The files that the run's own features come from. Only a .tflite file needs them.

    Returns:
        The file, or the new version's folder.

    >>> tfasc.export("runs/mine", "serving/models/scenes").name
    '1'
    """
    run, destination = Path(run).expanduser(), Path(destination).expanduser()
    if destination.suffix.lower() in OTHER_FORMATS and not stored.versions(destination):
        raise UserError(
            f"tfasc writes no {destination.suffix} files, such as {destination}. "
            "Name a .tflite file, or a folder for a SavedModel."
        )
    if not (run / runs.INDEX).is_file():
        raise UserError(f"{run} is not a run. Give the --out folder of `tfasc train`.")
    source = runs.deployed_model(run)
    facts = stored.read_facts(source)
    card_text = card.text(runs.read_index(run)["deployed"], facts)
    if not stored.is_lite(destination):
        return _add_version(source, facts, card_text, destination, force)
    if destination.exists() and not force:
        _check_replaceable(destination, facts)
    if sources := [read_plugin(file) for file in files_of(plugins)]:
        start_tensorflow()
        load_plugins(sources)
    described = blueprint.load(source)
    _check_features(described)
    start_tensorflow()
    from tfasc.exporting import lite_file

    lite_file.write(described, facts, card_text, destination)
    return destination
