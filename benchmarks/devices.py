"""`default` and `small` as .tflite files on one core, beside the SavedModel."""

import os
from functools import partial
from pathlib import Path

import numpy as np

import tfasc
from benchmarks.common import Row, Setup, in_turns, peak_mb, tfasc_command
from tfasc import audio

# The most that each may take: megabytes of file and of memory, and seconds for ten of audio.
TARGETS = {"default": (10, 250, 10 / 200), "small": (1, 150, 10 / 1500)}


def _costs(config: str, run: Path, file: Path, sound: Path) -> list[Row]:
    most_file, most_memory, most_seconds = TARGETS[config]
    lite, saved = in_turns(*(partial(tfasc_command, "predict", model, sound) for model in (file, run)))
    model = tfasc.load(file)
    samples = np.concatenate(list(audio.file_blocks(sound, model.sample_rate)))
    (predicting,) = in_turns(partial(model.predict, samples, model.sample_rate), rounds=50)
    return [
        Row(f"{config}: from the command to its answer", lite, "the SavedModel", saved, 5),
        Row(f"{config}: peak memory", peak_mb("predict", file, sound), target=most_memory, unit="MB"),
        Row(f"{config}: 10 s of audio", predicting * 10 * model.sample_rate / len(samples), target=most_seconds),
        Row(f"{config}: file", file.stat().st_size / 1e6, target=most_file, unit="MB"),
    ]


def run(setup: Setup) -> list[Row]:
    store = {"feature_store": setup.scratch / "store", "simulate": False}
    runs = {
        name: tfasc.run(name, setup.data, setup.scratch / name, overrides=store, quiet=True).out for name in TARGETS
    }
    for folder in runs.values():
        tfasc_command("export", folder, folder.with_suffix(".tflite"))
    os.sched_setaffinity(0, {0})
    sound = audio.find(setup.data)[0]
    return [row for name, folder in runs.items() for row in _costs(name, folder, folder.with_suffix(".tflite"), sound)]
