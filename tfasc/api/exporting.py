"""Writing a run's model for use elsewhere."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tfasc import runs
from tfasc.errors import UserError, refuse
from tfasc.experiment.tasks import load_plugins
from tfasc.exporting import blueprint, card, versions
from tfasc.features import extractors
from tfasc.files import Place
from tfasc.inference import lite, stored
from tfasc.plugins import files_of
from tfasc.plugins import read as read_plugin
from tfasc.runtime import start_tensorflow


def _check_replaceable(file: Path, facts: dict[str, Any]) -> None:
    """A server that watches the file takes up its replacement at once."""
    try:
        before = lite.read_facts(file)
    except UserError:
        raise UserError(f"{file} exists, and is not a model of tfasc. Choose another name, or pass --force.") from None
    refuse(f"{each}. Choose another name, or pass --force." for each in versions.differences(file, before, facts))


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
    if not (run / runs.INDEX).is_file():
        raise UserError(f"{run} is not a run. Give the --out folder of `tfasc train`.")
    source = runs.deployed_model(run)
    facts = stored.read_facts(source)
    card_text = card.text(runs.read_index(run)["deployed"], facts)
    if not stored.is_lite(destination):
        return versions.export(source, facts, card_text, destination, force)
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
