"""The sounds in one class's steps. Each is asked about once, and answers for the rows that any threshold gives it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

REACH_SECONDS = 5  # To each side of a peak. A longer sound is asked about in pieces.
PAUSE_SECONDS = 1.5  # A sound goes on across a shorter one.


class Peak(NamedTuple):
    start: float
    end: float
    confidence: float
    rows: np.ndarray  # For each threshold, how many rows of detections.csv it gives.


def _ranges(values: np.ndarray, step_seconds: float, faintest: float) -> Iterator[tuple[int, int, int]]:
    """The first, highest and last step of each peak.

    A peak reaches down to halfway between its top and the median. One threshold for all would join a faint peak to
    its surroundings, or leave only the tip of it. What comes near a higher peak is part of that one's sound.
    """
    tops = signal.find_peaks(np.pad(values, 1, constant_values=-1), height=faintest)[0] - 1
    usual = np.median(values)
    reach, pause = int(REACH_SECONDS / step_seconds), int(PAUSE_SECONDS / step_seconds)
    is_taken = np.zeros(len(values), bool)
    for top in sorted(tops.tolist(), key=lambda top: -values[top]):
        level = (values[top] + min(usual, values[top])) / 2
        near = np.arange(max(top - reach, 0), min(top + reach + 1, len(values)))
        high = near[values[near] >= level]
        sounds = np.split(high, np.flatnonzero(np.diff(high) > pause + 1) + 1)
        first, last = next(sound[[0, -1]] for sound in sounds if sound[-1] >= top)
        if not is_taken[first : last + 1].any():
            is_taken[max(first - pause - 1, 0) : last + pause + 2] = True
            yield first, top, last


def _rows(values: np.ndarray, borders: np.ndarray, threshold: float) -> np.ndarray:
    """For each peak. A row belongs to the one between whose `borders` it is highest."""
    runs, count = ndimage.label(values >= threshold)
    highest = ndimage.maximum_position(values, runs, np.arange(1, count + 1)) if count else []
    return np.bincount(np.searchsorted(borders, np.ravel(highest)), minlength=len(borders) + 1)


def find(values: np.ndarray, edges: np.ndarray, thresholds: np.ndarray) -> list[Peak]:
    """Those that reach the lowest of the thresholds, in order of time."""
    ranges = sorted(_ranges(values, float(np.median(np.diff(edges))), thresholds.min()))
    if not ranges:
        return []
    firsts, tops, lasts = np.transpose(ranges)
    borders = (lasts[:-1] + firsts[1:]) / 2
    rows = np.transpose([_rows(values, borders, threshold) for threshold in thresholds]).astype(np.int16)
    starts, ends = edges[firsts].round(3).tolist(), edges[lasts + 1].round(3).tolist()
    return list(map(Peak, starts, ends, values[tops].round(4).tolist(), rows))
