"""What the last survey of a corpus worked out, kept in the feature store so that the next is quick."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tfasc.files import fingerprint, read_json, write_text

VERSION = 2  # Raise it when decoding, sketches, colours or linking change.


class Memory:
    """Without a store, it remembers nothing."""

    def __init__(self, store: Path | None, root: Path) -> None:
        self._store = store
        self._root = str(root.resolve())

    def _path(self, topic: str) -> Path | None:
        return self._store and self._store / f"audio-{fingerprint(VERSION, self._root, topic)}.json"

    def recall(self, topic: str) -> Any:
        """None if nothing, or nothing readable, was kept."""
        path = self._path(topic)
        try:
            return read_json(path) if path else None
        except (OSError, ValueError):
            return None

    def keep(self, topic: str, value: Any) -> None:
        if path := self._path(topic):
            write_text(path, json.dumps(value))

    def numbers(self, topic: str, inputs: Any, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """The integers that `compute` gives, worked out again only when the JSON-like `inputs` have changed."""
        key = fingerprint(inputs)
        kept = self.recall(topic)
        if kept and kept["key"] == key:
            return np.array(kept["numbers"], int)
        numbers = compute()
        self.keep(topic, {"key": key, "numbers": numbers.tolist()})
        return numbers
