"""YAMNet as its makers trained it: a model of events, with 521 classes of AudioSet, run without TensorFlow."""

import hashlib
import io
import queue
import zipfile
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tfasc.corpora import download
from tfasc.errors import UserError
from tfasc.features.level import levelled
from tfasc.inference import stored
from tfasc.inference.inputs import Arrays, Call, side_by_side
from tfasc.inference.lite import MAX_INTERPRETERS
from tfasc.runtime import quiet
from tfasc.scoring.decisions import Decisions

LABELS = "yamnet_label_list.txt"
SAMPLE_RATE = 16_000
PATCH_SAMPLES = 15_600
HOP_SECONDS = 0.48
# docs/pretrained.md says how these two, and levelling, were chosen.
THRESHOLD = 0.3
REACH_SECONDS = 0.96


def _content(file: Path) -> bytes:
    content = file.read_bytes()
    (checksum,) = download.entry("yamnet")["archives"].values()
    if f"sha256:{hashlib.sha256(content).hexdigest()}" != checksum:
        raise UserError(f"{file} is damaged, or is not YAMNet. Delete it, and run: tfasc download yamnet")
    return content


def _info(content: bytes) -> Arrays:
    classes = zipfile.ZipFile(io.BytesIO(content)).read(LABELS).decode().splitlines()
    decisions = Decisions(
        thresholds=[THRESHOLD] * len(classes),
        hop_seconds=HOP_SECONDS,
        reach_seconds=[REACH_SECONDS] * len(classes),
        by_peak=True,
    )
    facts = {
        "classes": classes,
        "sample_rate": SAMPLE_RATE,
        "segment_samples": PATCH_SAMPLES,
        "levelled": True,
        "decisions": decisions._asdict(),
    }
    return {name: np.array([_encoded(value)]) for name, value in stored.info(facts, given={}).items()}


def _encoded(value: object) -> np.ndarray:
    values = np.array(value)
    return np.char.encode(values) if values.dtype.kind == "U" else values


class _Classifier:
    def __init__(self, content: bytes) -> None:
        self._interpreter = Interpreter(model_content=content)
        self._interpreter.allocate_tensors()
        self._waveform = self._interpreter.get_input_details()[0]["index"]
        self._scores = self._interpreter.get_output_details()[0]["index"]

    def __call__(self, patch: np.ndarray) -> np.ndarray:
        """[samples] -> [1, classes]"""
        self._interpreter.set_tensor(self._waveform, patch)
        self._interpreter.invoke()
        return self._interpreter.get_tensor(self._scores)


def open_model(file: Path) -> Call:
    """The file gives nothing but its scores, so those are its embedding too."""
    content = _content(file)
    info = _info(content)
    idle: queue.SimpleQueue[_Classifier] = queue.SimpleQueue()
    with quiet():
        idle.put(_Classifier(content))

    def call(signature: str, inputs: Arrays) -> Arrays:
        if signature == "info":
            return info
        try:
            classify = idle.get_nowait()
        except queue.Empty:
            classify = _Classifier(content)
        scores = np.concatenate([classify(patch) for patch in levelled(inputs["waveform"], np.mean)])
        idle.put(classify)
        return {"embedding" if signature == "embed" else "probabilities": scores}

    return side_by_side(call, MAX_INTERPRETERS)
