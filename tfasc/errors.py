"""The error that a user can fix, and the wording of messages."""

import difflib
import re
import sys
from collections.abc import Iterable


class UserError(Exception):
    """One or more problems, each naming a file or key and the fix. The command prints them and exits 2."""

    def __str__(self) -> str:
        return "\n".join(self.args)


def refuse(problems: Iterable[str]) -> None:
    """Raise all the problems at once, if there are any."""
    if found := list(dict.fromkeys(problems)):
        raise UserError(*found)


def suggest(word: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else all of them."""
    by_lower = {name.lower(): name for name in known}
    if near := difflib.get_close_matches(str(word).lower(), by_lower, n=1):
        return f"Did you mean {by_lower[near[0]]}?"
    return f"Use one of: {', '.join(by_lower.values())}."


def printable(text: object) -> str:
    """With control characters spelled out, so that a name cannot steer a terminal or break a line."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], str(text))


def tell(text: str) -> None:
    """A line on stderr."""
    print(printable(text), file=sys.stderr, flush=True)
