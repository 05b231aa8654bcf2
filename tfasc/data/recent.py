"""The features that this process last computed, so that fits on overlapping recordings extract each segment once."""

import threading
from collections import OrderedDict
from collections.abc import Hashable

import numpy as np

MAX_BYTES = 4e8  # Under the growth at which a pool replaces its worker.
ENTRY_BYTES = 400  # What an entry takes beside its values.


class Recent:
    """Arrays by key. Over the limit, those that were used longest ago are dropped."""

    def __init__(self, max_bytes: float) -> None:
        self.max_bytes = max_bytes
        self._arrays: OrderedDict[Hashable, np.ndarray] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def recall(self, key: Hashable) -> np.ndarray | None:
        with self._lock:
            if key in self._arrays:
                self._arrays.move_to_end(key)
            return self._arrays.get(key)

    def keep(self, key: Hashable, values: np.ndarray) -> None:
        with self._lock:
            if key in self._arrays or not self.max_bytes:
                return
            self._arrays[key] = values.copy()  # A row of a batch would hold on to all of it.
            self._bytes += values.nbytes + ENTRY_BYTES
            while self._bytes > self.max_bytes:
                _, oldest = self._arrays.popitem(last=False)
                self._bytes -= oldest.nbytes + ENTRY_BYTES


FEATURES = Recent(MAX_BYTES)
NOTHING = Recent(0)
