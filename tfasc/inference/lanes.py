"""A batch shared among the cores by rows. A model's ops are too small to gain from threads of their own."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import loky
import numpy as np

from tfasc.inference.inputs import Arrays, Call


def side_by_side(call: Call, most_lanes: int | None = None) -> Call:
    """The same answers, from at most one call at a time on each core."""
    cores = loky.cpu_count()
    lanes = min(cores, most_lanes or cores)
    free_lanes = threading.Semaphore(lanes)

    def in_a_lane(signature: str, inputs: Arrays) -> Arrays:
        with free_lanes:
            return call(signature, inputs)

    def call_shares(signature: str, inputs: Arrays) -> Arrays:
        rows = len(next(iter(inputs.values())))
        size = -(-rows // lanes)
        if size == rows:
            return in_a_lane(signature, inputs)
        starts = range(0, rows, size)
        shares = [{name: values[start : start + size] for name, values in inputs.items()} for start in starts]
        with ThreadPoolExecutor(lanes) as threads:  # Threads that were kept would be missing in a forked process.
            answers = list(threads.map(partial(in_a_lane, signature), shares))
        return {name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]}

    return call_shares
