"""The table that says, from a file's content, which library decodes it and where its audio lies.

libsndfile is the quicker, and seeks exactly. FFmpeg knows more formats. Neither reads joined files whole, and each
takes some damaged files for whole ones, so the headers are read here first.
"""

import re
from collections.abc import Callable
from typing import BinaryIO

from tfasc.audio.limits import Damaged
from tfasc.audio.parts import CUT_SHORT, Part, read_at

# PCM, Microsoft ADPCM, float, A-law, µ-law, IMA ADPCM, GSM, NMS ADPCM, G.721, and "extensible".
LIBSNDFILE_WAV_CODECS = (0x1, 0x2, 0x3, 0x6, 0x7, 0x11, 0x31, 0x38, 0x40, 0xFFFE)
MAX_TRAILER_BYTES = 256  # So little after the audio is a tag or padding.
MPEG_AUDIO = rb"\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff]"
OGG_PAGE_HEADER_BYTES = 27
OGG_FIRST_PAGE, OGG_LAST_PAGE = 2, 4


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


def means_up_to_the_end(stated_bytes: int) -> bool:
    """A recorder that writes to a pipe states a size near 2 or 4 GiB."""
    return 0x7FFF0000 <= stated_bytes <= 0x80000000 or 0xFFFF0000 <= stated_bytes <= 0xFFFFFFFF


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


def _wav(file: BinaryIO, start: int, size: int) -> Part:
    header = read_at(file, start, 36)
    stated_end = start + 8 + int.from_bytes(header[4:8], "little")
    is_rf64 = header.startswith(b"RF64")
    position = start + 12
    fmt = b""
    while not (chunk := read_at(file, position, 24)).startswith(b"data"):
        if len(chunk) < 24:
            return Part("libsndfile", start, size)  # It will say what is missing.
        if chunk.startswith(b"fmt "):
            fmt = chunk[8:]
        length = int.from_bytes(chunk[4:8], "little")
        position += 8 + length + length % 2
    data_bytes = int.from_bytes(header[28:36] if is_rf64 else chunk[4:8], "little")
    data_end = position + 8 + data_bytes
    if data_end > size + 1 and not means_up_to_the_end(data_bytes):
        raise Damaged(CUT_SHORT)

    is_joined = data_end <= stated_end and read_at(file, stated_end, 4) == b"RIFF"
    end = stated_end if is_joined else size
    header_is_final = stated_end == end and data_bytes > 0
    if not header_is_final and _samples_follow(file, data_end, end):
        return Part("ffmpeg", start, end, stale_header=True)
    codec = int.from_bytes(fmt[:2], "little")
    bits = int.from_bytes(fmt[14:16], "little")
    is_wide_integer = codec == 1 and bits > 32
    return Part("libsndfile" if codec in LIBSNDFILE_WAV_CODECS and not is_wide_integer else "ffmpeg", start, end)


def _aiff(file: BinaryIO, start: int, size: int) -> Part:
    stated_bytes = int.from_bytes(read_at(file, start + 4, 4), "big")  # 0 if it was written to a pipe.
    if stated_bytes and _samples_follow(file, start + 8 + stated_bytes, size):
        raise Damaged("holds more audio than its header states")
    return Part("libsndfile", start, size)


def _flac(file: BinaryIO, start: int, size: int) -> Part:
    stream_info = int.from_bytes(read_at(file, start + 18, 8), "big")
    stated_samples = stream_info % 2**36
    bits = (stream_info >> 36) % 32 + 1
    return Part("libsndfile" if stated_samples and bits in (8, 16, 24) else "ffmpeg", start, size)


def _ogg(file: BinaryIO, start: int, size: int) -> Part:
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
    return Part("libsndfile" if is_plain else "ffmpeg", start, position if chained else size)


def _mp3(file: BinaryIO, start: int, size: int) -> Part:
    """An encoder that could seek left a Xing header in the first frame, with the length in frames and bytes."""
    xing = re.search(rb"(?s)(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", read_at(file, start, 56))
    stated_bytes = int.from_bytes(xing[1], "big") if xing else 0
    if not stated_bytes:
        return Part("ffmpeg", start, size)
    stated_end = start + stated_bytes
    counts_tags_too = abs(stated_bytes - size) <= MAX_TRAILER_BYTES
    if stated_end > size + MAX_TRAILER_BYTES and not counts_tags_too:
        raise Damaged(CUT_SHORT)
    following = read_at(file, _after_tags(file, stated_end), 2)
    is_joined = re.match(MPEG_AUDIO, following) and size - stated_end > 2048
    return Part("ffmpeg", start, stated_end if is_joined else size)


def _matroska(file: BinaryIO, start: int, size: int) -> Part:
    header = read_at(file, start, 256)
    if segment := re.search(rb"(?s)\x18\x53\x80\x67(.{8})", header):
        width = 9 - segment[1][0].bit_length()
        unknown = 2 ** (7 * width) - 1  # As a browser leaves it.
        stated_bytes = int.from_bytes(segment[1][:width], "big") & unknown
        if stated_bytes != unknown and start + segment.start(1) + width + stated_bytes > size:
            raise Damaged(CUT_SHORT)
    return Part("ffmpeg", start, size)


def _avi(file: BinaryIO, start: int, size: int) -> Part:
    stated_bytes = int.from_bytes(read_at(file, start + 4, 4), "little")
    if start + stated_bytes > size and not means_up_to_the_end(stated_bytes):
        raise Damaged(CUT_SHORT)
    return Part("ffmpeg", start, size)


def _asf(file: BinaryIO, start: int, size: int) -> Part:
    """WMA and WMV. The header's "file properties" give the size, which is 0 for a live stream."""
    properties = re.search(rb"(?s)\xa1\xdc\xab\x8c\x47\xa9\xcf\x11.{32}(.{8})", read_at(file, start, 1 << 16))
    if properties and start + int.from_bytes(properties[1], "little") > size + MAX_TRAILER_BYTES:
        raise Damaged(CUT_SHORT)
    return Part("ffmpeg", start, size)


def _caf(file: BinaryIO, start: int, size: int) -> Part:
    position = start + 8
    while len(chunk := read_at(file, position, 12)) == 12:
        length = int.from_bytes(chunk[4:], "big", signed=True)
        if length < 0:  # Up to the end.
            return Part("ffmpeg", start, size)
        position += 12 + length
        if chunk.startswith(b"data") and position > size:
            raise Damaged(CUT_SHORT)
    is_pcm = read_at(file, start + 28, 4) == b"lpcm"
    return Part("libsndfile" if is_pcm else "ffmpeg", start, size)


def _libsndfile(_: BinaryIO, start: int, size: int) -> Part:
    return Part("libsndfile", start, size)


def _ffmpeg(_: BinaryIO, start: int, size: int) -> Part:
    return Part("ffmpeg", start, size)


# By how a file begins. FFmpeg is given all the rest too.
FORMATS: dict[bytes, Callable[[BinaryIO, int, int], Part]] = {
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


def _reader(beginning: bytes) -> Callable[[BinaryIO, int, int], Part] | None:
    for pattern, reader in FORMATS.items():
        if re.match(pattern, beginning, re.DOTALL):
            return reader
    return None


def begins_as_audio(file: BinaryIO) -> bool:
    beginning = read_at(file, _after_tags(file, 0), 400)
    is_utf16_text = beginning.startswith(b"\xff\xfe")  # That mark is also a header of MPEG layer I.
    is_transport_stream = beginning[::188] == b"GGG" and b"\0" in beginning  # Its suffix, .ts, is TypeScript's too.
    return is_transport_stream or (_reader(beginning) is not None and not is_utf16_text)


def parts(file: BinaryIO, size: int) -> list[Part]:
    """The parts of an open file of `size` bytes, in order."""
    found: list[Part] = []
    start = _after_tags(file, 0)
    while start < size:
        reader = _reader(read_at(file, start, 32)) or _ffmpeg
        found.append(reader(file, start, size))
        start = _after_tags(file, found[-1].end)
    if not found:
        raise Damaged("holds tags and no audio")
    return found
