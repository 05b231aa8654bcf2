"""Features of one 10 s recording, on one core."""

from functools import partial
from pathlib import Path

import numpy as np
import soxr

import tfasc
from benchmarks import scripts
from benchmarks.common import Row, Setup, in_turns, python
from benchmarks.scripts import RATE
from tfasc import audio, runtime
from tfasc.config import loading
from tfasc.config.features import YAMNET_RATE, Compare
from tfasc.features import compare

WARM_ROUNDS = 30
PYWAVELETS = "PyWavelets, one call per level"
TARGETS = {"wpte": 10, "wef": 7}


def _check_agreement(ours: partial, peer: partial) -> None:
    assert np.corrcoef(ours().ravel(), peer().ravel())[0, 1] > 0.999


def _wavelets(x: np.ndarray, kind: str) -> list[Row]:
    """As training computes them, with XLA, and as an export or `tfasc features` does."""
    from tfasc.features import whole

    peer = partial(scripts.wavelet_frames, x, kind)
    compiled = partial(tfasc.extract, x, RATE, kind)
    plain = partial(whole.features, [x], RATE, loading.features({"kind": kind}), xla=False)
    _check_agreement(compiled, peer)
    _check_agreement(plain, peer)
    with_xla, without_xla, theirs = in_turns(compiled, plain, peer, rounds=WARM_ROUNDS)
    return [
        Row(f"{kind} frames", with_xla, PYWAVELETS, theirs, TARGETS[kind]),
        Row(f"{kind} frames, without XLA", without_xla, PYWAVELETS, theirs),
    ]


def _logmel(x: np.ndarray) -> Row:
    ours = partial(tfasc.extract, x, RATE, "logmel")
    peer = partial(scripts.logmel, x, RATE)
    _check_agreement(ours, peer)
    times = in_turns(ours, peer, rounds=WARM_ROUNDS)
    return Row("logmel frames", times[0], "librosa", times[1], 2)


def _cold(file: Path, scratch: Path) -> Row:
    ours = ["-m", "tfasc", "features", file, "--kind=wef", "--force", "--out", scratch / "ours.npy"]
    script = "import sys, numpy, soundfile; from benchmarks import scripts; "
    script += "x = soundfile.read(sys.argv[1], dtype='float32', always_2d=True)[0].mean(axis=1); "
    script += "numpy.save(sys.argv[2], scripts.wavelet_frames(x, 'wef'))"
    times = in_turns(partial(python, *ours), partial(python, "-c", script, file, scratch / "theirs.npy"))
    return Row("wef frames of one file, from the command to the end", times[0], PYWAVELETS, times[1])


def _yamnet(x: np.ndarray) -> list[Row]:
    """The same weights on both sides. Ours has its default, patches side by side, and also theirs."""
    at_its_rate = soxr.resample(x, RATE, YAMNET_RATE)
    peer = partial(scripts.keras_yamnet(), at_its_rate)
    adjacent = partial(tfasc.extract, at_its_rate, YAMNET_RATE, "yamnet")
    overlapping = partial(adjacent, hop_seconds=0.48)
    published = peer().numpy()
    np.testing.assert_allclose(overlapping()[: len(published)], published, atol=1e-2)
    adjacent()
    times = in_turns(adjacent, overlapping, peer, rounds=WARM_ROUNDS)
    name = "Keras, with overlapping patches"
    return [Row("YAMNet", times[0], name, times[2], 3), Row("YAMNet, overlapping too", times[1], name, times[2])]


def _compare(x: np.ndarray) -> list[Row]:
    views = [Compare(kind="compare", view=view) for view in ("episodes", "summary")]
    works: list[partial] = [partial(compare.extract, x, RATE, views[:count]) for count in (1, 2)]
    works += [partial(scripts.compare_episodes, x), partial(scripts.compare_summary, x)]
    one, both, episodes, summary = in_turns(*works, rounds=5)
    return [
        Row("ComParE episodes", one, "openSMILE, one call each", episodes, 2),
        Row("ComParE summary and episodes", both, "openSMILE, one call each", episodes + summary, 2.5),
    ]


def run(setup: Setup) -> list[Row]:
    runtime.confine(threads=1, gpu=None)
    file = audio.find(setup.data)[0]
    x = np.concatenate(list(audio.file_blocks(file, RATE)))
    framed = [*_wavelets(x, "wpte"), *_wavelets(x, "wef"), _logmel(x)]
    return [*framed, _cold(file, setup.scratch), *_yamnet(x), *_compare(x)]
