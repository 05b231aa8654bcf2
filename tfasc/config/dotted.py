"""Dotted keys, as in `--set`, sweeps and tuning."""

from typing import Any

FLAT = ("space", "sweep")  # Mappings whose own keys are dotted.
# Two ways to give one length. Assigning either takes the other out.
OTHER_UNIT = {
    "frame_samples": "frame_seconds",
    "frame_seconds": "frame_samples",
    "hop_samples": "hop_seconds",
    "hop_seconds": "hop_samples",
}


def _head(tree: dict[str, Any], key: str, parent: str) -> str:
    """The part of a dotted key that names an entry of `tree`. A name may hold dots itself."""
    present = [name for name in tree if f"{key}.".startswith(f"{name}.")]
    if present:
        return max(present, key=lambda name: len(str(name)))
    return key if parent in FLAT else key.partition(".")[0]


def assign(tree: Any, key: str, value: Any, parent: str = "") -> dict[str, Any]:
    """A copy of `tree` with the value at the dotted key replaced."""
    if isinstance(tree, str) and parent in ("model", "features"):
        tree = {"kind": tree}
    changed = dict(tree) if isinstance(tree, dict) else {}
    head = _head(changed, key, parent)
    rest = key[len(str(head)) + 1 :]
    changed[head] = assign(changed.get(head), rest, value, head) if rest else value
    if parent == "features" and key in OTHER_UNIT and value is not None:
        changed.pop(OTHER_UNIT[key], None)
    return changed
