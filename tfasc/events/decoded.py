"""The samples of passages. A file that cannot be sought is decoded once, and not from its start for each bundle."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc import audio
from tfasc.events.passages import Passage
from tfasc.files import fingerprint, is_whole, sealed

PREFIX = "decoded-"


class DecodedFile(NamedTuple):
    passages: dict[int, Passage]  # By their numbers among all.
    sample_rate: int
    folder: Path

    def path(self, number: int) -> Path:
        return self.folder / f"{number}.npy"


def _can_be_sought(path: Path) -> bool:
    with audio.open_sound(path) as sound:
        return sound.seeks_exactly


def plan(by_bundle: list[dict[int, Passage]], rate: int, work: Path) -> list[DecodedFile]:
    """For the files that cannot be sought and that several bundles hear."""
    by_path: dict[Path, dict[int, Passage]] = defaultdict(dict)
    bundles_of: dict[Path, set[int]] = defaultdict(set)
    for bundle, passages in enumerate(by_bundle):
        for number, passage in passages.items():
            by_path[passage.excerpt.path][number] = passage
            bundles_of[passage.excerpt.path].add(bundle)
    files = []
    for path, passages in by_path.items():
        if len(bundles_of[path]) > 1 and not _can_be_sought(path):
            in_order = dict(sorted(passages.items()))
            key = fingerprint(rate, [[number, each.identity, *each.excerpt[1:]] for number, each in in_order.items()])
            files.append(DecodedFile(in_order, rate, work / f"{PREFIX}{key}"))
    return files


def make(file: DecodedFile) -> None:
    if is_whole(file.folder):
        return
    excerpts = [passage.excerpt for passage in file.passages.values()]
    with sealed(file.folder) as folder:
        for blocks, number in zip(audio.read_each(excerpts, file.sample_rate), file.passages):
            np.save(folder / file.path(number).name, np.concatenate(list(blocks)))


def read(passages: dict[int, Passage], rate: int, decoded: dict[int, Path]) -> dict[int, np.ndarray]:
    """By their numbers. `decoded` has the places of those that `make` has written."""
    others = [number for number in passages if number not in decoded]
    of_others = audio.read_each([passages[number].excerpt for number in others], rate)
    samples = {number: np.concatenate(list(blocks)) for blocks, number in zip(of_others, others)}
    return {number: np.load(decoded[number]) if number in decoded else samples[number] for number in passages}
