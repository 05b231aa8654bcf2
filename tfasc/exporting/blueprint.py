"""What a deployed model is built from."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc.config.features import AudioFormat, Features
from tfasc.corpora.trained_on import TrainedOn
from tfasc.scoring.decisions import Decisions
from tfasc.scoring.unknown import Rule

VERSION = 2  # Raise it when the same members would give another graph.


class Part(NamedTuple):
    """One member of the system."""

    features: Features
    folder: Path


class Blueprint(NamedTuple):
    parts: list[Part]
    rule: str
    fusion: Path | None  # The folder with the rule's weights; None for a lone member.
    classes: list[str]
    audio_format: AudioFormat
    unknown: Rule | None
    silence_is_unknown: bool
    decisions: Decisions | None  # With several labels.
    trained_on: TrainedOn
    folder: Path


def probe(audio_format: AudioFormat) -> np.ndarray:
    """One segment of generated sound, for warming a model up and for checking it."""
    # RandomState's stream is frozen, so a later NumPy gives the sound that a stored model was checked with.
    noise = np.random.RandomState(0).standard_normal(audio_format.segment_samples)
    swell = 1.2 + np.sin(20 * np.arange(len(noise)) / audio_format.sample_rate)
    return (0.02 * noise * swell).astype(np.float32)
