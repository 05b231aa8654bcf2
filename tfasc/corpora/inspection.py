"""Decoding every file of a corpus once, and remembering the result while the file is unchanged."""

import base64
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tfasc import audio
from tfasc.corpora.listing import Recording
from tfasc.corpora.memory import Memory

FILES_PER_JOB = 16

Progress = Callable[[int, int], None]


def stamp_of(path: str) -> str:
    """Changes whenever the file does: ctime moves even when a tool restores mtime."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _entry(stamp: str, info: audio.Info) -> list[Any]:
    plain_fields = info[:-2]
    return [stamp, *plain_fields, base64.b64encode(info.sketch).decode(), base64.b64encode(info.colour).decode()]


def _info(entry: list[Any]) -> audio.Info:
    _, *plain_fields, sketch, colour = entry
    return audio.Info._make([*plain_fields, base64.b64decode(sketch), base64.b64decode(colour)])


def inspect_all(
    root: Path, recordings: Sequence[Recording], memory: Memory, progress: Progress | None
) -> list[audio.Info | str]:
    """For each recording, its Info or what is wrong with it."""
    remembered = memory.recall("recordings") or {}
    stamps = {recording.file: stamp_of(os.path.join(root, recording.file)) for recording in recordings}
    entries = {}
    results: dict[str, audio.Info | str] = {}
    unknown: dict[str, list[Recording]] = defaultdict(list)
    for recording in recordings:
        entry = remembered.get(recording.id)
        if entry and entry[0] == stamps[recording.file]:
            entries[recording.id] = entry
            results[recording.id] = _info(entry)
        else:
            unknown[recording.file].append(recording)

    def inspect_files(files: list[str]) -> dict[Recording, audio.Info | Exception]:
        inspected: dict[Recording, audio.Info | Exception] = {}
        for file in files:
            in_order = sorted(unknown[file], key=lambda recording: recording.start)
            ranges = [(recording.start, recording.end) for recording in in_order]
            inspected.update(zip(in_order, audio.inspect_each(root / file, ranges)))
        return inspected

    files = list(unknown)
    jobs = [files[start : start + FILES_PER_JOB] for start in range(0, len(files), FILES_PER_JOB)]
    with ThreadPoolExecutor(min(16, os.cpu_count() or 1)) as pool:
        for inspected in pool.map(inspect_files, jobs):
            for recording, result in inspected.items():
                if isinstance(result, audio.Info):
                    entries[recording.id] = _entry(stamps[recording.file], result)
                    results[recording.id] = result
                else:
                    results[recording.id] = str(result)
            if progress:
                progress(len(results), len(recordings))
    if entries != remembered:
        memory.keep("recordings", entries)
    return [results[recording.id] for recording in recordings]
