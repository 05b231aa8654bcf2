"""Copying a run's deployed model to a new version in a folder that TF Serving watches."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from tfasc import runs
from tfasc.config.features import AudioFormat
from tfasc.errors import UserError, refuse
from tfasc.exporting import blueprint
from tfasc.files import atomic, write_text
from tfasc.inference.opening import open_model
from tfasc.report.tables import markdown_text

CARD = "MODEL_CARD.md"
TOLERANCE = 1e-3


def _card(deployed: dict[str, Any], facts: dict[str, Any]) -> str:
    corpus, (low, high) = deployed["corpus"], deployed["interval"]
    rows = {
        "Classes": ", ".join(facts["classes"]),
        "Audio": f"{facts['sample_rate']} Hz, mono, in segments of {facts['segment_samples']} samples",
        "Corpus": f"{corpus['name']} ({corpus['layout']}): {corpus['recordings']:,} recordings",
        "Accuracy": f"{deployed['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}), on {corpus['folds_note']}. "
        + "The settings were tuned on this corpus, so that is optimistic. " * deployed["optimistic"]
        + "This model was then refitted on all the recordings.",
        "Parameters": f"{deployed['parameters']:,}",
        "Licence": " ".join([*deployed["licences"], "The terms of the corpus may limit the model's use."]),
        "Made with": ", ".join(f"{name} {version}" for name, version in facts["libraries"].items()),
    }
    lines = [f"- **{name}:** {markdown_text(text)}" for name, text in rows.items()]
    return "\n".join([f"# {markdown_text(deployed['system'])}", "", *lines, ""])


def _differences(last: Path, facts: dict[str, Any]) -> list[str]:
    if not (last / blueprint.FACTS).exists():
        return [f"{last} is not a model of tfasc"]
    before = blueprint.read_facts(last)
    return [
        f"{last} has {key.replace('_', ' ')} {before[key]}, and this model has {facts[key]}"
        for key in ("classes", "sample_rate")
        if before[key] != facts[key]
    ]


def export(run: Path, destination: Path, force: bool) -> Path:
    if not (run / runs.INDEX).is_file():
        raise UserError(f"{run} is not a run. Give the --out folder of `tfasc train`.")
    source = blueprint.locate(run)
    facts = blueprint.read_facts(source)
    destination.mkdir(parents=True, exist_ok=True)
    with FileLock(destination / ".tfasc.lock"):
        earlier = blueprint.versions(destination)
        if earlier and not force:
            refuse(
                f"{difference}. A new version goes live at once. Export to another folder, or pass --force."
                for difference in _differences(earlier[-1], facts)
            )
        version = destination / str(int(earlier[-1].name) + 1 if earlier else 1)
        with atomic(version) as partial:
            shutil.copytree(source, partial)
            write_text(partial / CARD, _card(runs.read_index(run)["deployed"], facts))
            audio = AudioFormat(facts["sample_rate"], facts["segment_samples"])
            answer = open_model(partial).predict(blueprint.probe(audio), audio.sample_rate)
            if not np.allclose(list(answer.probabilities.values()), facts["probe"], rtol=0, atol=TOLERANCE):
                raise UserError(
                    f"{source} does not give the answer that it gave in training. Delete it, and train again."
                )
    return version
