"""`default` beside the released `default`: training from cold, and predicting a batch."""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import ROUNDS, Row, Setup, in_turns, python, released_code
from tfasc import audio
from tfasc.files import remove

BATCH = 32
PREDICT = """
import statistics, sys, timeit, soundfile, tfasc
model = tfasc.load(sys.argv[1])
sounds, rates = zip(*(soundfile.read(file, dtype="float32") for file in sys.argv[2:]))
model.predict(list(sounds), rates[0])
times = timeit.repeat(lambda: model.predict(list(sounds), rates[0]), number=1, repeat=5)
print(statistics.median(times) / len(sounds))
"""


def _from_cold(data: Path, folder: Path, code: Path | None) -> None:
    remove(folder)
    words = ["train", "--data", data, "--out", folder / "run", f"--set=feature_store={folder / 'store'}"]
    python("-m", "tfasc", *words, code=code)


def run(setup: Setup) -> list[Row]:
    codes = {setup.scratch / "today": None, setup.scratch / "then": released_code(setup)}
    cold = in_turns(*(partial(_from_cold, setup.data, folder, code) for folder, code in codes.items()))
    files = audio.find(setup.data)[:BATCH]
    by_round = [
        [float(python("-c", PREDICT, folder / "run", *files, code=code)) for folder, code in codes.items()]
        for _ in range(ROUNDS)
    ]
    ours, theirs = np.median(by_round, axis=0)
    return [
        Row("default, from cold", cold[0], "the release", cold[1], 1),
        Row(f"default, each of a batch of {BATCH}", ours, "the release", theirs, 2),
    ]
