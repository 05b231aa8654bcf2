"""Audio files and arrays as streams of mono blocks, and those cut into segments."""

import hashlib
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from tfasc.errors import UserError

MAX_CHANNELS = 64
MIN_RATE, MAX_RATE = 1_000, 768_000
MAX_HOURS = 48
MAX_AMPLITUDE = 1e6
REMAINDER_SHARE = 20  # A remainder under a twentieth of a segment is dropped.
BLOCK_SAMPLES = 1 << 17

# Formats that libsndfile lacks are here too, so that such a file is refused and not passed over.
SUFFIXES = frozenset(
    ".wav .wave .bwf .rf64 .w64 .flac .ogg .oga .opus .mp3 .mp2 .aif .aiff .aifc .au .snd .caf .sph "  # noqa: SIM905
    ".m4a .aac .mp4 .wma .amr .3gp .webm .ape .wv .raw .pcm".split()
)


class Info(NamedTuple):
    sample_rate: int
    channels: int
    samples: int
    digest: str  # Of the decoded mono samples, so that neither the container nor its tags count.

    @property
    def seconds(self) -> float:
        return self.samples / self.sample_rate


class Excerpt(NamedTuple):
    """A file, or a time range of one."""

    path: Path
    start: float = 0.0
    end: float | None = None
    digest: str = ""  # What its samples must hash to, if they have been inspected.


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        # soundfile seeks after each read of a seekable file, which resets an MP3 decoder and leaves a click.
        return False


def _convert(path: Path) -> str:
    raw = "-f s16le -ar RATE -ac CHANNELS " if path.suffix.lower() in (".raw", ".pcm") else ""
    source, target = (shlex.quote(str(p.absolute())) for p in (path, path.with_suffix(".converted.wav")))
    return f"ffmpeg {raw}-i {source} -c:a pcm_s24le {target}"


def _beyond_limits(sample_rate: int, channels: int, samples: int) -> str | None:
    if not MIN_RATE <= sample_rate <= MAX_RATE:
        return f"has a sample rate of {sample_rate:,} Hz; the limits are {MIN_RATE:,} and {MAX_RATE:,}"
    if channels > MAX_CHANNELS:
        return f"has {channels} channels; the limit is {MAX_CHANNELS}"
    if samples == 0:
        return "holds 0 samples"
    if samples > MAX_HOURS * 3600 * sample_rate:
        return f"lasts {samples / sample_rate / 3600:,.0f} hours; the limit is {MAX_HOURS}"
    return None


def _damage(sound: soundfile.SoundFile) -> str | None:
    """What libsndfile noticed in the header and then worked around."""
    log = sound.extra_info
    if sound.frames >= 2**62:
        return "does not state its length"
    size = re.search(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", log)
    # A recorder that writes to a pipe states a size near 2 or 4 GiB, meaning "up to the end".
    streamed = size and (0x7FFF0000 <= int(size[1]) <= 0x80000000 or int(size[1]) >= 0xFFFF0000)
    if size and int(size[1]) > int(size[2]) + 1 and not streamed:
        return "is cut short: it holds less audio than its header states"
    if "lacks an end-of-stream bit" in log and "Junk after the last page" in log:
        return "is cut short: it ends in the middle of a page"
    if sound.subtype.startswith("PCM") and re.search(r"Bytes/sec *: [1-9]\d* \(should be", log):
        return "has a header that contradicts itself"
    return None


@contextmanager
def _open(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        if not path.is_file():
            raise UserError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
        if path.stat().st_size == 0:
            raise UserError(f"{path} is empty (0 bytes). Copy it again, or remove it.")
        # By descriptor, so that the content decides the format and the name does not.
        with _Stream(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))) as sound:
            if damage := _damage(sound):
                raise UserError(f"{path} {damage}. To keep what is there: {_convert(path)}")
            if problem := _beyond_limits(sound.samplerate, sound.channels, sound.frames):
                raise UserError(f"{path} {problem}.")
            yield sound
    except soundfile.LibsndfileError as error:
        cause = error.error_string.strip(" .")
        raise UserError(f"{path} cannot be decoded ({cause}). Convert it: {_convert(path)}") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None


def _mono(block: np.ndarray, name: object) -> np.ndarray:
    """[samples, channels] -> [samples]"""
    if not (block.min() >= -MAX_AMPLITUDE and block.max() <= MAX_AMPLITUDE):
        raise UserError(f"{name} holds samples that are NaN, infinite or beyond ±{MAX_AMPLITUDE:,.0f}. Replace it.")
    channels = block.shape[1]
    return block[:, 0] if channels == 1 else sum(block.T[1:], block[:, 0]) / np.float32(channels)


def _decode(sound: soundfile.SoundFile, path: Path) -> Iterator[np.ndarray]:
    total = 0
    # Without a Xing header, an MP3's length is an estimate.
    slack = max(sound.samplerate, sound.frames // 10) if sound.format == "MP3" else 0
    while len(block := sound.read(BLOCK_SAMPLES, dtype="float32", always_2d=True)):
        total += len(block)
        yield _mono(block, path)
    if total == 0 or total < sound.frames - slack:
        raise UserError(
            f"{path} is cut short: {total:,} of {sound.frames:,} samples. To keep what is there: {_convert(path)}"
        )


def _resample(blocks: Iterable[np.ndarray], source_rate: int, rate: int) -> Iterator[np.ndarray]:
    if source_rate == rate:
        yield from blocks
        return
    stream = soxr.ResampleStream(source_rate, rate, 1, dtype="float32")
    for block in blocks:
        yield stream.resample_chunk(np.ascontiguousarray(block))
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


def _hashed(sound: soundfile.SoundFile, path: Path, digest: "hashlib._Hash") -> Iterator[np.ndarray]:
    digest.update(str(sound.samplerate).encode())
    for block in _decode(sound, path):
        digest.update(np.ascontiguousarray(block).data)
        yield block


def inspect(path: Path) -> Info:
    """Decode a whole file, which is the only way to know that it can be."""
    digest = hashlib.sha256()
    with _open(path) as sound:
        samples = sum(map(len, _hashed(sound, path, digest)))
        return Info(sound.samplerate, sound.channels, samples, digest.hexdigest()[:24])


def duration(path: Path) -> float:
    with _open(path) as sound:
        return sound.frames / sound.samplerate


def file_blocks(path: Path, rate: int, expected_digest: str = "") -> Iterator[np.ndarray]:
    """A file's channels averaged, at `rate`, in bounded memory."""
    digest = hashlib.sha256()
    with _open(path) as sound:
        yield from _resample(_hashed(sound, path, digest), sound.samplerate, rate)
    if not digest.hexdigest().startswith(expected_digest):
        raise UserError(f"{path} changed after it was checked. Run the command again.")


def read_each(excerpts: Iterable[Excerpt], rate: int) -> Iterator[Iterator[np.ndarray]]:
    """The blocks of each excerpt. Use up one excerpt's blocks before taking the next's."""
    for excerpt in excerpts:
        yield file_blocks(excerpt.path, rate, excerpt.digest)


def array_blocks(samples: np.ndarray, sample_rate: int | None, rate: int) -> Iterator[np.ndarray]:
    """As `file_blocks`. The shorter of two axes holds the channels, and integers are scaled as a file's are."""
    if sample_rate is None:
        raise UserError("An array of samples needs its rate: pass sample_rate.")
    samples = np.asarray(samples)
    if samples.dtype in (np.int8, np.int16, np.int32, np.uint8):
        full = np.float32(2 ** (8 * samples.itemsize - 1))
        samples = samples.astype(np.float32) / full - np.float32(samples.dtype == np.uint8)
    if samples.dtype.kind != "f" or samples.ndim not in (1, 2):
        raise UserError(
            f"The array is {samples.dtype} with shape {samples.shape}. "
            "Pass floats, int16 or int32, as [samples] or [samples, channels]."
        )
    samples = np.atleast_2d(samples.astype(np.float32, copy=False))
    if samples.shape[0] < samples.shape[1]:
        samples = samples.T
    if problem := _beyond_limits(sample_rate, samples.shape[1], samples.size and len(samples)):
        raise UserError(f"The array {problem}.")
    size = BLOCK_SAMPLES * 8
    yield from _resample(
        (_mono(samples[i : i + size], "The array") for i in range(0, len(samples), size)), sample_rate, rate
    )


def segments(blocks: Iterable[np.ndarray], length: int) -> Iterator[tuple[int, np.ndarray]]:
    """Yield (end, samples) for each segment. `end` counts the recording's samples so far.

    A short recording is repeated to fill one segment. A longer one's last segment ends with the recording.
    """
    pending: list[np.ndarray] = [np.zeros(0, np.float32)]
    held, end, previous = 0, 0, None
    for block in blocks:
        pending.append(block)
        held += len(block)
        if held >= length:
            joined = np.concatenate(pending)
            for start in range(0, held - length + 1, length):
                previous, end = joined[start : start + length], end + length
                yield end, previous
            pending, held = [joined[held - held % length :]], held % length
    rest = np.concatenate(pending)
    if previous is None:
        yield held, np.resize(rest, length)
    elif held * REMAINDER_SHARE >= length:
        yield end + held, np.concatenate([previous[held:], rest])


def is_audio(path: Path) -> bool:
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        return path.is_file() and soundfile.info(os.fsencode(path)).format not in ("MAT4", "MAT5", "HTK")
    except soundfile.SoundFileError:
        return False


def find(folder: Path) -> list[Path]:
    """The audio files below a folder, through symbolic links, without hidden files and notes."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        above = {path.resolve() for path in (Path(parent), *Path(parent).parents)}
        # A link to a folder above would loop.
        folders[:] = [
            f for f in folders if not f.startswith((".", "__MACOSX")) and Path(parent, f).resolve() not in above
        ]
        found += [Path(parent, name) for name in names if not name.startswith(".") and is_audio(Path(parent, name))]
    return sorted(found)
