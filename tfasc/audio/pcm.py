"""Uncompressed samples from a pipe, bare or in WAV.

The decoding libraries wait for a buffer to fill, and believe a header's length. A recorder that writes to a pipe
cannot know its length, and `arecord` writes a new header after every 2 GiB.
"""

import math
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfasc.audio.formats import means_up_to_the_end
from tfasc.audio.limits import Damaged, check_format, errors_naming
from tfasc.audio.parts import CUT_SHORT
from tfasc.audio.pipes import READ_BYTES, Pipe
from tfasc.errors import UserError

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
MAX_HEADER_BYTES = 1 << 20
WAV = re.compile(rb"(?s)RIFF....WAVE")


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


def described(sample_rate: int | None, channels: int | None, encoding: str | None) -> Pcm | None:
    """The layout that a user gives for samples without a header, or None if they give none."""
    if sample_rate is None:
        if channels is not None or encoding is not None:
            raise UserError("Channels and an encoding describe samples without a header. Give their sample rate too.")
        return None
    pcm = Pcm(sample_rate, 1 if channels is None else channels, encoding or "s16le")
    if pcm.encoding not in ENCODINGS:
        raise UserError(f"{pcm.encoding} is not an encoding of samples. Use one of: {', '.join(ENCODINGS)}.")
    if pcm.channels < 1:
        raise UserError(f"Audio cannot have {pcm.channels} channels.")
    with errors_naming("The audio"):
        check_format(pcm.sample_rate, pcm.channels)
    return pcm


class WavHeader(NamedTuple):
    pcm: Pcm
    header_bytes: int
    data_bytes: int
    trailer_bytes: int  # Of the chunks after the samples.


def _layout(fmt: bytes) -> Pcm | None:
    codec, channels, sample_rate, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", fmt.ljust(16, b"\0"))
    if codec == EXTENSIBLE:
        codec = int.from_bytes(fmt[24:26], "little")
    if (codec, bits) not in WAV_ENCODINGS or not channels or frame_bytes * 8 != channels * bits:
        return None
    return Pcm(sample_rate, channels, WAV_ENCODINGS[codec, bits])


def wav_header(pipe: Pipe) -> WavHeader | None:
    """Of the uncompressed WAV that comes next, or None if something else does. Nothing is taken from the pipe."""
    if not WAV.match(beginning := pipe.peek(12)):
        return None
    stated_end = 8 + int.from_bytes(beginning[4:8], "little")
    position, pcm = 12, None
    while position < MAX_HEADER_BYTES and len(chunk := pipe.peek(8, position)) == 8:
        length = int.from_bytes(chunk[4:], "little")
        position += 8
        if chunk.startswith(b"data"):
            return pcm and WavHeader(pcm, position, length, stated_end - position - length)
        if chunk.startswith(b"fmt "):
            pcm = _layout(pipe.peek(min(length, 26), position))
        position += length + length % 2
    return None


def bare_pieces(pipe: Pipe, pcm: Pcm, most_bytes: float = math.inf) -> Iterator[np.ndarray]:
    """[samples, channels], as they arrive."""
    rest = b""  # Of a frame that has not all come yet.
    while most_bytes and (arrived := pipe.take_arrived(int(min(most_bytes, READ_BYTES)))):
        most_bytes -= len(arrived)
        content = rest + arrived
        whole = len(content) - len(content) % pcm.frame_bytes
        rest = content[whole:]
        yield pcm.samples(content[:whole])


def _ends_as_stated(pipe: Pipe, header: WavHeader) -> bool:
    """At the end of the stated samples: whether no more of them follow. Chunks and tags that do are dropped."""
    padding = header.data_bytes % 2
    following = pipe.peek(12 + padding)
    if WAV.match(following):
        return True
    has_chunks = header.data_bytes and header.trailer_bytes >= 8 and re.match(rb"\0?[\w ]{4}", following)
    if has_chunks:
        pipe.skip(header.trailer_bytes)
        return True
    following = following[padding:]
    if len(following) < 12 or WAV.match(following) or re.match(rb"ID3[\x02-\x04]|TAG[ -~]{4}|APETAGEX", following):
        pipe.skip(padding)
        return True
    return False


def wav_pieces(pipe: Pipe, header: WavHeader, may_end_early: bool) -> Iterator[np.ndarray]:
    """[samples, channels], as they arrive: beyond the length that the header states, and through any further WAVs."""
    pcm = header.pcm
    while True:
        pipe.skip(header.header_bytes)
        ragged_bytes = header.data_bytes % pcm.frame_bytes
        missing_bytes = header.data_bytes - ragged_bytes
        for piece in bare_pieces(pipe, pcm, missing_bytes):
            missing_bytes -= len(piece) * pcm.frame_bytes
            yield piece
        if missing_bytes and not may_end_early and not means_up_to_the_end(header.data_bytes):
            raise Damaged(CUT_SHORT)
        if WAV.match(pipe.peek(12, ragged_bytes)):
            pipe.skip(ragged_bytes)
        elif ragged_bytes or not _ends_as_stated(pipe, header):
            yield from bare_pieces(pipe, pcm)
        if not (following := wav_header(pipe)):
            break
        if following.pcm != pcm:
            raise Damaged("joins WAVs of different rates, channels or encodings")
        header = following
    pipe.skip(MAX_HEADER_BYTES)  # Tags.
    if pipe.peek(1):
        raise Damaged("goes on after its WAV with something else")
