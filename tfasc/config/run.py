"""A whole config."""

import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from tfasc.config.base import AsList, Count, Problem, Seconds, Seed, Settings, Word
from tfasc.config.member import Member, Variant, variants
from tfasc.errors import suggest

DEMO = "demo"
NO_DEPLOY = "none"
NO_KEEPING = "none"
DEFAULT_COPIES = 3
ROLES = ("file", "label", "group", "fold", "split", "start", "end", "duration", "channel", "device", "city")


class Fusion(Settings):
    rule: Annotated[Literal["margin", "mean", "log-mean", "vote", "calibrated", "learned"], Word] = "calibrated"
    of: Annotated[tuple[str, ...], Field(min_length=1)] | None = None  # All members, unless given.

    @property
    def fitted(self) -> bool:
        return self.rule in ("calibrated", "learned")


class Config(Settings):
    corpus: str | None = None
    test_corpus: str | None = None
    unlabelled: str | None = None  # Audio from where a detector will listen.
    unlabelled_hours: Annotated[float, Field(gt=0, le=100)] = 3  # More than this is sampled.
    alarms_per_hour: Annotated[float, Field(gt=0)] | None = None  # False ones, that each class of events may raise.
    task: Annotated[Literal["single-label", "multi-label", "events"], Word] | None = None
    columns: dict[str, str | None] | None = None  # By role, the heading of a table's column.
    channel: Annotated[int, Field(ge=1, le=1024)] | None = None
    clips: bool | None = None  # Whether the recordings are isolated clips. Unless given, their sound tells.
    groups: str | None = None
    between: Annotated[Literal["background", "unlabelled"], Word] | None = None
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    keep_folds: str | None = None  # A run whose folds to keep, before those of the run that is trained.
    inner_folds: Annotated[int, Field(ge=2, le=20)] = 3
    seed: Seed = 0
    sample_rate: Annotated[int, Field(ge=1_000, le=384_000)] | None = None
    segment_seconds: Seconds | None = None
    feature_store: str = "tfrecords"
    memory_mb: Annotated[float, Field(gt=0)] = 1000  # Of features, for one task. More than this streams.
    epochs: Count | None = None
    recorder: Annotated[Literal["any", "same"], Word] | None = None
    copies: Annotated[int, Field(ge=0, le=32)] | None = None
    impulse_responses: str | None = None
    noise: str | None = None
    conditions: Annotated[tuple[str, ...], AsList, Field(max_length=32)] = ()
    simulate: bool = True  # Whether to test on simulated other recorders too.
    unknown: bool = False
    unknown_share: Annotated[float, Field(gt=0, le=0.5)] = 0.03
    members: Annotated[dict[str, Member], Field(min_length=1, max_length=200)]
    fusions: dict[str, Fusion] = Field(default_factory=dict)
    deploy: str | None = None
    baseline: Annotated[float, Field(gt=0, lt=1)] | None = None  # An accuracy to test each system against.
    paper: Annotated[Literal["sequence-augmentation", "wavelets-svm", "wavelets-gru"], Word] | None = None
    tuned_on: str | None = None  # Marks of the audio whose labels chose these settings, from `tfasc tune`.

    @field_validator("members", "fusions", mode="before")
    @classmethod
    def _without_removed(cls, systems: object) -> object:
        """`--set members.x=null` takes a system out."""
        if not isinstance(systems, dict):
            return systems or {}
        return {name: system for name, system in systems.items() if system is not None}

    @field_validator("columns")
    @classmethod
    def _roles(cls, columns: dict[str, str | None] | None) -> dict[str, str | None] | None:
        for role in columns or ():
            if role not in ROLES:
                raise ValueError(f"names {role}, which is not a role. {suggest(role, ROLES)}")
        return columns

    @field_validator("groups")
    @classmethod
    def _pattern(cls, groups: str | None) -> str | None:
        try:
            re.compile(groups or "")
        except re.error as error:
            raise ValueError(f"must be 'files', 'folders' or a regular expression: {error}.") from None
        return groups

    @model_validator(mode="before")
    @classmethod
    def _unlabelled_means_events(cls, tree: Any) -> Any:
        if not isinstance(tree, dict) or not tree.get("unlabelled"):
            return tree
        if str(tree.get("task") or "events").lower() != "events":
            raise Problem("unlabelled", f"is for finding events, and task is {tree['task']}. Remove one of them.")
        return {**tree, "task": "events"}

    @model_validator(mode="after")
    def _copies_are_made(self) -> Self:
        for key in ("copies", "impulse_responses", "noise"):
            if getattr(self, key) and not self.copy_count:
                raise Problem(key, "is for training on copies, which needs `recorder: any` and `copies` above 0.")
        return self

    @property
    def copy_count(self) -> int:
        if self.recorder != "any":
            return 0
        return DEFAULT_COPIES if self.copies is None else self.copies

    @cached_property
    def variants(self) -> dict[str, Variant]:
        """Every member that is trained, by the name of its system, with the top-level seed and epochs applied."""
        by_system: dict[str, Variant] = {}
        for name, member in self.members.items():
            by_system |= variants(name, member, self.seed, self.epochs)
        return by_system

    def as_dict(self) -> dict[str, Any]:
        """A swept or tuned member keeps only what was set, since its defaults depend on the values that are tried."""
        tree = super().as_dict()
        for name, member in self.members.items():
            if member.sweep or member.tune:
                tree["members"][name] = member.as_given()
        return tree

    def parts(self, system: str) -> tuple[str, ...]:
        """The members that make up a system. A fusion of a swept or repeated member takes all its variants."""
        if system not in self.fusions:
            return (system,)
        parts = [
            name
            for wanted in self.fusions[system].of or self.members
            for name, variant in self.variants.items()
            if wanted in (name, variant.row, variant.source)
        ]
        return tuple(dict.fromkeys(parts))

    @property
    def systems(self) -> list[str]:
        return [*self.variants, *self.fusions]

    @property
    def deployed(self) -> str | None:
        return None if self.deploy == NO_DEPLOY else self.deploy or self.systems[-1]

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for section in ("members", "fusions"):
            for name in getattr(self, section):
                if not re.fullmatch(r"\w[\w+. -]{0,63}", name) or name == NO_DEPLOY:
                    raise Problem(f"{section}.{name}", "is not a usable name. Use up to 64 letters, digits and _+-.")
        known = [*self.members, *self.variants, *(variant.row for variant in self.variants.values())]
        for name, fusion in self.fusions.items():
            if name in known:
                raise Problem(f"fusions.{name}", "has the name of a member. Rename one of them.")
            for part in fusion.of or ():
                if part not in known:
                    raise Problem(f"fusions.{name}.of", f"names {part}, which is not a member. {suggest(part, known)}")
        if self.deployed and self.deployed not in self.systems:
            raise Problem("deploy", f"is {self.deploy}, which is not a system. {suggest(self.deploy, self.systems)}")
        return self
