"""Settings of the augmentations."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, model_validator

from tfasc.config.base import Count, Problem, Settings, Word
from tfasc.errors import suggest

PLUGIN_AUGMENTATIONS: dict[str, Any] = {}


class Sequence(Settings):
    length: Count = 64
    segmentation: Annotated[Literal["const", "random"], Word] = "random"
    concatenate: bool = True


class Augment(Settings):
    model_config = ConfigDict(extra="allow")  # The keys of plugins.

    sequence: Sequence | None = None
    mixup: Annotated[float, Field(gt=0, le=10)] | None = None  # Both parameters of the Beta distribution.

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
