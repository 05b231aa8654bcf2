"""A deployed model on disk: the files of ours that it carries, and where to find it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tfasc import runs
from tfasc.config.features import Features
from tfasc.errors import UserError
from tfasc.recordings import TaskKind

# Format 1 has no `embed`, and its answers lack `known` and `novelty`. Format 2 names neither its task nor its channel,
# gives one step for a segment, and is not adapted.
FORMAT = 3
# TF Serving reads only the warm-up requests in this folder, and TensorFlow reads nothing in it.
EXTRA = "assets.extra"
FACTS = f"{EXTRA}/tfasc.json"
WARM_UP = f"{EXTRA}/tf_serving_warmup_requests"


def is_lite(path: Path) -> bool:
    return path.suffix.lower() == ".tflite" and not path.is_dir()


def read_facts(model: Path) -> dict[str, Any]:
    if not (model / FACTS).is_file():
        raise UserError(f"{model} was not written by tfasc: it lacks {FACTS}.")
    return runs.read_versioned(model / FACTS, FORMAT)


def task_of(named: str | None, decisions: Mapping[str, Any] | None) -> TaskKind:
    """A model from tfasc 0.2 or earlier does not name its task, which its decisions show."""
    if named:
        return TaskKind(named)
    if not decisions:
        return TaskKind.SINGLE_LABEL
    return TaskKind.EVENTS if decisions.get("hop_seconds") else TaskKind.MULTI_LABEL


def info(facts: dict[str, Any], given: Mapping[str, Features]) -> dict[str, Any]:
    """One row of the signature `info`. `given` has the features that a client computes."""
    return {
        **{name: facts[name] for name in ("classes", "sample_rate", "segment_samples", "levelled")},
        "client_features": json.dumps({name: features.as_dict() for name, features in given.items()}),
        "format": FORMAT,
        "decisions": json.dumps(facts["decisions"]),
        "task": task_of(facts.get("task"), facts["decisions"]).value,
        "channel": facts.get("channel") or 0,
        "is_for_clips": facts.get("is_for_clips", False),
    }


def versions(export: Path) -> list[Path]:
    numbered = (path for path in export.glob("[0-9]*") if path.name.isdecimal())
    return sorted(numbered, key=lambda path: int(path.name))


def locate(path: Path) -> Path:
    """The SavedModel of a run, of an export's newest version, or at the path itself."""
    if (path / runs.INDEX).is_file():
        return runs.deployed_model(path)
    for model in (path, *versions(path)[-1:]):
        if (model / "saved_model.pb").is_file():
            return model
    raise UserError(
        f"{path} is not a run or an export. Give the --out folder of `tfasc train`, or what `tfasc export` wrote."
    )
