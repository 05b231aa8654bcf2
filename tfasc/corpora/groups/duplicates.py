"""Finding the recordings that are one sound in another codec, rate or gain."""

from collections.abc import Sequence

import numpy as np

from tfasc.audio import Info
from tfasc.audio.sketch import BITS
from tfasc.corpora.groups import linking

MAX_DIFFERING_BITS = 0.28 * BITS  # Chance gives half, with a deviation of 0.022.
SORTINGS = 128
NEIGHBOURS = 3


def _near_pairs(sketches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices of rows of [recordings, bytes] that differ in few bits.

    To compare all pairs would take quadratic time. So the rows are sorted many times, each time by a few random
    bytes, and compared with their neighbours. Near rows agree in those bytes in at least one sorting.
    """
    rng = np.random.RandomState(0)
    words = sketches.view(np.uint64)
    firsts, seconds = [], []
    for _ in range(SORTINGS):
        chosen = rng.choice(sketches.shape[1], 4, replace=False)
        keys = np.ascontiguousarray(sketches[:, chosen]).view(">u4")[:, 0]
        order = np.argsort(keys.astype(np.uint32), kind="stable")
        in_order = words[order]
        for step in range(1, NEIGHBOURS + 1):
            differing = np.bitwise_count(in_order[step:] ^ in_order[:-step]).sum(axis=1, dtype=np.uint16)
            near = np.flatnonzero(differing <= MAX_DIFFERING_BITS)
            firsts.append(order[near])
            seconds.append(order[near + step])
    return np.concatenate(firsts), np.concatenate(seconds)


def by_sketch(sketches: Sequence[bytes]) -> np.ndarray:
    """A number for each sketch, which its copies share. An empty sketch has no copies."""
    sketched = np.flatnonzero([len(sketch) for sketch in sketches])
    rows = np.frombuffer(b"".join(sketches), np.uint8).reshape(len(sketched), BITS // 8)
    firsts, seconds = _near_pairs(rows)
    return linking.components(len(sketches), sketched[firsts], sketched[seconds])


def find(infos: Sequence[Info]) -> np.ndarray:
    """A number for each recording, shared by identical audio and by copies."""
    near = by_sketch([info.sketch for info in infos])
    return linking.connect([info.digest for info in infos], near.tolist())
