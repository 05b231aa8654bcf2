"""Dotted keys, as in `--set`, sweeps and tuning."""

from typing import Any

FLAT = ("space", "sweep")  # Mappings whose own keys are dotted.


def assign(tree: Any, key: str, value: Any, parent: str = "") -> dict[str, Any]:
    """A copy of `tree` with the value at the dotted key replaced."""
    if isinstance(tree, str) and parent in ("model", "features"):
        tree = {"kind": tree}
    tree = tree if isinstance(tree, dict) else {}
    present = [name for name in tree if f"{key}.".startswith(f"{name}.")]
    head = max(present, key=lambda name: len(str(name)), default=key if parent in FLAT else key.partition(".")[0])
    rest = key[len(str(head)) + 1 :]
    return {**tree, head: assign(tree.get(head), rest, value, head) if rest else value}
