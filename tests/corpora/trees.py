"""Corpora of empty files, which are enough for a listing."""

from tfasc.findings import Severity, messages


def touch(root, *files):
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()


def write(root, texts, audio=()):
    touch(root, *audio, *texts)
    for name, text in texts.items():
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def said(listing):
    """Its notes and warnings."""
    return [finding.message for finding in listing.findings if finding.severity != Severity.ERROR]


def errors(corpus):
    return messages(corpus.findings, Severity.ERROR)


def notes(listing):
    return "\n".join(said(listing))
