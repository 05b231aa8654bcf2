"""A member: features, augmentations and one model, and the variants that a sweep or seeds make of it."""

import itertools
import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import ConfigDict, Field, SerializeAsAny, ValidationError, model_validator

from tfasc.config import dotted
from tfasc.config.base import AsList, Count, Positive, Problem, Seed, Settings, Share, Word, by_kind
from tfasc.config.features import FEATURES, Features
from tfasc.config.messages import explain
from tfasc.config.models import MODELS, ModelSettings, Network
from tfasc.config.search import Tune
from tfasc.errors import suggest

FRAMES_PER_CLIP = 128
MAX_VARIANTS = 1000
PLUGIN_AUGMENTATIONS: dict[str, Any] = {}
Alpha = Annotated[float, Field(gt=0, le=10)]  # Both parameters of a Beta distribution.


class Sequence(Settings):
    length: Count = 64
    segmentation: Annotated[Literal["const", "random"], Word] = "random"
    concatenate: bool = True


class SpecAugment(Settings):
    masks: Annotated[int, Field(ge=1, le=64)] = 2  # Along each axis.
    time_share: Share = 0.125  # The widest mask, as a share of a clip's steps.
    frequency_share: Share = 0.125  # The same, of its dimensions.


class FreqMixStyle(Settings):
    alpha: Alpha = 0.3
    probability: Annotated[float, Field(gt=0, le=1)] = 0.4  # For each clip.


class Augment(Settings):
    model_config = ConfigDict(extra="allow")  # The keys of plugins.

    sequence: Sequence | None = None
    freq_mixstyle: FreqMixStyle | None = None
    specaugment: SpecAugment | None = None
    mixup: Alpha | None = None

    @model_validator(mode="before")
    @classmethod
    def _plugin_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            if key not in (known := [*cls.model_fields, *PLUGIN_AUGMENTATIONS]):
                raise Problem(key, f"is not an augmentation. {suggest(key, known)} Your own needs --plugin.")
        return {
            key: PLUGIN_AUGMENTATIONS[key](value) if key in PLUGIN_AUGMENTATIONS else value
            for key, value in data.items()
            if value is not None
        }


class Member(Settings):
    features: Annotated[SerializeAsAny[Features], by_kind(FEATURES)]
    model: Annotated[SerializeAsAny[ModelSettings], by_kind(MODELS)]
    augment: Augment | None = None
    balance: bool = True
    standardise: Annotated[Literal["each", "together"], Word] = "each"
    novelty_weight: Positive = 1
    landmarks: Count | None = None
    seed: Seed | None = None
    tune: Tune | None = None
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] | None = None
    seeds: Annotated[tuple[Seed, ...], AsList, Field(min_length=2)] | None = None

    @property
    def clip_steps(self) -> int | None:
        """The steps that a network sees at once, or None for a whole segment."""
        if not isinstance(self.model, Network):
            return None
        return self.model.clip_steps or (FRAMES_PER_CLIP if self.features.view == "frames" else None)

    @property
    def sequence(self) -> Sequence | None:
        """Its sequence augmentation."""
        return self.augment.sequence if self.augment else None

    def changed(self, values: Mapping[str, Any]) -> "Member":
        """This member with dotted keys set, and with nothing left to tune or sweep."""
        tree = {key: value for key, value in self.as_given().items() if key not in ("tune", "sweep", "seeds")}
        for key, value in values.items():
            tree = dotted.assign(tree, key, value)
        return Member.model_validate(tree)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.augment and not isinstance(self.model, Network):
            raise Problem("augment", f"applies to networks, and {self.model.kind} is not one. Remove it.")
        sequence, steps = self.sequence, self.clip_steps
        for key in ("sequence", "freq_mixstyle"):
            if self.augment and getattr(self.augment, key) and self.features.view == "summary":
                raise Problem(f"augment.{key}", "needs a sequence, and a summary is one step. Use frames or episodes.")
        if sequence and steps and steps % sequence.length:
            divisors = [n for n in range(1, steps + 1) if steps % n == 0]
            below = [divisor for divisor in divisors if divisor < sequence.length]
            above = [divisor for divisor in divisors if divisor > sequence.length]
            near = below[-1:] + above[:1]
            raise Problem(
                "augment.sequence.length",
                f"is {sequence.length}, which does not divide the clip's {steps} {self.features.view}. "
                f"Use {' or '.join(map(str, near))}.",
            )
        return self

    @model_validator(mode="after")
    def _alternatives_are_valid(self) -> Self:
        points = math.prod(len(values) for values in (self.sweep or {}).values())
        if points * len(self.seeds or [0]) > MAX_VARIANTS:
            raise Problem("sweep", f"makes more than {MAX_VARIANTS} systems.")
        if self.tune and self.tune.algorithm == "hyperband" and not isinstance(self.model, Network):
            raise Problem("tune.algorithm", "is hyperband, which needs a network's epochs. Use bayesian or grid.")
        if self.tune and self.tune.algorithm == "grid" and self.tune.size == math.inf:
            raise Problem("tune.algorithm", "is grid, which needs lists of choices and no ranges.")
        alternatives = [("sweep", point) for point in self.points() if point]
        if self.tune:
            alternatives += [("tune.space", {key: value}) for key, value in self.tune.corners()]
        for block, values in alternatives:
            try:
                self.changed(values)
            except ValidationError as error:
                raise Problem(block, f"holds a value that cannot work: {explain(error)[0]}") from None
        return self

    def with_epochs(self, epochs: int | None) -> "Member":
        """As `changed`. Only a network has epochs, and None leaves them."""
        return self.changed({"model.epochs": epochs} if epochs and isinstance(self.model, Network) else {})

    def points(self) -> list[dict[str, Any]]:
        sweep = self.sweep or {}
        return [dict(zip(sweep, values)) for values in itertools.product(*sweep.values())]


class Variant(NamedTuple):
    """One trained system that a config's member stands for."""

    member: Member
    source: str  # The member's name in the config.
    row: str  # The name without the seed.
    point: dict[str, Any]  # Its swept values.


def value_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "-".join(map(value_text, value))
    if isinstance(value, dict):
        return ",".join(f"{key}={value_text(item)}" for key, item in value.items())
    return f"{value:.3g}" if isinstance(value, float) and len(str(value)) > 8 else str(value).lower()


def _row_name(name: str, point: dict[str, Any]) -> str:
    """Such as lstm/length=16. Keys are cut to their last word, unless two would then be alike."""
    last_words = [key.rpartition(".")[2] for key in point]
    keys = last_words if len(set(last_words)) == len(point) else list(point)
    return name + "".join(f"/{key}={value_text(value)}" for key, value in zip(keys, point.values()))


def variants(name: str, member: Member, default_seed: int, epochs: int | None) -> dict[str, Variant]:
    """By the name of each system. `epochs` overrides every network's, swept or not."""
    by_system = {}
    for point in member.points():
        row = _row_name(name, point)
        for seed in member.seeds or [None]:
            values = {"seed": default_seed if member.seed is None else member.seed, **point}
            if seed is not None:
                values["seed"] = seed
            settled = member.changed(values).with_epochs(epochs).model_copy(update={"tune": member.tune})
            system = row if seed is None else f"{row}/seed={seed}"
            by_system[system] = Variant(member=settled, source=name, row=row, point=point)
    return by_system
