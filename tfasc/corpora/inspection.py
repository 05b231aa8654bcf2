"""Decoding every file of a corpus once, and remembering the result while the file is unchanged."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tfasc import audio
from tfasc.errors import UserError
from tfasc.files import fingerprint, read_json, write_json

VERSION = 1
FILES_PER_JOB = 16


def inspect_all(
    root: Path, files: list[str], store: Path | None, progress: Callable[[int, int], None] | None
) -> list[audio.Info | str]:
    """For each file, its Info or what is wrong with it."""
    cache = store and store / f"audio-{fingerprint(VERSION, str(root.resolve()))}.json"
    try:
        known = read_json(cache) if cache else {}
    except (OSError, ValueError):
        known = {}
    seen = {}

    def inspect(file: str) -> audio.Info | str:
        try:
            status = os.stat(os.path.join(root, file))
            # ctime moves even when a tool restores mtime.
            stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        except (OSError, ValueError):
            stamp = []
        try:
            entry = known.get(file)
            info = audio.Info(*entry[3:]) if entry and entry[:3] == stamp else audio.inspect(root / file)
        except UserError as error:
            return str(error)
        seen[file] = [*stamp, *info]
        return info

    results: list[audio.Info | str] = []
    jobs = (files[start : start + FILES_PER_JOB] for start in range(0, len(files), FILES_PER_JOB))
    with ThreadPoolExecutor(min(16, os.cpu_count() or 1)) as pool:
        for done in pool.map(lambda job: [inspect(file) for file in job], jobs):
            results += done
            if progress:
                progress(len(results), len(files))
    if cache and seen != known:
        write_json(cache, seen)
    return results
