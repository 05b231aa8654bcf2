"""`default` and `small` as .tflite files on one core, beside the SavedModel."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import tfasc
from benchmarks.common import Row, Setup, in_turns, peak_mb, tfasc_command
from tfasc import audio, runs
from tfasc.config import loading
from tfasc.corpora.corpus import survey
from tfasc.exporting import blueprint
from tfasc.features.hearings import Hearing, Named, SegmentId, heard
from tfasc.files import read_json
from tfasc.inference import lite, stored
from tfasc.runtime import start_tensorflow

# The most that each may take: megabytes of file and of memory, and seconds for ten of audio.
TARGETS = {"default": (10, 250, 10 / 200), "small": (1, 150, 10 / 1500)}


def costs(config: str, run: Path, sound: Path) -> list[Row]:
    file = run.with_suffix(".tflite")
    tfasc_command("export", run, file)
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


def _fold_as_tflite(run: Path, fold: str) -> Any:
    """The system that this fold tested, as a function from `waveform` to its outputs."""
    start_tensorflow()
    from tfasc.exporting import lite_file

    index = runs.read_index(run)
    system = index["deployed"]["system"]
    folders = [run / index["systems"][name][fold] for name in loading.load(run / runs.CONFIG).parts(system)]
    deployed = blueprint.load(runs.deployed_model(run))
    parts = [part._replace(folder=folder) for part, folder in zip(deployed.parts, folders)]
    tested = deployed._replace(parts=parts, fusion=run / index["systems"][system][fold])
    return lite.runner(lite_file.in_few_bits(lite_file.converted(tested)).packed())


def errors(run: Path) -> list[Row]:
    """Of each fold's system as a .tflite file, beside what training printed. The run has the condition `phone`."""
    config = loading.load(run / runs.CONFIG)
    corpus = survey(config, remember=False)
    facts = stored.read_facts(runs.deployed_model(run))
    rate, length = facts["sample_rate"], facts["segment_samples"]
    by_hearing: dict[Hearing | None, list[float]] = {None: [], Named("phone"): []}
    for fold in corpus.folds:
        classify = _fold_as_tflite(run, fold.name)
        for hearing, by_fold in by_hearing.items():
            answers = []
            for blocks in audio.read_each([corpus.excerpts[number] for number in fold.test], rate):
                segments = [heard(hearing, each, rate, SegmentId("0", 0)) for _, each in audio.segments(blocks, length)]
                by_segment = [classify(waveform=each[None])["probabilities"] for each in segments]
                answers.append(np.mean(by_segment, axis=0).argmax())
            by_fold.append(100 * np.mean(answers != corpus.labels[fold.test]))
    printed = read_json(run / runs.METRICS)["systems"][config.deployed]
    expected = {"as recorded": printed["accuracy"], "phone": printed["conditions"]["phone"]["accuracy"]}
    return [
        Row(f"{run.name}: error, {name}", float(np.mean(by_fold)), "as trained", 100 - 100 * accuracy, unit="%")
        for by_fold, (name, accuracy) in zip(by_hearing.values(), expected.items())
    ]


def run(setup: Setup) -> list[Row]:
    settings = {"feature_store": setup.scratch / "store", "simulate": False, "conditions": ["phone"]}
    folders = [
        tfasc.run(name, setup.data, setup.scratch / name, overrides=settings, quiet=True).out for name in TARGETS
    ]
    rows = [row for folder in folders for row in errors(folder)]
    os.sched_setaffinity(0, {0})
    return rows + [
        row for name, folder in zip(TARGETS, folders) for row in costs(name, folder, audio.find(setup.data)[0])
    ]
