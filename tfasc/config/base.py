"""What all settings share: they are frozen, and an unknown key is an error."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from tfasc.errors import suggest


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Word = BeforeValidator(_word)
AsList = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Width = Annotated[int, Field(ge=1, le=16_384)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Positive = Annotated[float, Field(gt=0)]
Seconds = Annotated[float, Field(gt=0, le=600)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Problem(ValueError):
    """A mistake at `key`, which is relative to the settings being checked."""

    def __init__(self, key: object, text: str) -> None:
        super().__init__(text)
        self.key = str(key)


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, validate_default=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and cls.model_config.get("extra") != "allow":
            for key in data:
                if key not in cls.model_fields:
                    raise Problem(key, f"is not a setting. {suggest(key, cls.model_fields)}")
        return data

    def as_dict(self) -> dict[str, Any]:
        """Every setting, defaults included."""
        return self.model_dump(mode="json", exclude_none=True)

    def as_given(self) -> dict[str, Any]:
        """Only what was set, so that another `kind` brings its own defaults."""
        return self.model_dump(mode="json", exclude_none=True, exclude_unset=True)


def of_kind(table: dict[str, Any], data: Any) -> Any:
    """Validate a mapping, or a kind's name alone, as the settings class that its `kind` names in `table`."""
    if isinstance(data, str):
        data = {"kind": data}
    if not isinstance(data, dict):
        return data
    if "kind" not in data:
        raise Problem("kind", f"is missing. Use one of: {', '.join(table)}.")
    kind = str(_word(data["kind"]))
    if kind not in table:
        raise Problem("kind", f"is {kind}, which is unknown. {suggest(kind, table)} Your own kind needs --plugin.")
    return table[kind].model_validate({**data, "kind": kind})


def by_kind(table: dict[str, Any]) -> BeforeValidator:
    return BeforeValidator(lambda data: of_kind(table, data))
