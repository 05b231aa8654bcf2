"""Where features are kept: a folder for each setting of them, holding a TFRecord file for each shard."""

import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from tfasc import plugins
from tfasc.config.features import AudioFormat, Features
from tfasc.corpora.corpus import Corpus
from tfasc.files import PARTIAL, fingerprint, library_versions, read_json, write_json

FORMAT = 1  # Raise it when the records or any feature's values change.
SHARD_SECONDS = 200
DESCRIPTION = "features.json"
OUR_FILES = re.compile(rf"[0-9a-f]{{20}}\.tfrecord|{re.escape(PARTIAL)}.*")


class Shard(NamedTuple):
    name: str
    first: int  # The index in the corpus of its first recording.
    files: list[str]
    digests: list[str]
    seconds: float


class Source(NamedTuple):
    """One feature of one corpus."""

    folder: Path
    names: list[str]
    firsts: list[int]


def plan_shards(corpus: Corpus, audio: AudioFormat) -> list[Shard]:
    """Runs of recordings that end where a hash of the file name says, so a new file leaves other shards alone."""
    shards, first, seconds = [], 0, 0.0
    for end, (recording, info) in enumerate(zip(corpus.recordings, corpus.infos), 1):
        own = max(info.seconds, audio.seconds)
        seconds += own
        lot = zlib.crc32(os.fsencode(recording.file)) / 2**32
        if lot < own / SHARD_SECONDS or seconds >= 3 * SHARD_SECONDS or end == len(corpus.recordings):
            files, digests = [r.file for r in corpus.recordings[first:end]], corpus.digests[first:end]
            shards.append(Shard(f"{fingerprint(files, digests)}.tfrecord", first, files, digests, seconds))
            first, seconds = end, 0.0
    return shards


def identity(features: Features, audio: AudioFormat) -> dict[str, Any]:
    """All that decides the features of given audio."""
    plugin = plugins.digest("feature", features.kind)
    return {"format": FORMAT, "features": features.plain(), "plugin": plugin, **audio._asdict()}


def folder(store: Path, features: Features, audio: AudioFormat) -> Path:
    kind = re.sub(r"\W", "_", features.kind)
    return store / f"{kind}-{features.view}-{fingerprint(identity(features, audio))}"


def describe(store: Path, features: Features, audio: AudioFormat) -> None:
    """Write what a folder holds. The file's time is that of the folder's last use."""
    description = {**identity(features, audio), "libraries": library_versions()}
    write_json(folder(store, features, audio) / DESCRIPTION, description)


class Entry(NamedTuple):
    folder: Path
    files: list[Path]
    size: int
    idle_days: float


def entries(store: Path) -> Iterator[Entry]:
    """The folders of features in a store, with only those files in them that we wrote."""
    for description in sorted(store.glob(f"*-*-*/{DESCRIPTION}")):
        with suppress(ValueError):
            if "segment_samples" in read_json(description):
                files = [path for path in description.parent.iterdir() if OUR_FILES.fullmatch(path.name)]
                idle_days = (time.time() - description.stat().st_mtime) / 86400
                yield Entry(description.parent, [*files, description], sum(f.stat().st_size for f in files), idle_days)


def prune(entry: Entry) -> None:
    for file in entry.files:
        file.unlink(missing_ok=True)
    if not any(entry.folder.iterdir()):
        entry.folder.rmdir()
