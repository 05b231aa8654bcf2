"""Files and time ranges of files, as mono blocks at a wanted rate. No block is decoded twice."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import numpy as np

from tfasc.audio.decoding import AudioFile, open_sound
from tfasc.audio.digests import Digest
from tfasc.audio.mixing import BLOCK_SAMPLES, Mixer, resample
from tfasc.errors import UserError

TimeRange = tuple[float, float | None]  # A start and an end in seconds. None is the end of the file.

END_SLACK_SECONDS = 0.05  # An end that was rounded up still means the end of the file.
SHELF_MEMORY_BYTES = 32 << 20  # More than this, kept for later ranges, goes to disk.


class OutsideFile(UserError):
    """One range is wrong, and the file's other ranges can still be read."""


class _Shelf:
    """Blocks kept for later ranges, in a temporary file whose space is reused."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[int, tuple[int, int]] = {}  # By block number, its slot and its bytes.
        self._free_slots: list[int] = []

    def put(self, number: int, block: np.ndarray) -> None:
        slot = self._free_slots.pop() if self._free_slots else len(self._places)
        self._file.seek(slot * BLOCK_SAMPLES * 4)
        self._places[number] = (slot, self._file.write(block.tobytes()))

    def get(self, number: int) -> np.ndarray | None:
        if number not in self._places:
            return None
        slot, size = self._places[number]
        self._file.seek(slot * BLOCK_SAMPLES * 4)
        return np.frombuffer(bytearray(self._file.read(size)), np.float32)

    def discard(self, number: int) -> None:
        if number in self._places:
            self._free_slots.append(self._places.pop(number)[0])


class RangeReader:
    """Reads the ranges in the order given. They may overlap, and need not be sorted."""

    def __init__(self, sound: AudioFile, ranges: Sequence[TimeRange], spare_file: IO[bytes]) -> None:
        self.sound = sound
        self._ranges = ranges
        self._shelf = _Shelf(spare_file)
        self._blocks = sound.blocks()
        self._next_number = 0
        self._file_samples = (sound.seeks_exactly and sound.stated_samples) or None  # Else known at its end.
        rate = sound.sample_rate
        self._starts = np.round([start * rate for start, _ in ranges])
        self._ends = np.round([math.inf if end is None else end * rate for _, end in ranges])

    def _needed_after(self, index: int, number: int) -> bool:
        """Whether a range after number `index` has samples in a block."""
        begins_before = self._starts[index + 1 :] < (number + 1) * BLOCK_SAMPLES
        ends_after = self._ends[index + 1 :] > number * BLOCK_SAMPLES
        return bool((begins_before & ends_after).any())

    def _block(self, index: int, number: int) -> np.ndarray | None:
        """A block for range number `index`, or None beyond the end of the file."""
        if (kept := self._shelf.get(number)) is not None:
            if not self._needed_after(index, number):
                self._shelf.discard(number)
            return kept
        if self._file_samples is not None and number * BLOCK_SAMPLES >= self._file_samples:
            return None
        if self.sound.seeks_exactly and number != self._next_number:
            self._blocks = self.sound.blocks(number)
            self._next_number = number
        for block in self._blocks:
            decoded = self._next_number
            self._next_number += 1
            if len(block) < BLOCK_SAMPLES:
                self._file_samples = decoded * BLOCK_SAMPLES + len(block)
            if self._needed_after(index, decoded):
                self._shelf.put(decoded, block)
            if decoded == number:
                return block
        self._file_samples = self._file_samples or self._next_number * BLOCK_SAMPLES
        return None

    def read(self, index: int) -> Iterator[np.ndarray]:
        """The blocks of range number `index`, at the file's rate."""
        start, end = self._starts[index], self._ends[index]
        if not 0 <= start < end:
            raise OutsideFile(f"{self._describe(index)} is not a stretch of audio. Correct its start and end.")
        position = int(start)
        while position < end:
            number, offset = divmod(position, BLOCK_SAMPLES)
            block = self._block(index, number)
            if block is None or offset >= len(block):
                break
            wanted = block[offset : int(min(len(block), offset + end - position))]
            position += len(wanted)
            yield wanted
            if len(block) < BLOCK_SAMPLES:
                break
        missing_seconds = 0 if end == math.inf else (end - position) / self.sound.sample_rate
        if position == start or missing_seconds > END_SLACK_SECONDS:
            seconds = (self._file_samples or 0) / self.sound.sample_rate
            raise OutsideFile(
                f"{self._describe(index)} lies outside the file, which lasts {seconds:.3f} s. "
                "Give its start and end in seconds."
            )

    def _describe(self, index: int) -> str:
        start, end = self._ranges[index]
        until = "the end" if end is None else f"{end:.10g} s"
        return f"{self.sound.name}: the range from {start:.10g} s to {until}"


@contextmanager
def range_reader(path: Path, ranges: Sequence[TimeRange], channel: int | None) -> Iterator[RangeReader]:
    with open_sound(path, Mixer(channel)) as sound, SpooledTemporaryFile(SHELF_MEMORY_BYTES) as spare_file:
        yield RangeReader(sound, ranges, spare_file)


class Excerpt(NamedTuple):
    """A file, or a time range of one."""

    path: Path
    start: float = 0.0
    end: float | None = None
    digest: str = ""  # What its samples must hash to, if they have been inspected.
    channel: int | None = None  # Counted from 1. None for all channels, mixed.


def _verified(blocks: Iterator[np.ndarray], sound: AudioFile, expected_digest: str) -> Iterator[np.ndarray]:
    digest = Digest(sound.sample_rate)
    for block in blocks:
        digest.push(block)
        yield block
    if digest.text() != expected_digest:
        raise UserError(f"{sound.name} changed after it was checked. Run the command again.")


def read_each(excerpts: Iterable[Excerpt], rate: int) -> Iterator[Iterator[np.ndarray]]:
    """The blocks of each excerpt. Finish with one excerpt's blocks before taking the next's.

    A file is decoded once for all its consecutive excerpts of one channel, in bounded memory.
    """
    for path, consecutive in itertools.groupby(excerpts, key=lambda excerpt: excerpt.path):
        of_file = list(consecutive)
        ranges: dict[int | None, list[TimeRange]] = defaultdict(list)
        for excerpt in of_file:
            ranges[excerpt.channel].append((excerpt.start, excerpt.end))
        with ExitStack() as stack:
            readers = {channel: stack.enter_context(range_reader(path, ranges[channel], channel)) for channel in ranges}
            indices = {channel: itertools.count() for channel in ranges}
            for excerpt in of_file:
                reader = readers[excerpt.channel]
                blocks = reader.read(next(indices[excerpt.channel]))
                if excerpt.digest:
                    blocks = _verified(blocks, reader.sound, excerpt.digest)
                yield resample(blocks, reader.sound.sample_rate, rate)


def file_blocks(path: Path, rate: int, expected_digest: str = "", channel: int | None = None) -> Iterator[np.ndarray]:
    """One channel of a file, or else all averaged, at `rate`, in bounded memory."""
    for blocks in read_each([Excerpt(path, digest=expected_digest, channel=channel)], rate):
        yield from blocks
