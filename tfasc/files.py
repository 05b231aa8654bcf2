"""Fingerprints, and results that appear whole or not at all."""

import csv
import hashlib
import io
import json
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

Place = str | Path  # A file or folder, as a user may give it.
PARTIAL = ".tfasc-partial-"
SEAL = ".tfasc-seal.json"
CHECKSUM_BYTES = 1 << 22


def fingerprint(*parts: Any) -> str:
    """20 hex digits that change whenever any of the JSON-like parts does."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


@cache
def library_version(name: str) -> str:
    return version(name)


def library_versions() -> dict[str, str]:
    names = ("tfasc", "tensorflow", "keras", "numpy", "scikit-learn", "soxr")
    return {name: library_version(name) for name in names}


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


def checksum_of(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(CHECKSUM_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum


def is_whole(folder: Path) -> bool:
    """Whether `sealed` wrote this folder, and every file that it wrote is still as it was."""
    try:
        return all(checksum_of(folder / name) == checksum for name, checksum in read_json(folder / SEAL).items())
    except (OSError, ValueError):
        return False


@contextmanager
def sealed(folder: Path) -> Iterator[Path]:
    """Yield an empty folder for a task's result. It replaces a damaged `folder`, with a checksum of each file.

    Two workers of a cluster may do one task. The first to finish wins, and what that does to the other is no error.
    """
    try:
        with atomic(folder) as partial:
            partial.mkdir()
            yield partial
            files = [path for path in partial.rglob("*") if path.is_file()]
            write_json(partial / SEAL, {path.relative_to(partial).as_posix(): checksum_of(path) for path in files})
            if folder.exists() and not is_whole(folder):
                remove(folder)
    except OSError:
        if not is_whole(folder):
            raise


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_bytes(encoded(text))


def encoded(text: str) -> bytes:
    """A file name that is not valid Unicode is spelled out."""
    return text.encode(errors="backslashreplace")


def json_text(value: Any) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def write_json(path: Path, value: Any) -> None:
    write_text(path, json_text(value))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def delimited_text(rows: Iterable[Iterable[object]], separator: str) -> str:
    """Every cell exactly as it is, for programs to read."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def inert(cell: object) -> object:
    if not isinstance(cell, str) or re.fullmatch(r"-[\d.]+", cell):
        return cell
    return f"'{cell}" if re.match(r"\s*[=+\-@]", cell) else cell


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no cell is a spreadsheet formula: text that would be one gets a leading apostrophe."""
    return delimited_text((map(inert, row) for row in rows), ",")
