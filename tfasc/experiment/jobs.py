"""All that a worker is told of a fit, a fusion or a test."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc.config.member import Member
from tfasc.data.store import Source
from tfasc.scoring.posteriors import Posteriors
from tfasc.scoring.targets import Targets

DETAILS = "fit.json"
SHARE_DONE = "share"


class FitJob(NamedTuple):
    member: Member
    source: Source
    train: np.ndarray
    targets: Targets  # Of `train` alone.
    parts: np.ndarray
    test: np.ndarray
    copies: int
    most_segments: int
    memory_bytes: float
    folder: Path
    scratch: Path  # For the checkpoint and the share done.
    curves: Path | None  # For TensorBoard.
    save_model: bool
    find_novelty: bool


class HeldOut(NamedTuple):
    """Where to find a member's posteriors for training recordings that it did not train on."""

    folder: Path
    prefix: str
    places: np.ndarray  # Of those recordings, in the training side.


def read_held_out(sources: list[HeldOut]) -> Posteriors:
    """One system's, with positions in the whole training side."""
    parts = []
    for source in sources:
        part = Posteriors.read(source.folder, source.prefix)
        parts.append(part._replace(positions=source.places[part.positions]))
    return Posteriors.joined(parts)


class FusionJob(NamedTuple):
    rule: str
    is_fitted: bool
    members: list[Path]
    held_out: list[list[HeldOut]]  # By member. Empty unless the rule is fitted, or thresholds are chosen.
    targets: Targets  # Of the training side.
    copies: int
    balance: bool
    has_test_side: bool
    folder: Path


class ConditionJob(NamedTuple):
    members: dict[Path, Source]  # Each saved member, with its features under the condition.
    fusions: list[FusionJob]
    test: np.ndarray
    folder: Path
