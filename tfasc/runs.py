"""The run folder. `run.json` is its index, and is written last: a run is opened by that alone."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tfasc.errors import UserError, refuse
from tfasc.files import (
    PARTIAL,
    atomic,
    encoded,
    fingerprint,
    library_versions,
    read_json,
    remove,
    write_json,
    write_text,
)

FORMAT = 1
INDEX = "run.json"
CONFIG, METRICS, PREDICTIONS, REPORT = "config.yaml", "metrics.json", "predictions.csv", "report.html"
MARKDOWN, LATEX = "results.md", "results.tex"
RESULTS = (CONFIG, METRICS, PREDICTIONS, REPORT, MARKDOWN, LATEX)
EARLIER, RECORDS = "earlier", "records"
FOLDERS = ("conditions", "fits", "fusions", "models", "searches", "tensorboard", "work", EARLIER, RECORDS)
LOG = "workers.log"
BEST = "best.yaml"
REVIEW, REVIEW_MANIFEST, REVIEW_DECISIONS = "review", "manifest.csv", "decisions.jsonl"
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
    return read_versioned(run / INDEX, FORMAT)


def require(run: Path) -> None:
    if not (run / INDEX).is_file():
        raise UserError(f"{run} is not a run of tfasc: it has no {INDEX}.")


def has_index(run: Path) -> bool:
    return _has_content(run / INDEX)


def update_index(run: Path, **entries: Any) -> None:
    index = read_index(run) if has_index(run) else {}
    write_json(run / INDEX, {**index, **entries, "format": FORMAT, "libraries": library_versions()})


def _has_content(path: Path) -> bool:
    """A power cut can leave a new file empty, or full of zeros."""
    return path.exists() and (path.is_dir() or bool(path.read_bytes().strip(b"\0")))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def is_as_written(run: Path, index: Index, name: str) -> bool:
    """Whether the file holds what `write_files` put there."""
    path = run / name
    return path.is_file() and _digest(path.read_bytes()) in index.get("written", {}).get(name, ())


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
    if "written" not in index:  # The index records no digests, so it vouches for every file.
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
    written = read_index(run).get("written", {})
    for name in (*RESULTS, BEST):
        if (run / name).is_file() and not is_the_users(run, read_index(run), name):
            written[name] = [_digest((run / name).read_bytes())]
    new = {name: [_digest(encoded(text))] for name, text in texts.items()}
    update_index(run, written=written | {name: written.get(name, []) + new[name] for name in new})
    for name, text in texts.items():
        write_text(run / name, text)
    update_index(run, written=written | new)


def keep_earlier(run: Path, key: str) -> Path:
    """The fits of another config stay in the run. This keeps the config, results and index that go with them."""
    kept = run / EARLIER / slug(key)
    if not kept.exists():
        with atomic(kept) as partial:
            partial.mkdir()
            for name in (INDEX, CONFIG, METRICS, PREDICTIONS):
                if (run / name).exists():
                    shutil.copy(run / name, partial)
    others = [name for name in read_index(run).get("earlier", []) if name != kept.name]
    update_index(run, earlier=[*others, kept.name])
    return kept


def earlier_states(run: Path) -> list[Path]:
    """Those that it still has, oldest first."""
    names = read_index(run).get("earlier", []) if has_index(run) else []
    states = [owner(run) / EARLIER / Path(name).name for name in names]
    return [state for state in states if has_index(state)]


def with_own_folds(tree: dict[str, Any], file: Path) -> dict[str, Any]:
    """A run's config.yaml keeps the folds of the state that it lies in, wherever that has been moved."""
    state = file.resolve().parent
    if file.name != CONFIG or not has_index(state):
        return tree
    index = read_index(state)
    dealing = index.get("dealing")
    is_edited = tree.get("keep_folds") not in (None, index.get("keep_folds"))
    if not dealing or dealing["is_given"] or is_edited:
        return tree
    return {**tree, "keep_folds": str(state)}


def owner(state: Path) -> Path:
    """The run that holds the folders which this index names: itself, or the run that it is an earlier state of."""
    above = state.resolve().parent
    is_earlier_state = above.name == EARLIER and not any((state / name).exists() for name in ("models", "fits"))
    return above.parent if is_earlier_state else state


def record_folder(run: Path) -> Path | None:
    """Where the record of its corpus is, for a run or one of its earlier states. An earlier tfasc wrote none."""
    require(run)
    record = read_index(run).get("record")
    return owner(run) / RECORDS / Path(record).name if record else None


def deployed_model(run: Path) -> Path:
    """The SavedModel of a run, or of one of its earlier states."""
    deployed = read_index(run).get("deployed")
    if not deployed:
        raise UserError(
            f"{run} has no deployed model: its training has not finished, or its config says `deploy: none`."
        )
    return owner(run) / "models" / Path(deployed["model"]).name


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
