"""Corpora of empty files, which are enough for a listing."""


def touch(root, *files):
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()


def notes(listing):
    return "\n".join(listing.notes)
