"""pydantic's errors as sentences that start with the dotted key."""

import reprlib

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from tfasc.config.base import Problem


def _key_and_text(item: ErrorDetails) -> tuple[str, str]:
    path = [str(part) for part in item["loc"]]
    cause = item.get("ctx", {}).get("error")
    if isinstance(cause, Problem):
        path.append(cause.key)
    if item["type"] == "missing":
        text = "is missing."
    elif isinstance(cause, ValueError):
        text = str(cause)
    else:
        wanted = "should be a mapping of keys to values" if item["type"] == "model_type" else item["msg"]
        wanted = wanted.replace("Input ", "").replace("Tuple", "the list")
        text = f"is {reprlib.repr(item['input'])}, but {wanted}."
    return ".".join(path) or "The config", text


def explain(error: ValidationError) -> list[str]:
    sentences: dict[str, str] = {}
    for key, text in map(_key_and_text, error.errors()):
        # A list whose only item is wrong is also reported as too short.
        if not any(known.startswith(f"{key}.") for known in sentences):
            sentences[key] = f"{key} {text}"
    return list(sentences.values())
