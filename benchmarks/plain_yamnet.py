"""The peer of `detecting`: the makers' int8 YAMNet in LiteRT, at its published hop. It imports nothing of tfasc.

python plain_yamnet.py MODEL FOLDER TABLE

Each core has a process with one interpreter, which takes whole files. It decodes and resamples as tfasc does.
"""

import csv
import multiprocessing
import os
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile
import soxr
from ai_edge_litert.interpreter import Interpreter

RATE, PATCH, HOP = 16_000, 15_600, 7_680
DOG, THRESHOLD = 69, 0.3


@cache
def _interpreter(model: str) -> Interpreter:
    interpreter = Interpreter(model, num_threads=1)
    interpreter.allocate_tensors()
    return interpreter


def dogs(model: str, path: Path) -> list[tuple[Path, float, float]]:
    integers, rate = soundfile.read(path, dtype="int16")  # Quicker than asking libsndfile for floats.
    samples = np.multiply(integers, 2**-15, dtype=np.float32)
    if rate != RATE:
        samples = soxr.resample(samples, rate, RATE)
    interpreter = _interpreter(model)
    waveform = interpreter.tensor(interpreter.get_input_details()[0]["index"])
    scores = interpreter.tensor(interpreter.get_output_details()[0]["index"])
    found = []
    for start in range(0, len(samples) - PATCH + 1, HOP):
        waveform()[:] = samples[start : start + PATCH]
        interpreter.invoke()
        score = float(scores()[0, DOG])
        if score >= THRESHOLD:
            found.append((path, start / RATE, score))
    return found


def main(model: str, folder: str, table: str) -> None:
    cores = len(os.sched_getaffinity(0))
    with multiprocessing.get_context("fork").Pool(cores) as pool, open(table, "w", newline="") as file:
        for rows in pool.imap(partial(dogs, model), sorted(Path(folder).iterdir())):
            csv.writer(file).writerows(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
