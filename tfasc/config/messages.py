"""pydantic's errors as sentences that start with the dotted key."""

import reprlib

from pydantic import ValidationError


def explain(error: ValidationError) -> list[str]:
    sentences: dict[str, str] = {}
    for item in error.errors():
        path, cause = [str(part) for part in item["loc"]], item.get("ctx", {}).get("error")
        if item["type"] == "missing":
            text = "is missing."
        elif isinstance(cause, ValueError):
            path += [cause.key] if hasattr(cause, "key") else []
            text = str(cause)
        else:
            wanted = "should be a mapping of keys to values" if item["type"] == "model_type" else item["msg"]
            text = f"is {reprlib.repr(item['input'])}, but {wanted.replace('Input ', '').replace('Tuple', 'the list')}."
        key = ".".join(path) or "The config"
        # A list whose only item is wrong is also reported as too short.
        if not any(known.startswith(f"{key}.") for known in sentences):
            sentences[key] = f"{key} {text}"
    return list(sentences.values())
