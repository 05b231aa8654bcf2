"""The options in an address, which are those of `tfasc predict`."""

from typing import TypeVar

import pydantic
from starlette.requests import HTTPConnection

from tfasc.errors import UserError, suggest


class PredictQuery(pydantic.BaseModel, extra="forbid"):
    min_confidence: float = 0.0
    unknown: bool = True
    channel: int | None = None


class TimelineQuery(PredictQuery):
    hop: float | None = None
    steps: bool = False
    anyway: bool = False


class StreamQuery(TimelineQuery):
    sample_rate: int | None = None
    channels: int | None = None
    encoding: str | None = None
    timeline: bool = False


Query = TypeVar("Query", bound=PredictQuery)


def read(connection: HTTPConnection, kind: type[Query]) -> Query:
    try:
        return kind.model_validate(dict(connection.query_params))
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        name = problem["loc"][0]
        if name not in kind.model_fields:
            raise UserError(f"{name} is not an option here. {suggest(name, kind.model_fields)}") from None
        raise UserError(f"The option {name} is wrong. {problem['msg']}.") from None
