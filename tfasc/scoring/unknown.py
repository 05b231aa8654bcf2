"""When a sound is called unknown. A system's novelty is the mean of its members', less a threshold."""

import math
from typing import Any

import numpy as np

UNKNOWN = "unknown"
NEVER = 100.0  # A threshold that no sound passes.
SILENCE = 1.0  # The least novelty of digital silence.


def threshold(held_out: np.ndarray, share: float) -> float:
    """What about `share` of new segments of the trained classes will pass, going by those that were held out."""
    if not len(held_out):
        return NEVER
    rank = min(math.ceil((len(held_out) + 1) * (1 - share)), len(held_out))
    return float(np.sort(held_out)[rank - 1])


def is_known(novelty: Any) -> Any:
    """Of a number, an array or a tensor."""
    return novelty <= 0
