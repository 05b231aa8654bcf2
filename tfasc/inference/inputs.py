"""Calling a deployed model: what its signatures take, and sharing a batch's rows among the cores."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import loky
import numpy as np

from tfasc.config.features import AudioFormat, Features
from tfasc.features import extractors

Arrays = dict[str, np.ndarray]
Call = Callable[[str, Arrays], Arrays]  # A signature's name and inputs -> its outputs.
INFO_INPUTS = {"ignored": np.zeros(1, np.int32)}


def count_rows(arrays: Arrays) -> int:
    return len(next(iter(arrays.values())))


def some_rows(arrays: Arrays, start: int, count: int) -> Arrays:
    return {name: values[start : start + count] for name, values in arrays.items()}


def joined_rows(parts: Sequence[Arrays]) -> Arrays:
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class SegmentInputs:
    """Turns segments into the inputs of `serving_default`. `given` names the features that the graph cannot compute."""

    def __init__(self, given: Mapping[str, Features], audio_format: AudioFormat) -> None:
        for settings in given.values():
            extractors.of(settings).require(settings)
        self.given = given
        self.rate = audio_format.sample_rate
        self.compute = extractors.outside_the_graph(given.values(), audio_format)

    def __call__(self, segments: list[np.ndarray]) -> Arrays:
        waveforms = np.stack(segments)
        inputs = {"waveform": waveforms, "sample_rate": np.full(len(segments), self.rate, np.int32)}
        features = self.compute(waveforms)
        for name, settings in self.given.items():
            inputs[name] = features[settings][:, None]  # Each waveform is one segment.
        return inputs


def side_by_side(call: Call, most_lanes: int | None = None) -> Call:
    """The same answers, from at most one call at a time on each core. Ops are too small to gain from threads."""
    cores = loky.cpu_count()
    lanes = min(cores, most_lanes or cores)
    free_lanes = threading.Semaphore(lanes)

    def in_a_lane(signature: str, inputs: Arrays) -> Arrays:
        with free_lanes:
            return call(signature, inputs)

    def call_shares(signature: str, inputs: Arrays) -> Arrays:
        rows = count_rows(inputs)
        size = -(-rows // lanes)
        if size == rows:
            return in_a_lane(signature, inputs)
        shares = [some_rows(inputs, start, size) for start in range(0, rows, size)]
        with ThreadPoolExecutor(lanes) as threads:  # Threads that were kept would be missing in a forked process.
            return joined_rows(list(threads.map(partial(in_a_lane, signature), shares)))

    return call_shares
