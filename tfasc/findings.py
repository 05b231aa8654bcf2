"""What reading, grouping and training have to say of a user's data."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class Severity(StrEnum):
    ERROR = "error"  # Nothing is trained until it is mended.
    WARNING = "warning"  # It bears on the figures, and goes wherever they go.
    NOTE = "note"


class Finding(NamedTuple):
    severity: Severity
    message: str
    is_passing: bool = False  # True of this training alone, so that it is said and not stored.

    def __str__(self) -> str:
        return f"{self.severity}: {self.message}"


def error(message: str) -> Finding:
    return Finding(Severity.ERROR, message)


def warning(message: str) -> Finding:
    return Finding(Severity.WARNING, message)


def note(message: str) -> Finding:
    return Finding(Severity.NOTE, message)


def passing_note(message: str) -> Finding:
    return Finding(Severity.NOTE, message, is_passing=True)


def as_dicts(findings: Iterable[Finding]) -> list[dict[str, str]]:
    """As JSON holds them."""
    return [{"severity": finding.severity.value, "message": finding.message} for finding in findings]


def from_dicts(stored: Iterable[dict[str, str]]) -> list[Finding]:
    return [Finding(Severity(each["severity"]), each["message"]) for each in stored]


def messages(findings: Iterable[Finding], severity: Severity) -> list[str]:
    """Those of one severity, each once."""
    return list(dict.fromkeys(finding.message for finding in findings if finding.severity == severity))
