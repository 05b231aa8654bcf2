"""A LiteRT file, run without TensorFlow. Like its makers' own models, it ends in a zip archive that describes it."""

import json
import queue
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tfasc import runs
from tfasc.errors import UserError
from tfasc.inference import stored
from tfasc.inference.inputs import Arrays, Call
from tfasc.inference.lanes import side_by_side
from tfasc.runtime import quiet

FORMAT = 1
MAX_INTERPRETERS = 4  # Each takes its own memory.
FACTS, LABELS = "tfasc.json", "labels.txt"


def read_facts(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise UserError(f"{file} does not exist. Write it with: tfasc export RUN {file}")
    try:
        with zipfile.ZipFile(file) as archive:
            member: Any = zipfile.Path(archive, archive.getinfo(FACTS).filename)
            return runs.read_versioned(member, FORMAT)
    except (zipfile.BadZipFile, zlib.error, KeyError):
        raise UserError(f"{file} is cut short, or was not written by tfasc: it lacks {FACTS}.") from None


def _info(facts: dict[str, Any]) -> Arrays:
    """As a SavedModel's signature of that name."""
    row = {
        "classes": [name.encode() for name in facts["classes"]],
        "client_features": b"{}",
        "sample_rate": facts["sample_rate"],
        "segment_samples": facts["segment_samples"],
        "levelled": facts["levelled"],
        "format": stored.FORMAT,
        "decisions": json.dumps(facts["decisions"]).encode(),
    }
    return {name: np.array([value]) for name, value in row.items()}


def _interpreter(content: bytes) -> Any:
    interpreter = Interpreter(model_content=content)
    interpreter.allocate_tensors()
    return interpreter.get_signature_runner()


def runner(content: bytes) -> Any:
    """A function from `waveform`, [1, segment_samples], to the outputs by name."""
    with quiet():  # A process's first interpreter announces its delegate.
        return _interpreter(content)


def open_model(file: Path) -> Call:
    facts = read_facts(file)
    # Read and not mapped, so that replacing the file cannot disturb a model that is in use.
    content = file.read_bytes()
    if zlib.crc32(memoryview(content)[: facts["model_bytes"]]) != facts["model_crc32"]:
        raise UserError(f"{file} is damaged. Copy or export it again.")
    idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
    idle.put(runner(content))

    def call(signature: str, inputs: Arrays) -> Arrays:
        if signature == "info":
            return _info(facts)
        try:
            run = idle.get_nowait()
        except queue.Empty:
            run = _interpreter(content)
        rows = [run(waveform=segment[None]) for segment in inputs["waveform"]]
        idle.put(run)
        return {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}

    return side_by_side(call, MAX_INTERPRETERS)
