"""A LiteRT file, run without TensorFlow. Like its makers' own models, it ends in a zip archive that describes it."""

import queue
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tfasc import runs
from tfasc.errors import UserError
from tfasc.inference import stored
from tfasc.inference.inputs import Arrays, Call, joined_rows, side_by_side
from tfasc.runtime import quiet

FORMAT = 2  # Format 1 has no `verdict`, and no TFLite Model Metadata.
MAX_INTERPRETERS = 64  # Each takes its own memory, and is made only when a core has work for it.
FACTS = "tfasc.json"
RowScorer = Callable[[str, np.ndarray], Arrays]  # A signature and one segment -> outputs of one row.


def read_facts(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise UserError(f"{file} does not exist. Write it with: tfasc export RUN {file}")
    with file.open("rb") as opened:
        try:
            with zipfile.ZipFile(opened) as archive:
                if damaged := archive.testzip():
                    raise zipfile.BadZipFile(damaged)
                member: Any = zipfile.Path(archive, archive.getinfo(FACTS).filename)
                return runs.read_versioned(member, FORMAT)
        except UserError:
            raise
        except Exception:  # A wrong bit in a zip record may ask for a password, a codec or a place that is not there.
            raise UserError(f"{file} is damaged, cut short or not written by tfasc. Copy or export it again.") from None


def _as_row(value: Any) -> np.ndarray:
    """With text as bytes, as a SavedModel gives it."""
    row = np.array([value])
    return np.char.encode(row) if row.dtype.kind == "U" else row


def _interpreter(content: bytes) -> Any:
    interpreter = Interpreter(model_content=content)
    interpreter.allocate_tensors()
    return interpreter.get_signature_runner()


def runner(content: bytes) -> Any:
    """A function from `waveform`, [1, segment_samples], to the outputs by name."""
    with quiet():  # A process's first interpreter announces its delegate.
        return _interpreter(content)


def pooled(facts: dict[str, Any], new_scorer: Callable[[], RowScorer]) -> Call:
    """A model of these facts. An interpreter serves one thread at a time, so each busy core gets its own."""
    info = {name: _as_row(value) for name, value in stored.info(facts, given={}).items()}
    idle: queue.SimpleQueue[RowScorer] = queue.SimpleQueue()
    with quiet():  # A process's first interpreter announces its delegate.
        idle.put(new_scorer())

    def call(signature: str, inputs: Arrays) -> Arrays:
        if signature == "info":
            return info
        try:
            score = idle.get_nowait()
        except queue.Empty:
            score = new_scorer()
        rows = [score(signature, segment) for segment in inputs["waveform"]]
        idle.put(score)
        return joined_rows(rows)

    return side_by_side(call, MAX_INTERPRETERS)


def open_model(file: Path) -> Call:
    facts = read_facts(file)
    # Read and not mapped, so that replacing the file cannot disturb a model that is in use.
    content = file.read_bytes()
    if zlib.crc32(memoryview(content)[: facts["model_bytes"]]) != facts["model_crc32"]:
        raise UserError(f"{file} is damaged. Copy or export it again.")

    def new_scorer() -> RowScorer:
        run = _interpreter(content)
        return lambda signature, segment: run(waveform=segment[None])

    return pooled(facts, new_scorer)
