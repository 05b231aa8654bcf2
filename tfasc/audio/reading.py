"""Files and ranges of files, as mono blocks at a wanted rate."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc.audio.decoding import Sound, open_sound
from tfasc.audio.digests import Digest
from tfasc.audio.ranges import range_reader
from tfasc.audio.resampling import resample
from tfasc.errors import UserError


class Excerpt(NamedTuple):
    """A file, or a time range of one."""

    path: Path
    start: float = 0.0
    end: float | None = None
    digest: str = ""  # What its samples must hash to, if they have been inspected.


def _verified(blocks: Iterator[np.ndarray], sound: Sound, expected_digest: str) -> Iterator[np.ndarray]:
    digest = Digest(sound.sample_rate)
    for block in blocks:
        digest.push(block)
        yield block
    if digest.text() != expected_digest:
        raise UserError(f"{sound.name} changed after it was checked. Run the command again.")


def read_each(excerpts: Iterable[Excerpt], rate: int) -> Iterator[Iterator[np.ndarray]]:
    """The blocks of each excerpt. Finish with one excerpt's blocks before taking the next's.

    A file is decoded once for all its consecutive excerpts, in bounded memory.
    """
    for path, consecutive in itertools.groupby(excerpts, key=lambda excerpt: excerpt.path):
        of_file = list(consecutive)
        ranges = [(excerpt.start, excerpt.end) for excerpt in of_file]
        with open_sound(path) as sound, range_reader(sound, ranges) as reader:
            for index, excerpt in enumerate(of_file):
                blocks = reader.read(index)
                if excerpt.digest:
                    blocks = _verified(blocks, sound, excerpt.digest)
                yield resample(blocks, sound.sample_rate, rate)


def file_blocks(path: Path, rate: int, expected_digest: str = "") -> Iterator[np.ndarray]:
    """A file's channels averaged, at `rate`, in bounded memory."""
    for blocks in read_each([Excerpt(path, digest=expected_digest)], rate):
        yield from blocks
