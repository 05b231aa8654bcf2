"""What a worker is told of one split's systems, and what it leaves in their folder."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc.config.member import Member
from tfasc.events.passages import PartSplit
from tfasc.events.takes import Stepping, StepTable
from tfasc.files import read_json
from tfasc.scoring import posteriors
from tfasc.scoring.decisions import Decisions

DECISIONS = "decisions.json"


class SplitJob(NamedTuple):
    split: PartSplit
    members: dict[str, tuple[Member, int]]  # Each with the number of its features in the bundles.
    fusions: dict[str, tuple[str, tuple[str, ...]]]  # Each one's rule and members.
    bundles: list[Path]
    stepping: Stepping
    copies: int
    inner_folds: int
    alarms_per_hour: float | None
    memory_bytes: float
    saves_models: bool
    scratch: Path
    folder: Path

    @property
    def systems(self) -> list[str]:
        return [*self.members, *self.fusions]

    def system_folder(self, system: str) -> str:
        return f"system-{self.systems.index(system)}"

    def details_file(self, member: str) -> str:
        return f"{self.system_folder(member)}.json"

    def decisions(self, system: str) -> Decisions:
        return Decisions(**read_json(self.folder / DECISIONS)[system])

    def answers(self, system: str) -> tuple[StepTable, np.ndarray]:
        """The steps that were held out, by the fold or else by an inner split, and their smoothed probabilities."""
        return StepTable.load([self.folder]), posteriors.read_array(self.folder, self.system_folder(system))
