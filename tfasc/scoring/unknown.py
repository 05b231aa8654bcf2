"""When a sound is called unknown: it lies far from what the members trained on, and the system doubts its class."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

UNKNOWN = "unknown"
NEVER = 100.0  # A threshold that no sound passes.
DEAD_INPUT = 1.0  # The least novelty of digital silence and of white noise.
DOUBT_SHARE = 0.5  # The spread that doubt adds to the novelty, beside that of distance.
MIN_DOUBT_SPREAD = 0.1  # So that the least doubt is not decisive for a system that has never had any.


class Rule(NamedTuple):
    member_weights: list[float]
    doubt_weight: float = 0.0
    threshold: float = 0.0

    def novelty(self, by_member: Sequence[Any], doubt: Any) -> Any:
        """Of arrays or tensors: each member's novelty, and the entropy of the system's posteriors."""
        distance = sum(weight * novelty for weight, novelty in zip(self.member_weights, by_member))
        return distance + self.doubt_weight * doubt - self.threshold


def doubt(posteriors: Any, log: Callable[..., Any] = np.log, total: Callable[..., Any] = np.sum) -> Any:
    """The entropy of each row. For a tensor, give TensorFlow's `log` and sum."""
    return -total(posteriors * log(posteriors + 1e-30), axis=1)


def threshold(held_out: np.ndarray, share: float) -> float:
    """What about `share` of new segments of the trained classes will pass, going by those that were held out."""
    rank = min(math.ceil((len(held_out) + 1) * (1 - share)), len(held_out))
    return float(np.sort(held_out)[rank - 1])


def choose(weights: Sequence[float], by_member: list[np.ndarray], posteriors: np.ndarray | None, share: float) -> Rule:
    """From held-out segments. Without any, only silence is unknown."""
    rule = Rule(member_weights=[weight / sum(weights) for weight in weights])
    if posteriors is None:
        return rule._replace(threshold=NEVER)
    doubts = doubt(posteriors)
    distance_spread = np.std(rule.novelty(by_member, doubts))
    doubt_spread = max(np.std(doubts), MIN_DOUBT_SPREAD)
    rule = rule._replace(doubt_weight=float(DOUBT_SHARE * distance_spread / doubt_spread))
    return rule._replace(threshold=threshold(rule.novelty(by_member, doubts), share))


def is_known(novelty: Any) -> Any:
    """Of a number, an array or a tensor."""
    return novelty <= 0
