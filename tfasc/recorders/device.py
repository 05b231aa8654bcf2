"""The spectra of a folder of unlabelled audio, if that can tell one recorder's response."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc import audio
from tfasc.audio.white_noise import white_samples
from tfasc.config.features import AudioFormat
from tfasc.errors import UserError
from tfasc.experiment import spectra
from tfasc.inference.sounds import expand
from tfasc.recorders.likeness import Scatter

LEAST_SECONDS = 30
AMPLE_SECONDS = 120
VARIED_SPREAD = 0.6
SILENT_RMS = 10 ** (-90 / 20)  # The last bit of 16.


class DeviceAudio(NamedTuple):
    decibels: np.ndarray  # [segments, bands]
    seconds: float  # Of the sound in them.
    files: int
    notes: list[str]


class _File(NamedTuple):
    path: Path
    sample_rate: int
    channels: int
    seconds: float


def _opened(path: Path) -> _File:
    with audio.open_sound(path) as sound:
        return _File(path, sound.sample_rate, sound.channels, audio.duration(path))


def _check_one_rate(files: list[_File], rate: int, place: Path) -> None:
    """Rates above the model's are heard alike."""
    by_rate = {min(file.sample_rate, rate): file for file in files}
    if len(by_rate) > 1:
        low, high = by_rate[min(by_rate)], by_rate[max(by_rate)]
        raise UserError(
            f"{place} is from several recorders: {low.path.name} is at {low.sample_rate:,} Hz, and {high.path.name} "
            f"at {high.sample_rate:,} Hz. Give the audio of one."
        )


def _is_dead(segment: np.ndarray, rate: int, white_noise_is_dead: bool) -> bool:
    if segment.std() < SILENT_RMS:
        return True
    return white_noise_is_dead and 2 * white_samples(segment, rate) > len(segment)


def read(place: Path, audio_format: AudioFormat, channel: int | None, white_noise_is_dead: bool) -> DeviceAudio:
    """From a folder or a file. Of much audio, the start of each of some files is heard."""
    paths = [Path(path) for path in expand([place])]
    files = [_opened(paths[number]) for number in spectra.evenly_spaced(len(paths), spectra.MOST_SEGMENTS)]
    rate = audio_format.sample_rate
    _check_one_rate(files, rate, place)
    seconds_each = spectra.MOST_SEGMENTS // len(files) * max(audio_format.seconds, 1)
    rows = []
    sound_seconds = dead_seconds = 0.0
    for file in files:
        whole = audio.Excerpt(file.path, channel=channel if file.channels > 1 else None)
        heard_until = 0
        for blocks in audio.read_each([spectra.beginning(whole, file.seconds, seconds_each)], rate):
            for end, segment in audio.segments(blocks, audio_format.segment_samples):
                new_seconds = (end - heard_until) / rate
                heard_until = end
                is_dead = _is_dead(segment, rate, white_noise_is_dead)
                decibels = None if is_dead else spectra.measure(segment, audio_format)
                if decibels is None:
                    dead_seconds += new_seconds
                else:
                    rows.append(decibels)
                    sound_seconds += new_seconds

    if round(sound_seconds) < LEAST_SECONDS:
        silence = f"is silent, or white noise, for {dead_seconds:,.0f} s, and " if dead_seconds else ""
        raise UserError(
            f"{place} {silence}holds {sound_seconds:.0f} s of sound, which is too little to tell a response. "
            f"Give at least {LEAST_SECONDS} s, and better a few minutes."
        )
    notes = []
    if dead_seconds:
        notes.append(f"{dead_seconds:,.0f} s of silence or white noise were left out.")
    if len(files) < len(paths) or any(file.seconds > seconds_each for file in files):
        notes.append(f"Only the first {seconds_each:,.0f} s of {len(files):,} of the {len(paths):,} files were heard.")
    return DeviceAudio(np.array(rows), sound_seconds, len(files), notes)


def checked(heard: DeviceAudio, training: spectra.Spectra, place: Path) -> DeviceAudio:
    """Refuse the audio of several recorders, and note audio that tells a response only roughly."""
    scatter = Scatter.of(training)
    if scatter.are_of_several_recorders(heard.decibels):
        raise UserError(
            f"{place} seems to be from several recorders: its spectra differ among themselves far more than the "
            "training audio's do. Give the audio of one, in scenes like those that the model knows."
        )
    if heard.seconds >= AMPLE_SECONDS and scatter.spread(heard.decibels) >= VARIED_SPREAD:
        return heard
    note = "The audio is short or much alike, so its scene's colour may pass for the recorder's. More scenes do better."
    return heard._replace(notes=[*heard.notes, note])
