"""What a WAV's header states, and how uncompressed samples are laid out."""

import math
import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# By FFmpeg's names: the bytes of a sample, and the type that holds it.
ENCODINGS = {
    "u8": (1, "u1"),
    "s16le": (2, "<i2"),
    "s24le": (3, "<i4"),
    "s32le": (4, "<i4"),
    "f32le": (4, "<f4"),
    "f64le": (8, "<f8"),
}
# By a WAV's codec and bits.
WAV_ENCODINGS = {(1, 8): "u8", (1, 16): "s16le", (1, 24): "s24le", (1, 32): "s32le", (3, 32): "f32le", (3, 64): "f64le"}
EXTENSIBLE = 0xFFFE


class Pcm(NamedTuple):
    """How samples are laid out. Channels are interleaved."""

    sample_rate: int
    channels: int
    encoding: str

    @property
    def frame_bytes(self) -> int:
        return self.channels * ENCODINGS[self.encoding][0]

    def samples(self, content: bytes) -> np.ndarray:
        """[samples, channels]"""
        width, dtype = ENCODINGS[self.encoding]
        if width == 3:
            triples = np.frombuffer(content, np.uint8).reshape(-1, 3)
            content = np.pad(triples, [(0, 0), (1, 0)]).tobytes()
        return np.frombuffer(content, dtype).reshape(-1, self.channels)


class WavHeader(NamedTuple):
    codec: int
    bits: int
    pcm: Pcm  # Its encoding is empty if the samples have none of the ENCODINGS.
    header_bytes: int
    data_bytes: int
    file_bytes: int

    @property
    def trailer_bytes(self) -> int:
        """Of the chunks after the samples."""
        return self.file_bytes - self.header_bytes - self.data_bytes


def means_up_to_the_end(stated_bytes: int) -> bool:
    """A recorder that writes to a pipe states a size near 2 or 4 GiB."""
    return 0x7FFF0000 <= stated_bytes <= 0x80000000 or 0xFFFF0000 <= stated_bytes <= 0xFFFFFFFF


def read_header(read_at: Callable[[int, int], bytes], start: int = 0, max_bytes: float = math.inf) -> WavHeader | None:
    """Of the RIFF or RF64 file that begins at `start`. None if its samples do not begin within `max_bytes`.

    `read_at` gives the bytes at a position. It is asked for none of the samples, which a pipe would wait for.
    """
    riff = read_at(start, 12)
    header_bytes = 12
    fmt = b""
    while True:
        if header_bytes >= max_bytes or len(chunk := read_at(start + header_bytes, 8)) < 8:
            return None
        name, length = struct.unpack("<4sI", chunk)
        header_bytes += 8
        if name == b"data":
            break
        if name == b"fmt ":
            fmt = read_at(start + header_bytes, min(length, 26))
        header_bytes += length + length % 2
    if riff.startswith(b"RF64"):
        length = int.from_bytes(read_at(start + 28, 8), "little")

    codec, channels, sample_rate, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", fmt.ljust(16, b"\0"))
    inner_codec = int.from_bytes(fmt[24:26], "little") if codec == EXTENSIBLE else codec
    encoding = WAV_ENCODINGS.get((inner_codec, bits), "")
    is_packed = channels > 0 and frame_bytes * 8 == channels * bits
    return WavHeader(
        codec=codec,
        bits=bits,
        pcm=Pcm(sample_rate, channels, encoding if is_packed else ""),
        header_bytes=header_bytes,
        data_bytes=length,
        file_bytes=8 + int.from_bytes(riff[4:8], "little"),
    )
