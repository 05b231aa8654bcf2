"""Fingerprints, and results that appear whole or not at all."""

import csv
import hashlib
import io
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

PARTIAL = ".tfasc-partial-"


def fingerprint(*parts: Any) -> str:
    """20 hex digits that change whenever any of the JSON-like parts does."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("tfasc", "tensorflow", "keras", "numpy", "scikit-learn", "soxr")}


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name for a file or folder, and rename it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        os.replace(partial, path)
    finally:
        remove(partial)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def csv_text(rows: Iterable[Sequence[object]], separator: str = ",") -> str:
    """CSV in which no cell is a spreadsheet formula: text that would be one gets a leading apostrophe."""

    def inert(cell: object) -> object:
        formula = isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) and not re.fullmatch(r"-[\d.]+", cell)
        return f"'{cell}" if formula else cell

    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(map(inert, row) for row in rows)
    return out.getvalue()
