"""Decoding every file of a corpus once, and remembering the result while the file is unchanged."""

import base64
import json
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from tfasc import audio
from tfasc.audio.mixing import DROWNED
from tfasc.errors import UserError
from tfasc.files import fingerprint, read_json, write_text
from tfasc.recordings import Recording

VERSION = 4  # Raise it when decoding, sketches, colours or linking change.
FILES_PER_JOB = 16

OnChecked = Callable[[int, int], None]  # Told how many recordings are done, and how many there are.


class Memory:
    """What the last survey of a corpus worked out, kept in the feature store. Without a store, it keeps nothing."""

    def __init__(self, store: Path | None, root: Path) -> None:
        self._store = store
        self._root = str(root.resolve())

    def _path(self, topic: str) -> Path | None:
        return self._store and self._store / f"audio-{fingerprint(VERSION, self._root, topic)}.json"

    def recall(self, topic: str) -> Any:
        """None if nothing, or nothing readable, was kept."""
        path = self._path(topic)
        try:
            return read_json(path) if path else None
        except (OSError, ValueError):
            return None

    def keep(self, topic: str, value: Any) -> None:
        if path := self._path(topic):
            write_text(path, json.dumps(value))

    def numbers(self, topic: str, inputs: Any, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """The integers that `compute` gives, worked out again only when the JSON-like `inputs` have changed."""
        key = fingerprint(inputs)
        kept = self.recall(topic)
        if kept and kept["key"] == key:
            return np.array(kept["numbers"], int)
        numbers = compute()
        self.keep(topic, {"key": key, "numbers": numbers.tolist()})
        return numbers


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


def _key(recording: Recording) -> str:
    return f"{recording.channel or 0} {recording.id}"


def _inspect_file(path: Path, recordings: list[Recording]) -> dict[Recording, audio.Info | UserError]:
    """The file is decoded once for each channel that is asked for."""
    inspected: dict[Recording, audio.Info | UserError] = {}
    for channel in dict.fromkeys(recording.channel for recording in recordings):
        of_channel = [recording for recording in recordings if recording.channel == channel]
        in_order = sorted(of_channel, key=lambda recording: recording.start)
        ranges = [(recording.start, recording.end) for recording in in_order]
        for recording, result in zip(in_order, audio.inspect_each(path, ranges, channel)):
            if isinstance(result, audio.Info) and DROWNED in result.warnings:
                inspected[recording] = UserError(f"{path}: {result.warnings[DROWNED]}")
            else:
                inspected[recording] = result
    return inspected


def inspect_all(
    root: Path, recordings: Sequence[Recording], memory: Memory, progress: OnChecked | None
) -> list[audio.Info | UserError]:
    """For each recording, its Info or what is wrong with it."""
    remembered = memory.recall("recordings") or {}
    stamps = {recording.file: stamp_of(os.path.join(root, recording.file)) for recording in recordings}
    entries = {}
    results: dict[str, audio.Info | UserError] = {}
    unknown: dict[str, list[Recording]] = defaultdict(list)
    for recording in recordings:
        entry = remembered.get(_key(recording))
        if entry and entry[0] == stamps[recording.file]:
            entries[_key(recording)] = entry
            results[_key(recording)] = _info(entry)
        else:
            unknown[recording.file].append(recording)

    def inspect_files(files: list[str]) -> dict[Recording, audio.Info | UserError]:
        inspected: dict[Recording, audio.Info | UserError] = {}
        for file in files:
            inspected |= _inspect_file(root / file, unknown[file])
        return inspected

    files = list(unknown)
    jobs = [files[start : start + FILES_PER_JOB] for start in range(0, len(files), FILES_PER_JOB)]
    with ThreadPoolExecutor(min(16, os.cpu_count() or 1)) as pool:
        for inspected in pool.map(inspect_files, jobs):
            for recording, result in inspected.items():
                if isinstance(result, audio.Info):
                    entries[_key(recording)] = _entry(stamps[recording.file], result)
                results[_key(recording)] = result
            if progress:
                progress(len(results), len(recordings))
    if entries != remembered:
        memory.keep("recordings", entries)
    return [results[_key(recording)] for recording in recordings]
