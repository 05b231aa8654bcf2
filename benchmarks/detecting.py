"""`tfasc detect` from the command to its end, beside a plain script of YAMNet on the same files and cores."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import tfasc
from benchmarks.common import Row, Setup, in_turns, peak_mb, python, seconds, tfasc_command
from tfasc.features import weights

PEER, PEER_SCRIPT = "a script of YAMNet", Path(__file__).with_name("plain_yamnet.py")
RATE = 16_000
CALL_HZ = {"hoot": 400, "howl": 700, "cry": 1200, "chirp": 2500, "peep": 4000}
LONG_MINUTES = 10
SHORT_FILES, USUAL_HOURS = 10_000, 6  # With fewer hours, there are fewer short files in proportion.


def _call(hz: float, rate: int, rng: np.random.Generator) -> np.ndarray:
    """A warbling tone of about a second."""
    times = np.arange(round(rng.uniform(0.6, 1.5) * rate)) / rate
    pitch = hz * rng.uniform(0.9, 1.1) * (1 + 0.05 * np.sin(2 * np.pi * rng.uniform(4, 8) * times))
    return 0.1 * np.hanning(len(times)) * np.sin(2 * np.pi * np.cumsum(pitch) / rate)


def _minute(rate: int, rng: np.random.Generator) -> np.ndarray:
    """Dull noise, with one call."""
    white = rng.standard_normal(60 * rate + 1, np.float32)
    samples = rng.uniform(0.002, 0.01) * (white[1:] + 0.9 * white[:-1])
    call = _call(rng.choice(list(CALL_HZ.values())), rate, rng)
    start = rng.integers(len(samples) - len(call))
    samples[start : start + len(call)] += call
    return samples


def recordings(folder: Path, hours: float, minutes: int, rate: int = RATE, suffix: str = "flac") -> Path:
    """An even number of files, so that the peer can share them between two cores."""
    folder.mkdir()
    rng = np.random.default_rng([minutes, rate])
    for number in range(2 * max(round(30 * hours / minutes), 1)):
        samples = np.concatenate([_minute(rate, rng) for _ in range(minutes)])
        soundfile.write(folder / f"{number:05}.{suffix}", samples, rate)
    return folder


def detector(scratch: Path) -> Path:
    """A run of the config `detector`, on eight examples of each call."""
    rng = np.random.default_rng(0)
    for name, hz in CALL_HZ.items():
        (scratch / "examples" / name).mkdir(parents=True)
        for number in range(8):
            soundfile.write(scratch / "examples" / name / f"{name}{number}.wav", _call(hz, RATE, rng), RATE)
    unlabelled = recordings(scratch / "unlabelled", hours=1 / 3, minutes=5)
    words = ["--data", scratch / "examples", "--unlabelled", unlabelled, "--set", f"feature_store={scratch / 'store'}"]
    tfasc_command("train", *words, "--out", scratch / "detector")
    return scratch / "detector"


def _ours(model: Path, folder: Path) -> None:
    """Into a new folder, where nothing has been heard yet."""
    tfasc_command("detect", model, folder, "--out", tempfile.mkdtemp(dir=folder.parent))


def _peers(folder: Path) -> None:
    python(PEER_SCRIPT, weights.yamnet(), folder, folder.with_suffix(".csv"))


def long_files(run: Path, file: Path, at_16k: Path, at_48k: Path, cores: str) -> list[Row]:
    of_file, of_run, peer, of_wav, peer_of_wav = in_turns(
        partial(_ours, file, at_16k),
        partial(_ours, run, at_16k),
        partial(_peers, at_16k),
        partial(_ours, file, at_48k),
        partial(_peers, at_48k),
    )
    return [
        Row(f"detect, .tflite, {cores}", of_file, PEER, peer, 2),
        Row(f"detect, run, {cores}", of_run, PEER, peer, 1),
        Row(f"detect, .tflite, 48 kHz WAV, {cores}", of_wav, PEER, peer_of_wav, 1.5),
    ]


def short_files(file: Path, setup: Setup) -> list[Row]:
    """Links to a few hours of files. The peer hears those hours once, and both are timed once."""
    distinct = sorted(recordings(setup.scratch / "minutes", setup.hours, minutes=1).iterdir())
    many = setup.scratch / "many"
    many.mkdir()
    count = round(SHORT_FILES * setup.hours / USUAL_HOURS)
    for number in range(count):
        os.link(distinct[number % len(distinct)], many / f"{number:05}.flac")
    peer_by_hour = seconds(_peers, distinct[0].parent) * 60 / len(distinct)
    start = time.perf_counter()
    megabytes = peak_mb("detect", file, many, "--out", setup.scratch / "found")
    by_hour = (time.perf_counter() - start) * 60 / count
    return [
        Row(f"detect, {count:,} files of a minute: each hour", by_hour, PEER, peer_by_hour, 2),
        Row(f"detect, {count:,} files of a minute: memory in all", megabytes, target=500, unit="MB"),
    ]


def run(setup: Setup) -> list[Row]:
    trained = detector(setup.scratch)
    file = tfasc.export(trained, setup.scratch / "detector.tflite")
    at_16k = recordings(setup.scratch / "16k", setup.hours, LONG_MINUTES)
    at_48k = recordings(setup.scratch / "48k", setup.hours, LONG_MINUTES, rate=48_000, suffix="wav")
    cores = sorted(os.sched_getaffinity(0))
    rows = []
    for count, name in ((1, "one core"), (2, "two cores"))[: len(cores)]:
        os.sched_setaffinity(0, cores[:count])
        rows += long_files(trained, file, at_16k, at_48k, name)
    return rows + short_files(file, setup)
