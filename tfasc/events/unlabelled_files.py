"""The files of unlabelled audio: which there are, how long each is, and whether it can be decoded."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

from tfasc import audio
from tfasc.audio.finding import walk
from tfasc.corpora.listing import examples
from tfasc.errors import UserError
from tfasc.findings import Finding, note, passing_note
from tfasc.runs.names import FOLDERS, INDEX

MIN_SECONDS = 0.1
LEAST_USUAL_SECONDS = 3  # Of very many files, only enough are opened to fill the hours with this much of each.
DECODED_PER_HEARD = 5  # Files that cannot be sought are decoded whole, up to this many times what training hears.
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # Its multiples spread the most evenly.

Given = TypeVar("Given")
Made = TypeVar("Made")


class UnlabelledFile(NamedTuple):
    excerpt: audio.Excerpt
    sample_rate: int
    seconds: float | None  # None for one that cannot be sought, until it has been decoded.
    is_decoded: bool = False
    is_silent: bool = False  # Of one that is decoded.


def evenly(items: Sequence[Given], count: int) -> list[Given]:
    """One of each of `count` equal runs. Its place in the run varies, or a stride of a day would meet one hour only."""
    count = min(count, len(items))
    chosen = []
    for number in range(count):
        first, stop = number * len(items) // count, (number + 1) * len(items) // count
        share = (0.5 + number * GOLDEN_RATIO) % 1
        chosen.append(items[first + int(share * (stop - first))])
    return chosen


def of_usable(read: Callable[[Given], Made], items: Sequence[Given], problems: list[str]) -> list[Made]:
    """What `read` gives for each. What it refuses is added to the `problems`."""
    results = []
    with ThreadPoolExecutor(min(16, os.cpu_count() or 1)) as pool:
        try:
            for future in [pool.submit(read, item) for item in items]:
                try:
                    results.append(future.result())
                except UserError as problem:
                    problems.append(str(problem))
        finally:
            pool.shutdown(cancel_futures=True)  # So that Ctrl-C need not wait for them all.
    return results


def _audio_below(folder: Path, findings: list[Finding]) -> list[Path]:
    """A run may lie in the folder. Its weights and features are left alone, since some begin as audio does."""
    contents = walk(folder)
    inner_runs = [name.removesuffix(INDEX) for name in contents.files if name.endswith(f"/{INDEX}")]
    of_runs = tuple(f"{run}{name}/" for run in inner_runs for name in FOLDERS)
    is_audio = {name: audio.is_audio(folder / name) for name in contents.files if not name.startswith(of_runs)}
    others = [name for name in is_audio if not is_audio[name]]
    others += [name for name in contents.hidden if not name.startswith(of_runs)]
    if others:
        message = f"In {folder}, {len(others):,} item(s) are not audio, or are hidden or locked: {examples(others)}."
        findings.append(passing_note(message))
    return sorted(folder / name for name in is_audio if is_audio[name])


def find(place: Path, labelled: set[Path], findings: list[Finding]) -> list[Path]:
    """The audio of a folder, or one file. `labelled` are resolved paths, which are left out."""
    if not place.exists():
        raise UserError(f"The unlabelled audio {place} does not exist. Give its folder with --unlabelled.")
    found = _audio_below(place, findings) if place.is_dir() else [place]
    files = [path for path in found if path.resolve() not in labelled]
    if not files:
        raise UserError(f"{place} holds no audio{' but the labelled files' if found else ''}. Check --unlabelled.")
    if len(files) < len(found):
        findings.append(note(f"{len(found) - len(files):,} file(s) of {place} are labelled, and count as that alone."))
    return files


def _check_length(path: Path, seconds: float) -> None:
    if seconds < MIN_SECONDS:
        raise UserError(f"{path} lasts under {MIN_SECONDS:g} s.")


def _by_its_header(path: Path, channel: int | None) -> UnlabelledFile:
    """A mono file stands for any channel."""
    with audio.open_sound(path) as sound:
        excerpt = audio.Excerpt(path, channel=channel if sound.channels > 1 else None)
        if not (sound.seeks_exactly and sound.stated_samples):
            return UnlabelledFile(excerpt, sound.sample_rate, seconds=None)
        seconds = sound.stated_samples / sound.sample_rate
    _check_length(path, seconds)
    return UnlabelledFile(excerpt, sound.sample_rate, seconds)


def _decoded(file: UnlabelledFile) -> UnlabelledFile:
    samples, is_silent = 0, True
    for block in audio.file_blocks(file.excerpt.path, file.sample_rate, channel=file.excerpt.channel):
        samples += len(block)
        is_silent = is_silent and not block.any()
    seconds = samples / file.sample_rate
    _check_length(file.excerpt.path, seconds)
    return file._replace(seconds=seconds, is_decoded=True, is_silent=is_silent)


def _some_decoded(files: list[UnlabelledFile], wanted_seconds: float, problems: list[str]) -> list[UnlabelledFile]:
    """Spread evenly. The first that can be decoded tells how much sound the bytes of the others hold."""
    others = list(files)
    decoded: list[UnlabelledFile] = []
    while others and not decoded:
        decoded = of_usable(_decoded, [others.pop(0)], problems)
    if not others:
        return decoded
    first_seconds = decoded[0].seconds or 0
    other_bytes = sum(file.excerpt.path.stat().st_size for file in others)
    other_seconds = first_seconds * other_bytes / decoded[0].excerpt.path.stat().st_size
    count = math.ceil(len(others) * wanted_seconds / other_seconds)
    return decoded + of_usable(_decoded, evenly(others, count), problems)


def measure(paths: list[Path], channel: int | None, heard_seconds: float, problems: list[str]) -> list[UnlabelledFile]:
    """Enough of the files to draw `heard_seconds` from, in their order and with their lengths."""
    opened = evenly(paths, math.ceil(heard_seconds / LEAST_USUAL_SECONDS))
    files = of_usable(lambda path: _by_its_header(path, channel), opened, problems)
    measured = [file for file in files if file.seconds]
    unmeasured = [file for file in files if not file.seconds]
    measured += _some_decoded(unmeasured, DECODED_PER_HEARD * heard_seconds, problems)
    return sorted(measured, key=lambda file: file.excerpt.path)


def holds_sound(excerpts: list[audio.Excerpt], rate: int) -> bool:
    """Whether they are more than digital silence. All are decoded, so that a damaged one is refused."""
    by_block = [block.any() for blocks in audio.read_each(excerpts, rate) for block in blocks]
    return any(by_block)
