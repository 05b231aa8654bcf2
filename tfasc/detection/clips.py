"""A WAV file of each detection, in a folder for each class, as a detector's examples are laid out."""

import io
import posixpath
import re
from pathlib import Path

import numpy as np
import soundfile

from tfasc.audio import open_sound
from tfasc.audio.ranges import range_reader
from tfasc.detection.events import Detection
from tfasc.detection.folder import CLIPS
from tfasc.detection.written import Written
from tfasc.files import encoded, fingerprint

MARGIN_SECONDS = 0.25
MAX_SECONDS = 60  # Of a longer detection, only the start is cut.
MAX_NAME_BYTES = 200


def _fitting(name: str) -> str:
    if len(encoded(name)) <= MAX_NAME_BYTES:
        return name
    return f"{name[: MAX_NAME_BYTES // 5]}-{fingerprint(name)}"


def name_of(detection: Detection, stem: str) -> str:
    """Such as clips/dog/north/X_12.340-13.020.wav. `stem` is the audio's path without its suffix."""
    label = re.sub(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$', "_", detection.label)
    folder, name = posixpath.split(stem)
    times = f"{detection.start:.3f}-{detection.end:.3f}"
    return posixpath.join(CLIPS, _fitting(label), folder, f"{_fitting(name)}_{times}.wav")


def write(path: Path, seconds: float, channel: int | None, clips: dict[str, Detection], written: Written) -> None:
    """Those of one file that are not there yet, at the file's own rate. The file is decoded once."""
    missing = {name: clip for name, clip in clips.items() if not (written.folder / name).exists()}
    if not missing:
        return
    ranges = [
        (max(clip.start - MARGIN_SECONDS, 0), min(clip.end + MARGIN_SECONDS, clip.start + MAX_SECONDS, seconds))
        for clip in missing.values()
    ]
    if channel:
        with open_sound(path) as sound:
            channel = channel if sound.channels > 1 else None  # A model of one channel hears a mono file as it is.
    with range_reader(path, ranges, channel) as reader:
        for number, name in enumerate(missing):
            samples = np.concatenate(list(reader.read(number)))
            content = io.BytesIO()  # libsndfile would not say that the disk is full.
            subtype = "PCM_24" if np.abs(samples).max() <= 1 else "FLOAT"
            soundfile.write(content, samples, reader.sound.sample_rate, subtype, format="WAV")
            with written.file(name) as partial:
                partial.write_bytes(content.getvalue())
