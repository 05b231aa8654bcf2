"""Settings of a tuning search."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tfasc.config.base import Problem, Settings, Word

DEFAULT_TRIALS = 20
MAX_TRIALS = 10_000


class Range(Settings):
    """Whole numbers when both ends are, and otherwise any."""

    min: int | float
    max: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min >= self.max:
            raise Problem("min", "must be less than max.")
        if self.log and self.min <= 0:
            raise Problem("min", "must be above 0 on a log scale.")
        return self

    @property
    def whole(self) -> bool:
        return isinstance(self.min, int) and isinstance(self.max, int)

    @property
    def size(self) -> float:
        return self.max - self.min + 1 if self.whole else math.inf


def _dimension(value: Any) -> Any:
    if isinstance(value, dict | Range):
        return Range.model_validate(value)
    if not isinstance(value, list) or not value:
        raise ValueError("must be a list of choices, or a range such as {min: 1e-4, max: 1e-2, log: true}.")
    return value


class Tune(Settings):
    space: Annotated[dict[str, Annotated[Range | list[Any], BeforeValidator(_dimension)]], Field(min_length=1)]
    algorithm: Annotated[Literal["hyperband", "bayesian", "random", "grid"], Word] = "bayesian"
    trials: Annotated[int, Field(ge=1, le=MAX_TRIALS)] | None = None
    objective: Annotated[Literal["accuracy", "log_loss"], Word] = "accuracy"
    splits: Annotated[int, Field(ge=1)] | None = None  # How many of the inner splits score a trial; all by default.

    @property
    def size(self) -> float:
        """How many points the space holds."""
        return math.prod(each.size if isinstance(each, Range) else len(each) for each in self.space.values())

    @property
    def budget(self) -> int:
        """How many trials are made."""
        unless_set = MAX_TRIALS if self.algorithm == "grid" else DEFAULT_TRIALS
        return int(min(self.trials or unless_set, self.size))

    def corners(self) -> list[tuple[str, Any]]:
        """Each choice and each end of a range."""
        corners = []
        for key, dimension in self.space.items():
            values = [dimension.min, dimension.max] if isinstance(dimension, Range) else dimension
            corners += [(key, value) for value in values]
        return corners
