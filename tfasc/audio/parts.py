"""A stretch of a file that one decoder reads by itself. Most files are one part; files joined end to end are more."""

import io
import os
from typing import Any, BinaryIO, Literal, NamedTuple

CUT_SHORT = "is cut short: it holds less audio than its header states"


class Part(NamedTuple):
    decoder: Literal["libsndfile", "ffmpeg"]
    start: int  # In bytes.
    end: int
    stale_header: bool = False  # The samples go on beyond the length that the header states.


def read_at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


class PartFile(io.RawIOBase):
    """A part as a file of its own. It has no name, so that its content decides its format."""

    def __init__(self, file: Any, part: Part) -> None:
        self._file = file
        self._start = part.start
        self._size = part.end - part.start
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = max(0, origins[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._size - self._position)
        if count <= 0:
            return 0
        self._file.seek(self._start + self._position)
        count = self._file.readinto(memoryview(buffer)[:count])
        self._position += count
        return count
