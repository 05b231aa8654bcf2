"""Classify audio files with a .tflite export. It needs only ai-edge-litert, NumPy and soundfile.

python classify.py model.tflite street.wav
"""

import json
import sys
import zipfile

import numpy as np
import soundfile
from ai_edge_litert.interpreter import Interpreter


def read(path: str, rate: int) -> np.ndarray:
    """As mono, at the model's rate."""
    samples, file_rate = soundfile.read(path, dtype="float32", always_2d=True)
    mono = samples.mean(axis=1)
    if file_rate == rate:
        return mono
    count = round(len(mono) * rate / file_rate)
    return np.fft.irfft(np.fft.rfft(mono), count) * (count / len(mono))


def segments(samples: np.ndarray, length: int) -> list[np.ndarray]:
    """A short sound is repeated. The last segment ends with the sound, unless under a twentieth is left for it."""
    samples = np.resize(samples, max(len(samples), length))
    starts = list(range(0, len(samples) - length + 1, length))
    if len(samples) % length >= length / 20:
        starts.append(len(samples) - length)
    return [samples[start : start + length] for start in starts]


def main(model: str, *files: str) -> None:
    facts = json.loads(zipfile.ZipFile(model).read("tfasc.json"))
    classes = np.array(facts["classes"])
    classify = Interpreter(model).get_signature_runner()
    for file in files:
        pieces = segments(read(file, facts["sample_rate"]), facts["segment_samples"])
        outputs = [classify(waveform=piece[None].astype(np.float32)) for piece in pieces]
        probabilities = np.concatenate([output["probabilities"] for output in outputs])
        novelty = np.mean([output.get("novelty", 0) for output in outputs])
        if rule := facts["decisions"]:  # Several labels. An event counts if any segment has it.
            overall = probabilities.max(axis=0) if rule["hop_seconds"] else probabilities.mean(axis=0)
            label = ";".join(classes[overall >= rule["thresholds"]])
        else:
            overall = probabilities.mean(axis=0)
            label = "unknown" if novelty > 0 else classes[overall.argmax()]
        print(f"{file}\t{label}\t{overall.max():.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
