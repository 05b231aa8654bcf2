"""YAMNet as its makers trained it: a model of events, with 521 classes of AudioSet, run without TensorFlow."""

import hashlib
import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tfasc.corpora import download
from tfasc.errors import UserError
from tfasc.features.level import levelled
from tfasc.inference import lite
from tfasc.inference.inputs import Arrays, Call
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


def _facts(content: bytes) -> dict[str, Any]:
    classes = zipfile.ZipFile(io.BytesIO(content)).read(LABELS).decode().splitlines()
    decisions = Decisions(
        thresholds=[THRESHOLD] * len(classes),
        hop_seconds=HOP_SECONDS,
        reach_seconds=[REACH_SECONDS] * len(classes),
        by_peak=True,
    )
    return {
        "classes": classes,
        "sample_rate": SAMPLE_RATE,
        "segment_samples": PATCH_SAMPLES,
        "levelled": True,
        "decisions": decisions._asdict(),
    }


class _Classifier:
    def __init__(self, content: bytes) -> None:
        self._interpreter = Interpreter(model_content=content)
        self._interpreter.allocate_tensors()
        self._waveform = self._interpreter.get_input_details()[0]["index"]
        self._scores = self._interpreter.get_output_details()[0]["index"]

    def __call__(self, signature: str, patch: np.ndarray) -> Arrays:
        """The file gives nothing but its scores, so those are its embedding too."""
        self._interpreter.set_tensor(self._waveform, levelled(patch[None], np.mean)[0])
        self._interpreter.invoke()
        return {"embedding" if signature == "embed" else "probabilities": self._interpreter.get_tensor(self._scores)}


def open_model(file: Path) -> Call:
    content = _content(file)
    return lite.pooled(_facts(content), lambda: _Classifier(content))
