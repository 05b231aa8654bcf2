"""An open audio file, as mono blocks at its own rate."""

import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np

from tfasc.audio import formats, libsndfile, limits
from tfasc.audio.formats import FilePart, PartReader
from tfasc.audio.limits import Damaged, Unusable, errors_naming
from tfasc.audio.mixing import BLOCK_SAMPLES, MIN_JUDGED_SAMPLES, Mixer, with_channels

HEADERLESS = (".raw", ".pcm")


class Decoder(Protocol):
    sample_rate: int
    channels: int
    stated_samples: int | None
    seeks_exactly: bool
    warnings: dict[str, str]  # They grow as the pieces are read.

    def pieces(self, start: int = 0) -> Iterator[np.ndarray]: ...

    def close(self) -> None: ...


def _decoder(file: BinaryIO, part: FilePart) -> Decoder:
    if part.decoder == "libsndfile":
        return libsndfile.LibsndfileDecoder(file, part)
    from tfasc.audio import ffmpeg

    return ffmpeg.FfmpegDecoder(PartReader(file, part), {"ignore_length": "1"} if part.stale_header else {})


def _conversion(path: Path) -> str:
    source = shlex.quote(str(path.absolute()))
    target = shlex.quote(str(path.with_suffix(".converted.wav").absolute()))
    raw_options = "-f s16le -ar RATE -ac CHANNELS " if path.suffix.lower() in HEADERLESS else ""
    return f"ffmpeg {raw_options}-i {source} -af aresample=async=1:first_pts=0 -c:a pcm_s24le {target}"


def _in_blocks(pieces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The same samples, with BLOCK_SAMPLES in each block but the last."""
    held: list[np.ndarray] = []
    count = 0
    for piece in pieces:
        held.append(piece)
        count += len(piece)
        while count >= BLOCK_SAMPLES:
            joined = held[0] if len(held) == 1 else np.concatenate(held)
            yield joined[:BLOCK_SAMPLES]
            count -= BLOCK_SAMPLES
            held = [joined[BLOCK_SAMPLES:]] if count else []
    if count:
        yield held[0] if len(held) == 1 else np.concatenate(held)


class AudioFile:
    """Its blocks lie at multiples of BLOCK_SAMPLES, so that each is mixed alike wherever the reading began."""

    def __init__(
        self, name: str, rescue: str, file: BinaryIO, parts: list[FilePart], decoder: Decoder, mixer: Mixer
    ) -> None:
        self.name = name
        self._rescue = rescue
        self.sample_rate = decoder.sample_rate
        self.channels = decoder.channels
        self.stated_samples = decoder.stated_samples if len(parts) == 1 else None
        self.seeks_exactly = decoder.seeks_exactly and len(parts) == 1
        self.mixer = mixer
        self.decoder_warnings = decoder.warnings
        self._file = file
        self._first_decoder = decoder
        self._later_parts = parts[1:]

    def _pieces(self, start: int) -> Iterator[np.ndarray]:
        yield from self._first_decoder.pieces(start)
        for part in self._later_parts:
            with closing(_decoder(self._file, part)) as decoder:
                if decoder.sample_rate != self.sample_rate:
                    raise Damaged(f"joins audio at {self.sample_rate:,} Hz and at {decoder.sample_rate:,} Hz")
                yield from decoder.pieces()
                self.decoder_warnings.update(decoder.warnings)

    def blocks(self, first: int = 0) -> Iterator[np.ndarray]:
        """From block number `first` on. Unless `seeks_exactly`, call it once, and from 0."""
        position = first * BLOCK_SAMPLES
        if first and self.stated_samples and self.stated_samples < position + MIN_JUDGED_SAMPLES:
            position -= BLOCK_SAMPLES  # A very short last block is mixed as the one before it was.
        with errors_naming(self.name, self._rescue):
            pieces = (with_channels(piece, self.channels) for piece in self._pieces(position))
            for block in _in_blocks(pieces):
                mono = self.mixer.mix(block)
                position += len(mono)
                limits.check_length(position, self.sample_rate)
                if position > first * BLOCK_SAMPLES:
                    yield mono
                limits.check_wanted()
            if first == 0:
                limits.check_length(position, self.sample_rate)


@contextmanager
def sound_in(file: BinaryIO, name: str, mixer: Mixer, rescue: str = "") -> Iterator[AudioFile]:
    """Of all of an open file that can be sought. `name` and `rescue` are for messages."""
    with ExitStack() as stack:
        with errors_naming(name, rescue):
            parts = formats.parts(file, file.seek(0, os.SEEK_END))
            # Samples without a header can look like MPEG frames.
            if name.lower().endswith(HEADERLESS) and parts[0].decoder == "ffmpeg":
                raise Damaged("has no header to give its sample rate")
            decoder = stack.enter_context(closing(_decoder(file, parts[0])))
            limits.check_format(decoder.sample_rate, decoder.channels)
            if decoder.stated_samples and decoder.stated_samples < 2**62:
                limits.check_length(decoder.stated_samples, decoder.sample_rate)
        yield AudioFile(name, rescue, file, parts, decoder, mixer)


@contextmanager
def open_sound(path: Path, mixer: Mixer | None = None) -> Iterator[AudioFile]:
    with errors_naming(path):
        if not path.is_file():
            raise Unusable("is not a file" if path.exists() else "does not exist")
        if path.stat().st_size == 0:
            raise Unusable("is empty (0 bytes). Copy it again, or remove it")
        file = path.open("rb", buffering=0)
    with file, sound_in(file, str(path), mixer or Mixer(), _conversion(path)) as sound:
        yield sound


def duration(path: Path) -> float:
    """In seconds. A file that does not state its length is decoded to find it."""
    with open_sound(path) as sound:
        samples = sound.stated_samples or sum(len(block) for block in sound.blocks())
        return samples / sound.sample_rate
