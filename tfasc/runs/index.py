"""A run's index, which is written last and by which alone it is opened, and the files that it vouches for."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tfasc.errors import UserError, refuse
from tfasc.files import (
    PARTIAL,
    encoded,
    fingerprint,
    library_versions,
    read_json,
    remove,
    write_json,
    write_text,
)
from tfasc.runs import migration
from tfasc.runs.names import BEST, FOLDERS, INDEX, LOG, RESULTS

FORMAT = 1
Index = dict[str, Any]


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """A JSON file of ours that carries a format version."""
    try:
        content = read_json(path)
        written = content["format"]
        newer = written > newest
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged, or was not written by tfasc.") from None
    if newer:
        raise UserError(f"{path} has format {written}, and this tfasc reads up to {newest}. Upgrade tfasc.")
    return content


def read_index(run: Path) -> Index:
    """With every entry that today's has, whichever tfasc wrote it."""
    return migration.index(run, read_versioned(run / INDEX, FORMAT))


def require(run: Path) -> None:
    if not (run / INDEX).is_file():
        raise UserError(f"{run} is not a run of tfasc: it has no {INDEX}.")


def has_index(run: Path) -> bool:
    return _has_content(run / INDEX)


def update_index(run: Path, **entries: Any) -> None:
    index = read_versioned(run / INDEX, FORMAT) if has_index(run) else {}
    write_json(run / INDEX, {**index, **entries, "format": FORMAT, "libraries": library_versions()})


def _has_content(path: Path) -> bool:
    """A power cut can leave a new file empty, or full of zeros."""
    return path.exists() and (path.is_dir() or bool(path.read_bytes().strip(b"\0")))


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def is_as_written(run: Path, index: Index, name: str) -> bool:
    """Whether the file holds what `write_files` put there."""
    path = run / name
    return path.is_file() and digest(path.read_bytes()) in (index["written"] or {}).get(name, ())


def _is_broken_json(path: Path) -> bool:
    try:
        json.loads(path.read_bytes())
    except ValueError:
        return path.suffix == ".json"
    return False


def is_the_users(run: Path, index: Index, name: str) -> bool:
    """Whether replacing the file would lose something that training cannot make again."""
    if not _has_content(run / name) or is_as_written(run, index, name):
        return False
    if index["written"] is None:  # The index records no digests, so it vouches for every file.
        return False
    return (run / name).is_dir() or not _is_broken_json(run / name)


def check(run: Path, replaced: Iterable[str]) -> None:
    """Refuse a folder in which writing the `replaced` files would lose something that is not ours."""
    if run.exists() and not run.is_dir():
        raise UserError(f"{run} is a file. Give --out a folder.")
    if not (run / INDEX).exists():
        refuse(
            f"{run / name} exists, and {run} is not a run of tfasc. Choose another --out."
            for name in (*RESULTS, *FOLDERS, LOG, BEST)
            if (run / name).exists()
        )
    elif has_index(run):
        index = read_index(run)
        refuse(
            f"{run / name} is not as tfasc wrote it, and would be replaced. Move it, or choose another --out."
            for name in replaced
            if is_the_users(run, index, name)
        )


def write_files(run: Path, texts: Mapping[str, str]) -> None:
    """Replace files at the top of a run, and record that they are ours. A kill at any point leaves that true."""
    check(run, texts)
    written = read_index(run)["written"] or {}
    for name in (*RESULTS, BEST):
        if (run / name).is_file() and not is_the_users(run, read_index(run), name):
            written[name] = [digest((run / name).read_bytes())]
    new = {name: [digest(encoded(text))] for name, text in texts.items()}
    update_index(run, written=written | {name: written.get(name, []) + new[name] for name in new})
    for name, text in texts.items():
        write_text(run / name, text)
    update_index(run, written=written | new)


@contextmanager
def locked(run: Path) -> Iterator[None]:
    """Hold the run for this process, and clear what a killed one left half written."""
    run.mkdir(parents=True, exist_ok=True)
    lock = FileLock(run / ".tfasc.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"Another process is working on {run}. Wait for it, or choose another --out.") from None
    try:
        if not (run / INDEX).exists():
            update_index(run, written={})
        elif not has_index(run):
            update_index(run)
        for parent in (run, *(run / name for name in FOLDERS)):
            for partial in parent.glob(f"{PARTIAL}*"):
                remove(partial)
        yield
    finally:
        lock.release()


def slug(name: str) -> str:
    """A system's or fold's name as one safe, distinct component of a path."""
    safe = re.sub(r"[^\w+=.-]", "_", name).strip(".")[:80]
    return safe if safe == name else f"{safe}-{fingerprint(name)[:4]}"
