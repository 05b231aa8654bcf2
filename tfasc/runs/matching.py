"""Knowing the recordings of a run again, in another run or in a corpus that has changed since."""

import bisect
from collections import defaultdict, deque
from collections.abc import Callable, Hashable

import numpy as np

from tfasc.recordings import Recording

Sign = Callable[[Recording], Hashable]


def _signs(first: list[Recording], second: list[Recording]) -> list[Sign]:
    """What makes two recordings one, from the surest sign down."""
    if not (first[0].digest and second[0].digest):
        return [lambda recording: recording.file, lambda recording: recording.name]
    signs: list[Sign] = [lambda recording: (recording.digest, recording.name), lambda recording: recording.digest]
    if bool(first[0].source) != bool(second[0].source):  # A range has another digest where tfasc cut it.
        signs.append(lambda recording: (recording.file, recording.start, recording.end))
    return signs


def pairs(first: list[Recording], second: list[Recording]) -> np.ndarray:
    """[pairs, 2]: those that both tested, by their index in each list. In the second's order, and each once."""
    partners: dict[int, int] = {}  # By the index in `second`.
    for sign in _signs(first, second):
        taken = set(partners.values())
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for index, recording in enumerate(first):
            if recording.folds and index not in taken:
                waiting[sign(recording)].append(index)
        for index, recording in enumerate(second):
            if recording.folds and index not in partners and waiting[sign(recording)]:
                partners[index] = waiting[sign(recording)].popleft()
    return np.array([(partners[index], index) for index in sorted(partners)], int).reshape(-1, 2)


def by_audio(recordings: list[Recording], earlier: list[Recording]) -> list[Recording | None]:
    """For each, the earlier one with its digest, or where the run kept none, with its place."""
    known = {old.digest or old.file: old for old in earlier}
    return [known.get(recording.digest) or known.get(recording.id) for recording in recordings]


def by_time(recordings: list[Recording], earlier: list[Recording]) -> list[Recording | None]:
    """For each, the earlier one of the same uncut audio, or the same file, that holds its middle."""
    stretches = defaultdict(list)
    for old in sorted(earlier, key=lambda old: old.start):
        stretches[old.source or old.digest].append(old)
        stretches[old.file].append(old)

    def holding(key: str, middle: float) -> Recording | None:
        candidates = stretches.get(key, [])
        after = bisect.bisect_right(candidates, middle, key=lambda old: old.start)
        latest = candidates[after - 1] if after else None
        return latest if latest and middle <= latest.start + latest.seconds else None

    matches = []
    for recording in recordings:
        middle = recording.start + recording.seconds / 2
        matches.append(holding(recording.source or recording.digest, middle) or holding(recording.file, middle))
    return matches
