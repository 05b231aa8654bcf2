"""The words that name the sides of a split, in folders and in tables."""

import re
from collections.abc import Sequence

from tfasc.corpora.listing import ListedFold
from tfasc.errors import UserError
from tfasc.findings import Finding, note

WORDS = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
    "val": "val",
    "valid": "val",
    "validate": "val",
    "validation": "val",
    "dev": "dev",
    "devel": "dev",
    "development": "dev",
    "eval": "eval",
    "evaluation": "eval",
}
_FILLER = r"(?:set|data|dataset|split|audio|sounds|files|clips|samples|recordings|wavs?)"
_GAP = r"[\s_.-]*"
_PART = re.compile(rf"(?:\d+{_GAP})?(?:{_FILLER}{_GAP})?({'|'.join(WORDS)})(?:{_GAP}{_FILLER})?")
_FOLD = re.compile(rf"(?:fold|split|cv){_GAP}0*(\d+)")


def part_named(name: str) -> str | None:
    """train, val, dev, eval or test, for a name such as `Training` or `test_set`."""
    match = _PART.fullmatch(name.strip().lower())
    return WORDS[match[1]] if match else None


def fold_named(name: str) -> str | None:
    """The number in a name such as `fold1` or `Fold_01`."""
    match = _FOLD.fullmatch(name.strip().lower())
    return match[1] if match else None


def split(name: str, ids: Sequence[str], parts: Sequence[str], findings: list[Finding]) -> ListedFold:
    """One fold from each recording's part. Test is tested, or else val; all the other parts train."""
    given = set(parts)
    if {"test", "eval"} <= given:
        raise UserError(
            "The corpus has both a test and an eval split, and either could be the final one. "
            "Rename the one that may be trained on to val."
        )
    held_out = [part for part in ("test", "eval", "val", "dev") if part in given]
    tested = held_out[0] if held_out else "test"
    if joined := held_out[1:]:
        findings.append(
            note(
                f"The {' and '.join(joined)} recordings are on the training side, "
                "since tfasc makes its own inner splits. "
                f"The {tested} recordings are tested."
            )
        )
    elif tested != "test":
        findings.append(note(f"There is no test split, so the {tested} recordings are tested."))
    train = [recording for recording, part in zip(ids, parts) if part != tested]
    test = [recording for recording, part in zip(ids, parts) if part == tested]
    return ListedFold(name, train, test)
