"""Settings of a tuning search."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tfasc.config.base import Problem, Settings, Word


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
    trials: Annotated[int, Field(ge=1, le=10_000)] = 20
    objective: Annotated[Literal["accuracy", "log_loss"], Word] = "accuracy"
    splits: Annotated[int, Field(ge=1)] | None = None  # How many of the inner splits score a trial; all by default.

    @property
    def size(self) -> float:
        return math.prod(d.size if isinstance(d, Range) else len(d) for d in self.space.values())

    def corners(self) -> list[tuple[str, Any]]:
        """Each choice and each end of a range."""
        return [(key, v) for key, d in self.space.items() for v in ((d.min, d.max) if isinstance(d, Range) else d)]
