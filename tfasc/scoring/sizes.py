"""A model's size and cost, as DCASE's low-complexity task counts them. Its features are left out."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

BYTES_PER_PARAMETER = 4  # Every member is scored in float32.
LINEAR_KINDS = ("svm", "lda")


class Size(NamedTuple):
    parameters: int  # Zeros too.
    bytes: int
    macs_per_second: int | None  # Multiply-accumulates. None for a network whose layers were not counted.


def _macs_per_segment(details: Mapping[str, Any], classes: int) -> int | None:
    """An SVM or LDA weighs the mean of a segment's steps. A kernel first compares each step with each centre."""
    kind, parameters = details["member"]["model"]["kind"], details["parameters"]
    steps, dims = details["shape"]
    if kind in LINEAR_KINDS:
        outputs = parameters // (dims + 1)
        return dims * outputs
    if kind == "kernel":
        centres = (parameters - classes) // (dims + classes)
        return centres * (steps * dims + classes)
    return details.get("macs")


def of_member(details: Mapping[str, Any], classes: int, seconds: float) -> Size:
    """From a fit's fit.json, whose `shape` is the features of that many seconds."""
    macs = _macs_per_segment(details, classes)
    parameters = details["parameters"]
    return Size(parameters, BYTES_PER_PARAMETER * parameters, None if macs is None else round(macs / seconds))


def of_system(members: Iterable[Size]) -> Size:
    parameters, sizes, macs = zip(*members)
    return Size(sum(parameters), sum(sizes), None if None in macs else sum(macs))
