"""What decoding a recording tells of it. Decoding is the only way to know that it can be."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc.audio.decoding import AudioFile
from tfasc.audio.digests import Digest
from tfasc.audio.mixing import energy
from tfasc.audio.ranges import OutsideFile, TimeRange, range_reader
from tfasc.audio.white_noise import white_samples
from tfasc.errors import UserError

SILENCE_DB = -200.0


class Info(NamedTuple):
    sample_rate: int
    channels: int
    samples: int
    digest: str  # Of the decoded mono samples.
    level_db: float = SILENCE_DB  # RMS, where full scale is 0.
    opposite_phase: bool = False  # Its file has channels that a plain average would cancel.
    ultrasonic: bool = False
    white_share: float = 0.0  # Of its time, which is steady white noise.
    warnings: Mapping[str, str] = {}  # Of its file, as a prediction has them.
    sketch: bytes = b""  # Nearly the same for a copy.
    colour: bytes = b""  # Alike for clips of one source.

    @property
    def seconds(self) -> float:
        return self.samples / self.sample_rate

    @property
    def is_silent(self) -> bool:
        return self.level_db == SILENCE_DB


def _measure(blocks: Iterator[np.ndarray], sound: AudioFile) -> Info:
    # These import SciPy, which predicting does not need.
    from tfasc.audio.sketch import Sketcher
    from tfasc.audio.spectrum import LongTermSpectrum

    digest = Digest(sound.sample_rate)
    sketcher = Sketcher(sound.sample_rate)
    spectrum = LongTermSpectrum(sound.sample_rate)
    samples = white = 0
    total_energy = 0.0
    for block in blocks:
        samples += len(block)
        white += white_samples(block, sound.sample_rate)
        total_energy += energy(block)
        digest.push(block)
        sketcher.push(block)
        spectrum.push(block)
    spectrum.finish()
    return Info(
        sample_rate=sound.sample_rate,
        channels=sound.channels,
        samples=samples,
        digest=digest.text(),
        level_db=round(10 * math.log10(total_energy / samples), 2) if total_energy else SILENCE_DB,
        opposite_phase=sound.mixer.met_opposite_phase,
        ultrasonic=spectrum.is_ultrasonic(),
        white_share=round(white / samples, 3),
        warnings=sound.decoder_warnings | sound.mixer.warnings,
        sketch=sketcher.sketch(),
        colour=spectrum.colour(),
    )


def inspect_each(path: Path, ranges: Sequence[TimeRange], channel: int | None = None) -> list[Info | UserError]:
    """For each range of a file, its Info or what is wrong with it. The file is decoded once."""
    results: list[Info | UserError] = []
    try:
        with range_reader(path, ranges, channel) as reader:
            for index in range(len(ranges)):
                try:
                    results.append(_measure(reader.read(index), reader.sound))
                except OutsideFile as error:
                    results.append(error)
    except UserError as error:
        results += [error] * (len(ranges) - len(results))
    return results


def inspect(path: Path, start: float = 0.0, end: float | None = None, channel: int | None = None) -> Info:
    """Decode a file, or a range of it in seconds."""
    (result,) = inspect_each(path, [(start, end)], channel)
    if isinstance(result, UserError):
        raise result
    return result
