"""Audio that has no path: an open file, an upload or a pipe."""

import io
import itertools
import math
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryFile
from typing import IO, BinaryIO, NamedTuple, cast

import numpy as np

from tfasc.audio import formats
from tfasc.audio.arrays import arriving_blocks
from tfasc.audio.decoding import AudioFile, sound_in
from tfasc.audio.formats import FilePart, PartReader
from tfasc.audio.limits import OverLimit, Unusable, errors_naming
from tfasc.audio.mixing import Mixer, resample, with_channels
from tfasc.audio.pcm import bare_pieces, wav_header, wav_pieces
from tfasc.audio.pipes import READ_BYTES, Pipe
from tfasc.audio.wav import Pcm
from tfasc.errors import UserError

MAX_KEPT_BYTES = 4_000_000_000
HELD_BLOCKS = 16
BEGINNING_BYTES = 400
# Beside what `formats` knows by its beginning: a tag, which may be long, and the formats that are made for pipes.
PIPED = re.compile(rb"ID3|nut/multimedia|\.SoX")
# MP4 and its kin often have their index last, and FFmpeg misreads big-endian WAV.
NEEDED_WHOLE = re.compile(rb"(?s)....ftyp|RIFX")
CERTAIN_HEADERS = re.compile(rb"(?s)RIFF....WAVE|fLaC|OggS")  # Which bare samples do not begin with by chance.
PROMPT_OPTIONS = {"analyzeduration": "1"}  # Or FFmpeg studies five seconds before it gives any.


class OwnRateBlocks(NamedTuple):
    """Mono audio before it is resampled."""

    sample_rate: int
    blocks: Iterable[np.ndarray]
    decoder_warnings: Mapping[str, str] = {}  # They grow as the blocks are read.


def _can_seek(file: IO[bytes] | io.RawIOBase) -> bool:
    """On Windows, a pipe says that it can."""
    raw = getattr(file, "raw", file)
    is_pipe = isinstance(raw, io.FileIO) and stat.S_ISFIFO(os.fstat(raw.fileno()).st_mode)
    return file.seekable() and not is_pipe


@dataclass(frozen=True)
class OpenFile:
    """It is read from where it stands, and is not closed."""

    file: IO[bytes] | io.RawIOBase
    name: str  # For messages.
    pcm: Pcm | None = None  # If it has no header.
    max_seconds: float = math.inf  # Of a file that can be sought.
    max_kept_bytes: int = MAX_KEPT_BYTES  # Of a pipe that must be kept on disk until it ends.

    def blocks(self, rate: int, live: bool = False) -> Iterator[np.ndarray]:
        """As `file_blocks`. With `live`, a pipe's audio is given as it arrives, in any format that allows it."""
        with self.decoded(Mixer(), live) as sound:
            yield from resample(sound.blocks, sound.sample_rate, rate)

    def decoded(self, mixer: Mixer, live: bool = False) -> AbstractContextManager[OwnRateBlocks]:
        """As `blocks`, at the audio's own rate."""
        if self.pcm or not _can_seek(self.file):
            return self._piped(mixer, live)
        return self._whole(self.file, mixer)

    def _arriving(self, pieces: Iterable[np.ndarray], sample_rate: int, mixer: Mixer) -> OwnRateBlocks:
        return OwnRateBlocks(sample_rate, arriving_blocks(pieces, sample_rate, self.name, mixer))

    def _limited(self, sound: AudioFile) -> Iterator[np.ndarray]:
        def check(samples: int) -> None:
            if samples > self.max_seconds * sound.sample_rate:
                raise OverLimit(f"{self.name} lasts over {self.max_seconds:g} s, which is the limit.")

        check(sound.stated_samples or 0)
        decoded = 0
        for block in sound.blocks():
            decoded += len(block)
            check(decoded)
            yield block

    @contextmanager
    def _whole(self, file: IO[bytes] | io.RawIOBase, mixer: Mixer) -> Iterator[OwnRateBlocks]:
        start, end = file.tell(), file.seek(0, os.SEEK_END)
        if start >= end:
            raise UserError(f"{self.name} " + ("is at its end. Call seek(0) first." if end else "is empty (0 bytes)."))
        rest = cast(BinaryIO, PartReader(file, FilePart("ffmpeg", start, end)) if start else file)
        with sound_in(rest, self.name, mixer) as sound:
            blocks = self._limited(sound)
            if sound.stated_samples or self.max_seconds == math.inf:
                yield OwnRateBlocks(sound.sample_rate, blocks, sound.decoder_warnings)
                return
            # Its length is found first, so that it is refused before any work is done on it.
            held = list(itertools.islice(blocks, HELD_BLOCKS))
            if not sum(1 for _ in blocks):
                yield OwnRateBlocks(sound.sample_rate, held, sound.decoder_warnings)
                return
        with sound_in(rest, self.name, mixer) as sound:
            yield OwnRateBlocks(sound.sample_rate, sound.blocks(), sound.decoder_warnings)

    @contextmanager
    def _kept(self, pipe: Pipe, mixer: Mixer) -> Iterator[OwnRateBlocks]:
        with TemporaryFile() as kept:
            while content := pipe.take_arrived():
                kept.write(content)
                if kept.tell() > self.max_kept_bytes:
                    raise OverLimit(
                        f"{self.name} is over {self.max_kept_bytes / 1e6:,.0f} MB, which is the limit for audio that "
                        "is decoded once it has ended. Pipe it as WAV."
                    )
            kept.seek(0)
            with self._whole(kept, mixer) as sound:
                yield sound

    @contextmanager
    def _compressed(self, pipe: Pipe, mixer: Mixer) -> Iterator[OwnRateBlocks]:
        from tfasc.audio import ffmpeg

        with closing(ffmpeg.FfmpegDecoder(pipe, PROMPT_OPTIONS)) as decoder:
            pieces = (with_channels(piece, decoder.channels) for piece in decoder.pieces())
            yield self._arriving(pieces, decoder.sample_rate, mixer)._replace(decoder_warnings=decoder.warnings)

    @contextmanager
    def _piped(self, mixer: Mixer, live: bool) -> Iterator[OwnRateBlocks]:
        read_some = getattr(self.file, "read1", self.file.read)  # A buffered file's `read` waits for all it is asked.
        pipe = Pipe(partial(read_some, READ_BYTES))
        with errors_naming(self.name):
            beginning = pipe.peek(BEGINNING_BYTES)
            if not beginning:
                raise Unusable("is empty (0 bytes)")
            if self.pcm and CERTAIN_HEADERS.match(beginning):
                raise Unusable("has a header, which gives its sample rate. Give no rate for it")
            if self.pcm:
                yield self._arriving(bare_pieces(pipe, self.pcm), self.pcm.sample_rate, mixer)
            elif header := wav_header(pipe):
                pieces = wav_pieces(pipe, header, may_end_early=live)
                yield self._arriving(pieces, header.pcm.sample_rate, mixer)
            elif not PIPED.match(beginning) and not formats.begins_as_audio(io.BytesIO(beginning)):
                raise Unusable("begins as no known format of audio. Give the sample rate of bare samples, or pipe WAV")
            else:
                can_arrive = live and not NEEDED_WHOLE.match(beginning)
                with self._compressed(pipe, mixer) if can_arrive else self._kept(pipe, mixer) as sound:
                    yield sound
