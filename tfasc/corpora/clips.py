"""Telling isolated clips from scenes. A classifier of clips has heard no background, and so gives it a class."""

from pathlib import Path

import numpy as np

from tfasc import audio
from tfasc.config.run import Config
from tfasc.corpora.checked import Corpus
from tfasc.corpora.inspection import Memory
from tfasc.corpora.listing import plain_spelling
from tfasc.corpora.readers.labelling import BACKGROUND_NAMES
from tfasc.findings import Finding, note, warning

LONGEST_CLIP_SECONDS = 15
FRAME_SECONDS = 0.1
QUIET_DB = 20  # Under a recording's loudest frame.
QUIET_SHARE = 0.25  # A recording with this much quiet time is an isolated sound.
ISOLATED_SHARE = 0.3  # Of the recordings. ESC-10 and Kitchen20 have over 0.4, and TUT's scenes 0.05.
MAX_JUDGED = 200
TO_DETECT = "To find its sounds in long audio: tfasc train --data examples --unlabelled recordings."
FOR_CLIPS = (
    f"These results are for isolated clips. The model has heard no plain background, and would label it. {TO_DETECT} "
    "If the recordings are scenes, set clips=false."
)


def _is_isolated(corpus: Corpus, index: int) -> bool:
    info = corpus.infos[index]
    if info.seconds > LONGEST_CLIP_SECONDS:
        return False
    decoded = audio.read_each([corpus.excerpts[index]], info.sample_rate)
    samples = np.concatenate([block for blocks in decoded for block in blocks])
    frames = np.array_split(samples, max(round(info.seconds / FRAME_SECONDS), 1))
    powers = np.array([frame.var() for frame in frames])
    is_quiet = powers < powers.max() / 10 ** (QUIET_DB / 10)
    return bool(is_quiet.mean() >= QUIET_SHARE)


def _sound_like_clips(corpus: Corpus, memory: Memory) -> bool:
    if any(plain_spelling(name) in BACKGROUND_NAMES for name in corpus.classes):
        return False
    judged = np.argsort(corpus.digests)[:MAX_JUDGED].tolist()  # A random sample, which no renaming changes.
    inputs = [corpus.audio_fingerprint, LONGEST_CLIP_SECONDS, FRAME_SECONDS, QUIET_DB, QUIET_SHARE, MAX_JUDGED]
    are_isolated = memory.numbers("isolated", inputs, lambda: np.array([_is_isolated(corpus, each) for each in judged]))
    return bool(are_isolated.mean() >= ISOLATED_SHARE)


def findings(corpus: Corpus, config: Config, remember: bool = True) -> list[Finding]:
    """The warning FOR_CLIPS, if the setting `clips` or else the sound says that the recordings are isolated clips."""
    if corpus.has_several_labels:
        return [] if config.clips is None else [note(f"The setting `clips` is not used: the task is {corpus.task}.")]
    are_clips = config.clips
    if are_clips is None:
        memory = Memory(Path(config.feature_store).expanduser() if remember else None, corpus.root)
        are_clips = not corpus.cut and _sound_like_clips(corpus, memory)
    return [warning(FOR_CLIPS)] if are_clips else []
