"""What a deployed model is built from."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc.config import loading
from tfasc.config.features import AudioFormat, Features
from tfasc.corpora.trained_on import TrainedOn
from tfasc.errors import UserError
from tfasc.files import is_whole, read_json, write_json
from tfasc.scoring.decisions import Decisions
from tfasc.scoring.unknown import Rule

VERSION = 8  # Raise it when the same members would give another graph.
FILE = "assets.extra/blueprint.json"


class DeployedMember(NamedTuple):
    """One member of the system."""

    features: Features
    folder: Path


class Blueprint(NamedTuple):
    parts: list[DeployedMember]
    rule: str
    fusion: Path | None  # The folder with the rule's weights; None for a lone member.
    classes: list[str]
    audio_format: AudioFormat
    unknown: Rule | None
    silence_is_unknown: bool
    decisions: Decisions | None  # With several labels.
    trained_on: TrainedOn
    folder: Path
    task: str | None = None
    channel: int | None = None  # The one that it trained on, counted from 1. None for all channels, mixed.
    white_noise_is_unknown: bool = False
    is_for_clips: bool = False  # It has heard only isolated clips.
    correction: list[list[float]] | None = None  # The taps of the filter that `tfasc adapt` gave it.


def save(blueprint: Blueprint, model: Path) -> None:
    """Into a model's folder, which lies two levels below its run. So another form of it can be built later."""
    run = blueprint.folder.parents[1]

    def place(folder: Path) -> str:
        return folder.relative_to(run).as_posix()

    description = {
        "parts": [{"features": part.features.as_dict(), "folder": place(part.folder)} for part in blueprint.parts],
        "rule": blueprint.rule,
        "fusion": blueprint.fusion and place(blueprint.fusion),
        "classes": blueprint.classes,
        "audio_format": blueprint.audio_format._asdict(),
        "unknown": blueprint.unknown and blueprint.unknown._asdict(),
        "silence_is_unknown": blueprint.silence_is_unknown,
        "decisions": blueprint.decisions and blueprint.decisions._asdict(),
        "white_noise_is_unknown": blueprint.white_noise_is_unknown,
        "is_for_clips": blueprint.is_for_clips,
        "task": blueprint.task,
        "channel": blueprint.channel,
        "correction": blueprint.correction,
    }
    write_json(model / FILE, description)


def load(model: Path) -> Blueprint:
    run = model.parents[1]
    if not (model / FILE).is_file():
        raise UserError(f"{run} does not record what its model was built from, as it is of format 1. Train it again.")
    description = read_json(model / FILE)
    parts = [DeployedMember(loading.features(part["features"]), run / part["folder"]) for part in description["parts"]]
    fusion = description["fusion"] and run / description["fusion"]
    for folder in filter(None, [*(part.folder for part in parts), fusion]):
        if not is_whole(folder):
            raise UserError(f"{folder} is missing or damaged. Train the run again, which remakes only that.")
    return Blueprint(
        parts=parts,
        rule=description["rule"],
        fusion=fusion,
        classes=description["classes"],
        audio_format=AudioFormat(**description["audio_format"]),
        unknown=description["unknown"] and Rule(**description["unknown"]),
        silence_is_unknown=description["silence_is_unknown"],
        decisions=description["decisions"] and Decisions(**description["decisions"]),
        trained_on=TrainedOn.load(model),
        folder=model,
        white_noise_is_unknown=description.get("white_noise_is_unknown", False),
        is_for_clips=description.get("is_for_clips", False),
        task=description.get("task"),
        channel=description.get("channel"),
        correction=description.get("correction"),
    )


def probe(audio_format: AudioFormat) -> np.ndarray:
    """One segment of generated sound, for warming a model up and for checking it."""
    # RandomState's stream is frozen, so a later NumPy gives the sound that a stored model was checked with.
    noise = np.random.RandomState(0).standard_normal(audio_format.segment_samples)
    swell = 1.2 + np.sin(20 * np.arange(len(noise)) / audio_format.sample_rate)
    return (0.02 * noise * swell).astype(np.float32)
