"""The run folder. `run.json` is its index, and is written last: a run is opened by that alone."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tfasc.errors import UserError, refuse
from tfasc.files import PARTIAL, fingerprint, library_versions, read_json, remove, write_json

FORMAT = 1
INDEX = "run.json"
RESULTS = ("config.yaml", "metrics.json", "predictions.csv", "report.html", "results.md", "results.tex")
FOLDERS = ("fits", "fusions", "models", "searches", "tensorboard", "work", "earlier")
LOG = "workers.log"
BEST = "best.yaml"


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


def read_index(folder: Path) -> dict[str, Any]:
    return read_versioned(folder / INDEX, FORMAT)


def write_index(folder: Path, index: dict[str, Any]) -> None:
    write_json(folder / INDEX, {**index, "format": FORMAT, "libraries": library_versions()})


def check(folder: Path) -> None:
    """Refuse a folder in which training would replace something that is not ours."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give --out a folder.")
    if (folder / INDEX).exists():
        read_index(folder)
        return
    refuse(
        f"{folder / name} exists, and {folder} is not a run of tfasc. Choose another --out."
        for name in (*RESULTS, *FOLDERS, LOG, BEST)
        if (folder / name).exists()
    )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the run for this process, and clear what a killed one left half written."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".tfasc.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"Another process is working on {folder}. Wait for it, or choose another --out.") from None
    try:
        check(folder)
        if not (folder / INDEX).exists():
            write_index(folder, {})
        for parent in (folder, *(folder / name for name in FOLDERS)):
            for partial in parent.glob(f"{PARTIAL}*"):
                remove(partial)
        yield
    finally:
        lock.release()


def slug(name: str) -> str:
    """A system's or fold's name as one safe, distinct component of a path."""
    safe = re.sub(r"[^\w+=.-]", "_", name).strip(".")[:80]
    return safe if safe == name else f"{safe}-{fingerprint(name)[:4]}"


def folder(out: str | Path | None, config: object, corpus: str | None) -> Path:
    """`out`, or else runs/CONFIG-CORPUS."""
    names = [Path(config).stem if isinstance(config, str | Path) else "run", Path(corpus or "").resolve().name]
    return Path(out).expanduser() if out else Path("runs", "-".join(dict.fromkeys(names)))
