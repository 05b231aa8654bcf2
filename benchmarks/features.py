"""Features of one 10 s recording, on one core."""

import numpy as np

import tfasc
from benchmarks import scripts
from benchmarks.common import Row, Setup, seconds
from benchmarks.scripts import RATE
from tfasc import audio, runtime
from tfasc.config.features import Compare
from tfasc.features import compare


def run(setup: Setup) -> list[Row]:
    runtime.confine(threads=1, gpu=None)
    x = np.concatenate(list(audio.file_blocks(audio.find(setup.data)[0], RATE)))
    rows = []
    for kind in ("wpte", "wef"):
        ours, theirs = (
            seconds(*work, repeats=30) for work in ((tfasc.extract, x, RATE, kind), (scripts.wavelet_frames, x, kind))
        )
        rows.append(Row(f"{kind.upper()} frames", ours, "PyWavelets, one call per level", theirs, 4))
    ours, theirs = (seconds(work, x, RATE, repeats=30) for work in (tfasc.extract, scripts.logmel))
    rows.append(Row("log-mel", ours, "librosa", theirs, 2))
    views = [Compare(kind="compare", view=view) for view in ("episodes", "summary")]
    episodes, summary = (seconds(work, x, repeats=3) for work in (scripts.compare_episodes, scripts.compare_summary))
    one, both = (seconds(compare.extract, x, RATE, views[:count], repeats=3) for count in (1, 2))
    return [
        *rows,
        Row("ComParE episodes", one, "openSMILE, one call each", episodes, 2),
        Row("ComParE summary and episodes", both, "openSMILE, one call each", episodes + summary, 2.5),
    ]
