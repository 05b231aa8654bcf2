"""The audio files of a batch, each named by its path below one folder."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from tfasc import audio
from tfasc.audio.finding import walk
from tfasc.errors import UserError, refuse
from tfasc.files import Place


class Sources(NamedTuple):
    root: Path  # Absolute.
    files: list[str]  # Sorted, with forward slashes.
    passed_over: list[str]  # What is hidden, or is not audio.
    problems: list[str]


def common_folder(paths: Iterable[Place]) -> Path:
    """The deepest folder that is or holds each path."""
    absolute = map(os.path.abspath, paths)
    folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in absolute]
    try:
        return Path(os.path.commonpath(folders))
    except ValueError:
        raise UserError("The audio lies on several drives. Give those of one drive at a time.") from None


def name_below(root: Path, path: Place) -> str:
    return Path(os.path.abspath(path)).relative_to(root).as_posix()


def _written_below(folder: Path, out: Path, written: Collection[str]) -> set[str]:
    if not out.resolve().is_relative_to(folder.resolve()):
        return set()
    place = out.resolve().relative_to(folder.resolve())
    return {(place / name).as_posix() for name in written}


def find(paths: Sequence[Place], out: Path, written: Collection[str]) -> Sources:
    """`written` is what tfasc has put in `out`. A folder that holds `out` is heard without that, such as its clips."""
    if not paths:
        raise UserError("No audio is given. Name a file or a folder.")
    refuse(f"{path} does not exist." for path in paths if not os.path.exists(path))
    root = common_folder(paths)
    files: set[str] = set()
    passed_over: set[str] = set()
    problems = []
    for path in map(Path, paths):
        if not path.is_dir():
            files.add(name_below(root, path))
            continue
        contents = walk(path)
        results = _written_below(path, out, written)
        sounds = {file for file in contents.files if file not in results and audio.is_audio(path / file)}
        closed = [name for name in contents.hidden if not name or name.endswith("/")]
        problems += [f"The folder {path / name} cannot be read." for name in closed]
        if not sounds:
            problems.append(f"{path} holds no audio files.")
        prefix = f"{name_below(root, path)}/".removeprefix("./")
        files.update(prefix + file for file in sounds)
        passed_over.update(prefix + name for name in {*contents.files, *contents.hidden} - {*results, *closed})
    if not files:
        raise UserError(*problems)
    return Sources(root, sorted(files), sorted(passed_over - files), problems)


def stems(files: Sequence[str]) -> dict[str, str]:
    """Each file without its suffix, to name what is written for it. X.wav keeps the suffix beside X.flac."""
    stem_of = {file: os.path.splitext(file)[0] for file in files}
    counts = Counter(stem.casefold() for stem in stem_of.values())
    return {file: stem if counts[stem.casefold()] == 1 else file for file, stem in stem_of.items()}
