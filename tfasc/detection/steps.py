"""Each file's probabilities at every step, kept so that no file is heard twice.

A file's steps are a zip archive. It holds one record for each step, and then what else the file showed.
"""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc import files
from tfasc.detection.clocks import HeaderTime, header_time
from tfasc.errors import UserError
from tfasc.inference.model import Model
from tfasc.inference.timelines import Steps

FORMAT = 1
RECORDS, FACTS = "steps", "facts.json"
MANY_CLASSES = 64  # With more, a probability takes one byte and not two.
READ_BYTES = 1 << 19
DAMAGE = (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


class FileFacts(NamedTuple):
    seconds: float
    warnings: dict[str, str]
    header: HeaderTime | None


def model_fingerprint(model: Model) -> str:
    """Of a model's files. One on a server is known by what it says of itself, and by its answer to one noise."""
    described = {name: str(values.tolist()) for name, values in model.info.items()}
    if not model.folder:
        noise = np.random.default_rng(0).uniform(-0.1, 0.1, model.segment_samples).astype(np.float32)
        return files.fingerprint(described, model.steps(noise, model.sample_rate).probabilities.tolist())
    if model.is_replaced():
        raise UserError(f"{model.folder} has changed since the model was opened. Open it again.")
    parts = sorted(model.folder.rglob("*")) if model.folder.is_dir() else [model.folder]
    return files.fingerprint(described, [files.checksum_of(part) for part in parts if part.is_file()])


def place(path: Path, model: str, channel: int | None) -> str:
    """Where a file's steps are kept. Recorders that start together give files of one name, size and date."""
    status = path.stat()
    digest = files.fingerprint(FORMAT, str(path), status.st_size, status.st_mtime_ns, channel)
    return f"{model}/{digest[:2]}/{digest[2:]}.zip"


def _record_type(classes: int) -> tuple[np.dtype, int]:
    """And the number that stands for a probability of 1."""
    level = "u1" if classes > MANY_CLASSES else "<u2"
    return np.dtype([("end", "<f8"), ("novelty", "<f4"), ("levels", level, (classes,))]), np.iinfo(level).max


def _records(steps: Steps) -> bytes:
    count, classes = steps.probabilities.shape
    record_type, certain = _record_type(classes)
    records = np.empty(count, record_type)
    records["end"] = steps.edges[1:]
    records["novelty"] = np.nan if steps.novelty is None else steps.novelty
    records["levels"] = np.rint(steps.probabilities * certain)
    return records.tobytes()


def write(model: Model, path: Path, channel: int | None, kept: Path, on_progress: Callable[[float], None]) -> FileFacts:
    """Hear a file, in memory that does not grow with its length. `on_progress` is told the seconds done."""
    intake = model.intake(path, channel=channel)
    with files.atomic(kept) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(RECORDS, "w") as records:
            for part in model.step_parts(intake):
                records.write(_records(part))
                on_progress(float(part.edges[-1]))
        facts = FileFacts(intake.seconds(), dict(model.warnings(intake)), header_time(path))
        archive.writestr(FACTS, json.dumps(facts._asdict()))
    return facts


def facts_if_whole(kept: Path) -> FileFacts | None:
    try:
        with zipfile.ZipFile(kept) as archive:
            if archive.testzip() or RECORDS not in archive.namelist():
                return None
            facts = json.loads(archive.read(FACTS))
    except DAMAGE:
        return None
    return FileFacts(facts["seconds"], facts["warnings"], facts["header"] and HeaderTime(*facts["header"]))


def read(kept: Path, classes: int) -> Iterator[Steps]:
    """A part at a time."""
    record_type, certain = _record_type(classes)
    size = max(READ_BYTES // record_type.itemsize, 1) * record_type.itemsize
    start = 0.0
    with zipfile.ZipFile(kept) as archive, archive.open(RECORDS) as file:
        while content := file.read(size):
            records = np.frombuffer(content, record_type)
            novelty = None if np.isnan(records["novelty"][0]) else records["novelty"]
            yield Steps(np.append(start, records["end"]), records["levels"] / certain, novelty)
            start = records["end"][-1]
