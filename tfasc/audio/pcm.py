"""Uncompressed samples from a pipe, bare or in WAV.

The decoding libraries wait for a buffer to fill, and believe a header's length. A recorder that writes to a pipe
cannot know its length, and `arecord` writes a new header after every 2 GiB.
"""

import math
import re
from collections.abc import Iterator

import numpy as np

from tfasc.audio.limits import CUT_SHORT, Damaged, check_format, errors_naming
from tfasc.audio.pipes import READ_BYTES, Pipe
from tfasc.audio.wav import ENCODINGS, Pcm, WavHeader, means_up_to_the_end, read_header
from tfasc.errors import UserError

MAX_HEADER_BYTES = 1 << 20
WAV = re.compile(rb"(?s)RIFF....WAVE")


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


def wav_header(pipe: Pipe) -> WavHeader | None:
    """Of the uncompressed WAV that comes next, or None if something else does. Nothing is taken from the pipe."""
    if not WAV.match(pipe.peek(12)):
        return None
    header = read_header(lambda position, count: pipe.peek(count, position), max_bytes=MAX_HEADER_BYTES)
    return header if header and header.pcm.encoding else None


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
