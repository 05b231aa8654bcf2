"""Where features are kept: a folder for each setting of them, holding a TFRecord file for each shard."""

import itertools
import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from tfasc.audio import Excerpt
from tfasc.config.features import AudioFormat, Features
from tfasc.corpora.corpus import Corpus
from tfasc.features import extractors
from tfasc.features.hearings import Hearing
from tfasc.files import PARTIAL, fingerprint, library_version, library_versions, read_json, write_json

FORMAT = 1  # Raise it when the records or any feature's values change.
SHARD_SECONDS = 200
DESCRIPTION = "features.json"
OUR_FILES = re.compile(rf"[0-9a-f]{{20}}\.tfrecord|{re.escape(PARTIAL)}.*")


class Shard(NamedTuple):
    name: str
    first: int  # The index in the corpus of its first recording.
    ids: list[str]
    excerpts: list[Excerpt]
    origins: list[tuple[str, int]]
    seconds: float
    is_remembered: bool = False  # Whether the process that writes it also keeps its features in memory.


class Source(NamedTuple):
    """One feature of one corpus, in one or more hearings. Each hearing's recordings are numbered after the last's."""

    paths: list[str]
    firsts: list[int]  # The number of each shard's first recording.


class Content(NamedTuple):
    """What one folder of the store holds, for an audio format."""

    features: Features
    hearing: Hearing | None  # None for the recordings as they are.


def _shard(corpus: Corpus, first: int, end: int, seconds: float) -> Shard:
    ids = [recording.id for recording in corpus.recordings[first:end]]
    name = f"{fingerprint(ids, corpus.digests[first:end])}.tfrecord"
    return Shard(
        name=name,
        first=first,
        ids=ids,
        excerpts=corpus.excerpts[first:end],
        origins=corpus.origins[first:end],
        seconds=seconds,
    )


def plan_shards(corpus: Corpus, audio_format: AudioFormat) -> list[Shard]:
    """Runs of recordings that end where a hash of the file's name says, so a new file leaves other shards alone.

    The ranges of a file stay together, so that it is decoded once.
    """
    shards = []
    first = end = 0
    shard_seconds = 0.0
    for file, pairs in itertools.groupby(zip(corpus.recordings, corpus.infos), key=lambda pair: pair[0].file):
        durations = [max(info.seconds, audio_format.seconds) for _, info in pairs]
        end += len(durations)
        shard_seconds += sum(durations)
        lot = zlib.crc32(os.fsencode(file)) / 2**32
        is_drawn = lot < sum(durations) / SHARD_SECONDS
        if is_drawn or shard_seconds >= 3 * SHARD_SECONDS or end == len(corpus.recordings):
            shards.append(_shard(corpus, first, end, shard_seconds))
            first = end
            shard_seconds = 0.0
    return shards


def identity(features: Features, audio_format: AudioFormat) -> dict[str, Any]:
    """All that decides the features of given audio."""
    resampler = library_version("soxr")
    return {"format": FORMAT, **extractors.identity(features), "soxr": resampler, **audio_format._asdict()}


def _description(content: Content, audio_format: AudioFormat) -> dict[str, Any]:
    hearing = content.hearing.identity() if content.hearing else None
    return {**identity(content.features, audio_format), "hearing": hearing}


def folder(store: Path, content: Content, audio_format: AudioFormat) -> Path:
    kind = re.sub(r"\W", "_", content.features.kind)
    prefix = "altered-" if content.hearing else ""
    return store / f"{prefix}{kind}-{content.features.view}-{fingerprint(_description(content, audio_format))}"


def describe(store: Path, content: Content, audio_format: AudioFormat) -> None:
    """Write what a folder holds. The file's time is that of the folder's last use."""
    description = {**_description(content, audio_format), "libraries": library_versions()}
    write_json(folder(store, content, audio_format) / DESCRIPTION, description)


class FeatureFolder(NamedTuple):
    folder: Path
    files: list[Path]
    size: int
    idle_days: float


def entries(store: Path) -> Iterator[FeatureFolder]:
    """The folders of features in a store, with only those files in them that we wrote."""
    for description in sorted(store.glob(f"*-*-*/{DESCRIPTION}")):
        with suppress(ValueError):
            if "segment_samples" in read_json(description):
                files = [path for path in description.parent.iterdir() if OUR_FILES.fullmatch(path.name)]
                idle_days = (time.time() - description.stat().st_mtime) / 86400
                size = sum(file.stat().st_size for file in files)
                yield FeatureFolder(
                    folder=description.parent, files=[*files, description], size=size, idle_days=idle_days
                )


def prune(entry: FeatureFolder) -> None:
    for file in entry.files:
        file.unlink(missing_ok=True)
    if not any(entry.folder.iterdir()):
        entry.folder.rmdir()
