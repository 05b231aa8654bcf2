"""Decoding through libsndfile."""

import io
import os
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import soundfile

from tfasc.audio.formats import FilePart, PartReader
from tfasc.audio.limits import CUT_SHORT, Damaged
from tfasc.audio.mixing import BLOCK_SAMPLES, as_floats
from tfasc.audio.wav import means_up_to_the_end


class Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        # soundfile seeks after each read of a seekable file, which disturbs the decoders of lossy formats.
        return False

    def next_block(self) -> np.ndarray:
        # Asked for floats, libsndfile reads 8 kB at a time. Asked for what the file holds, it reads once.
        dtype = "int16" if self.subtype == "PCM_16" else "float32"
        return as_floats(self.read(BLOCK_SAMPLES, dtype=dtype, always_2d=True))


def open_whole(file: BinaryIO) -> Stream:
    """By descriptor, so that the content decides the format and the name does not. `file` must be unbuffered."""
    file.seek(0)
    return Stream(os.dup(file.fileno()))


def _undecodable(error: soundfile.LibsndfileError) -> Damaged:
    return Damaged(f"cannot be decoded ({error.error_string.strip(' .')})")


class LibsndfileDecoder:
    def __init__(self, file: BinaryIO, part: FilePart) -> None:
        is_whole = isinstance(file, io.FileIO) and (part.start, part.end) == (0, os.fstat(file.fileno()).st_size)
        try:
            self._sound = open_whole(file) if is_whole else Stream(PartReader(file, part))
        except soundfile.LibsndfileError as error:
            raise _undecodable(error) from None
        self.sample_rate: int = self._sound.samplerate
        self.channels: int = self._sound.channels
        self.stated_samples: int | None = self._sound.frames
        self.seeks_exactly: bool = self._sound.subtype.startswith(("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW"))
        self.warnings: dict[str, str] = {}

    def _check_header(self) -> None:
        """Refuse what libsndfile noticed and then worked around."""
        log = self._sound.extra_info
        if self._sound.frames >= 2**62:
            raise Damaged("does not state its length")
        if sizes := re.search(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", log):
            stated_bytes, held_bytes = int(sizes[1]), int(sizes[2])
            if stated_bytes > held_bytes + 1 and not means_up_to_the_end(stated_bytes):
                raise Damaged(CUT_SHORT)
        if self._sound.subtype.startswith("PCM") and re.search(r"Bytes/sec *: [1-9]\d* \(should be", log):
            raise Damaged("has a header that contradicts itself")

    def pieces(self, start: int = 0) -> Iterator[np.ndarray]:
        """[samples, channels], from the sample `start` on."""
        self._check_header()
        position = min(start, self._sound.frames)
        try:
            if self.seeks_exactly:
                self._sound.seek(position)
            while len(piece := self._sound.next_block()):
                position += len(piece)
                yield piece
        except soundfile.LibsndfileError as error:
            raise _undecodable(error) from None
        if position < self._sound.frames:
            raise Damaged(f"is cut short: {position:,} of {self._sound.frames:,} samples")

    def close(self) -> None:
        self._sound.close()
