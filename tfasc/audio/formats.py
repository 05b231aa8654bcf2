"""The table that says, from a file's content, which library decodes it and where its audio lies.

libsndfile is the quicker, and seeks exactly. FFmpeg knows more formats. Neither reads joined files whole, and each
takes some damaged files for whole ones, so the headers are read here first.
"""

import io
import os
import re
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO, Literal, NamedTuple

from tfasc.audio.limits import CUT_SHORT, Damaged
from tfasc.audio.wav import EXTENSIBLE, means_up_to_the_end, read_header

# PCM, Microsoft ADPCM, float, A-law, µ-law, IMA ADPCM, GSM, NMS ADPCM, G.721, and "extensible".
LIBSNDFILE_WAV_CODECS = (0x1, 0x2, 0x3, 0x6, 0x7, 0x11, 0x31, 0x38, 0x40, EXTENSIBLE)
MAX_TRAILER_BYTES = 256  # So little after the audio is a tag or padding.
MPEG_AUDIO = rb"\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff]"
# A signature that is a word, such as "MAC ", may begin a text too. Two formats do begin with a line of text.
BINARY = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]|^NIST_1A\n +\d+\n|^#!AMR(-WB)?\n")
OGG_PAGE_HEADER_BYTES = 27
OGG_FIRST_PAGE, OGG_LAST_PAGE = 2, 4


class FilePart(NamedTuple):
    """A stretch of a file that one decoder reads by itself. Files joined end to end have several."""

    decoder: Literal["libsndfile", "ffmpeg"]
    start: int  # In bytes.
    end: int
    stale_header: bool = False  # The samples go on beyond the length that the header states.


def read_at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


class PartReader(io.RawIOBase):
    """A part as a file of its own. It has no name, so that its content decides its format."""

    def __init__(self, file: Any, part: FilePart) -> None:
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


def _after_tags(file: BinaryIO, position: int) -> int:
    """The first byte after any ID3 or APE tags that begin here."""
    while True:
        header = read_at(file, position, 32)
        if len(header) < 32:
            return position
        if re.match(rb"ID3[\x02-\x04]", header):
            length = sum(byte << shift for byte, shift in zip(header[6:10], (21, 14, 7, 0)))
            has_footer = header[5] & 0x10
            position += length + (20 if has_footer else 10)
        elif header.startswith(b"APETAGEX"):
            position += 32 + int.from_bytes(header[12:16], "little")
        elif header.startswith(b"TAG"):
            position += 128
        else:
            return position


def _samples_follow(file: BinaryIO, position: int, size: int) -> bool:
    """Whether what follows a file's stated audio is more audio, and not a chunk, a tag or zeros."""
    if size - _after_tags(file, position + position % 2) <= MAX_TRAILER_BYTES:
        return False
    for chunk_start in (position, position + position % 2):  # Not every writer pads a chunk to an even length.
        header = read_at(file, chunk_start, 8)
        length = min(int.from_bytes(header[4:], "little"), int.from_bytes(header[4:], "big"))
        if re.match(rb"[\w ]{4}", header) and chunk_start + length <= size:
            return False
    file.seek(position)
    while content := file.read(1 << 20):
        if content.strip(b"\0"):
            return True
    return False


def _wav(file: BinaryIO, start: int, size: int) -> FilePart:
    header = read_header(partial(read_at, file), start)
    if header is None:
        return FilePart("libsndfile", start, size)  # It will say what is missing.
    stated_end = start + header.file_bytes
    data_end = start + header.header_bytes + header.data_bytes
    if data_end > size + 1 and not means_up_to_the_end(header.data_bytes):
        raise Damaged(CUT_SHORT)

    is_joined = data_end <= stated_end and read_at(file, stated_end, 4) == b"RIFF"
    end = stated_end if is_joined else size
    header_is_final = stated_end == end and header.data_bytes > 0
    if not header_is_final and _samples_follow(file, data_end, end):
        return FilePart("ffmpeg", start, end, stale_header=True)
    is_wide_integer = header.codec == 1 and header.bits > 32
    suits_libsndfile = header.codec in LIBSNDFILE_WAV_CODECS and not is_wide_integer
    return FilePart("libsndfile" if suits_libsndfile else "ffmpeg", start, end)


def _aiff(file: BinaryIO, start: int, size: int) -> FilePart:
    stated_bytes = int.from_bytes(read_at(file, start + 4, 4), "big")  # 0 if it was written to a pipe.
    if stated_bytes and _samples_follow(file, start + 8 + stated_bytes, size):
        raise Damaged("holds more audio than its header states")
    return FilePart("libsndfile", start, size)


def _flac(file: BinaryIO, start: int, size: int) -> FilePart:
    stream_info = int.from_bytes(read_at(file, start + 18, 8), "big")
    stated_samples = stream_info % 2**36
    bits = (stream_info >> 36) % 32 + 1
    return FilePart("libsndfile" if stated_samples and bits in (8, 16, 24) else "ffmpeg", start, size)


def _ogg(file: BinaryIO, start: int, size: int) -> FilePart:
    """One link of a chain: up to the next page that begins a stream."""
    first_packets = []
    position, flags, begun = start, 0, False
    while (page := read_at(file, position, OGG_PAGE_HEADER_BYTES + 255)).startswith(b"OggS"):
        if len(page) < OGG_PAGE_HEADER_BYTES:
            raise Damaged("is cut short: it ends in the middle of a page")
        begins_stream = page[5] & OGG_FIRST_PAGE
        if begins_stream and begun:
            break
        flags, lacing_bytes = page[5], page[26]
        body = position + OGG_PAGE_HEADER_BYTES + lacing_bytes
        if begins_stream:
            first_packets.append(read_at(file, body, 8))
        else:
            begun = True
        position = body + sum(page[OGG_PAGE_HEADER_BYTES:][:lacing_bytes])
    if position > size:
        raise Damaged("is cut short: it ends in the middle of a page")
    if page and not page.startswith(b"OggS") and not flags & OGG_LAST_PAGE:
        raise Damaged(f"is damaged at byte {position:,}")
    is_plain = len(first_packets) == 1 and first_packets[0].startswith((b"\x01vorbis", b"OpusHead"))
    chained = read_at(file, _after_tags(file, position), 4) == b"OggS"
    return FilePart("libsndfile" if is_plain else "ffmpeg", start, position if chained else size)


def _mp3(file: BinaryIO, start: int, size: int) -> FilePart:
    """An encoder that could seek left a Xing header in the first frame, with the length in frames and bytes."""
    xing = re.search(rb"(?s)(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", read_at(file, start, 56))
    stated_bytes = int.from_bytes(xing[1], "big") if xing else 0
    if not stated_bytes:
        return FilePart("ffmpeg", start, size)
    stated_end = start + stated_bytes
    counts_tags_too = abs(stated_bytes - size) <= MAX_TRAILER_BYTES
    if stated_end > size + MAX_TRAILER_BYTES and not counts_tags_too:
        raise Damaged(CUT_SHORT)
    following = read_at(file, _after_tags(file, stated_end), 2)
    is_joined = re.match(MPEG_AUDIO, following) and size - stated_end > 2048
    return FilePart("ffmpeg", start, stated_end if is_joined else size)


def _matroska(file: BinaryIO, start: int, size: int) -> FilePart:
    header = read_at(file, start, 256)
    if segment := re.search(rb"(?s)\x18\x53\x80\x67(.{8})", header):
        width = 9 - segment[1][0].bit_length()
        unknown = 2 ** (7 * width) - 1  # As a browser leaves it.
        stated_bytes = int.from_bytes(segment[1][:width], "big") & unknown
        if stated_bytes != unknown and start + segment.start(1) + width + stated_bytes > size:
            raise Damaged(CUT_SHORT)
    return FilePart("ffmpeg", start, size)


def _avi(file: BinaryIO, start: int, size: int) -> FilePart:
    stated_bytes = int.from_bytes(read_at(file, start + 4, 4), "little")
    if start + stated_bytes > size and not means_up_to_the_end(stated_bytes):
        raise Damaged(CUT_SHORT)
    return FilePart("ffmpeg", start, size)


def _asf(file: BinaryIO, start: int, size: int) -> FilePart:
    """WMA and WMV. The header's "file properties" give the size, which is 0 for a live stream."""
    properties = re.search(rb"(?s)\xa1\xdc\xab\x8c\x47\xa9\xcf\x11.{32}(.{8})", read_at(file, start, 1 << 16))
    if properties and start + int.from_bytes(properties[1], "little") > size + MAX_TRAILER_BYTES:
        raise Damaged(CUT_SHORT)
    return FilePart("ffmpeg", start, size)


def _caf(file: BinaryIO, start: int, size: int) -> FilePart:
    position = start + 8
    while len(chunk := read_at(file, position, 12)) == 12:
        length = int.from_bytes(chunk[4:], "big", signed=True)
        if length < 0:  # Up to the end.
            return FilePart("ffmpeg", start, size)
        position += 12 + length
        if chunk.startswith(b"data") and position > size:
            raise Damaged(CUT_SHORT)
    is_pcm = read_at(file, start + 28, 4) == b"lpcm"
    return FilePart("libsndfile" if is_pcm else "ffmpeg", start, size)


def _libsndfile(_: BinaryIO, start: int, size: int) -> FilePart:
    return FilePart("libsndfile", start, size)


def _ffmpeg(_: BinaryIO, start: int, size: int) -> FilePart:
    return FilePart("ffmpeg", start, size)


# By how a file begins. FFmpeg is given all the rest too.
FORMATS: dict[bytes, Callable[[BinaryIO, int, int], FilePart]] = {
    rb"(RIFF|RF64)....WAVE": _wav,
    rb"fLaC": _flac,
    rb"OggS": _ogg,
    MPEG_AUDIO: _mp3,
    rb"FORM....AIF[FC]": _aiff,
    rb"\x1a\x45\xdf\xa3": _matroska,
    rb"RIFF....AVI ": _avi,
    rb"\x30\x26\xb2\x75": _asf,
    rb"caff": _caf,
    rb"RIFX|riff|\.snd|dns\.|NIST_1A|Creative Voice|FORM....(8SVX|16SV)": _libsndfile,
    rb" paf|fap |PVF1|2BIT|ALawSoundFile|Extended Instrument|\x64\xa3.\0|\0.\xa3\x64|\xf0\x7e.\x01": _libsndfile,
    rb"....ftyp(M4[ABV] |mp4[12]|iso.|qt  |3g..|dash)|\xff[\xf0\xf1\xf8\xf9]|#!AMR|wvpk|MAC |TTA1": _ffmpeg,
    rb"FLV\x01|\0\0\x01\xba|\x0b\x77|DSD ": _ffmpeg,
}


def _reader(beginning: bytes) -> Callable[[BinaryIO, int, int], FilePart] | None:
    for pattern, reader in FORMATS.items():
        if re.match(pattern, beginning, re.DOTALL):
            return reader
    return None


def begins_as_audio(file: BinaryIO) -> bool:
    beginning = read_at(file, _after_tags(file, 0), 400)
    is_utf16_text = beginning.startswith(b"\xff\xfe")  # That mark is also a header of MPEG layer I.
    if is_utf16_text or not BINARY.search(beginning):
        return False
    is_transport_stream = beginning[::188] == b"GGG" and b"\0" in beginning  # Its suffix, .ts, is TypeScript's too.
    return is_transport_stream or _reader(beginning) is not None


def parts(file: BinaryIO, size: int) -> list[FilePart]:
    """The parts of an open file of `size` bytes, in order."""
    found: list[FilePart] = []
    start = _after_tags(file, 0)
    while start < size:
        reader = _reader(read_at(file, start, 32)) or _ffmpeg
        found.append(reader(file, start, size))
        start = _after_tags(file, found[-1].end)
    if not found:
        raise Damaged("holds tags and no audio")
    return found
