"""Recognising a corpus's layout, and tidying what its reader lists."""

import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

from tfasc.corpora import own, published
from tfasc.corpora.listing import Listing, Recording
from tfasc.errors import UserError

# The first marker that exists decides.
READERS = {
    "meta.txt": published.read_tut,
    "evaluation_setup/evaluate.txt": published.read_tut,
    "meta.csv": published.read_tau,
    "relation_wav_examples.txt": published.read_litis,
    "meta/esc50.csv": published.read_esc50,
    "metadata/UrbanSound8K.csv": published.read_urbansound,
    published.ESC10_FILE: published.read_esc10,
}


def _is_note(marker: Path) -> bool:
    """Whether a file named meta is only someone's notes beside their class folders."""
    if marker.stem != "meta" or marker.with_name("evaluation_setup").is_dir():
        return False
    with marker.open("rb") as file:
        return b"audio/" not in file.read(4096)


def _read(path: Path) -> Listing:
    if path.is_file():
        return own.read_manifest(path.parent, path)
    if not path.is_dir():
        raise UserError(f"The corpus {path} does not exist. Give its folder with --data.")
    for child in sorted(path.iterdir()):
        if child.name.lower() in ("manifest.csv", "manifest.tsv"):
            return own.read_manifest(path, child)
    for pattern, reader in READERS.items():
        if (marker := next(path.glob(pattern), None)) and not _is_note(marker):
            return reader(path, marker)
    return own.read_folders(path)


def _spellings(names: list[str], what: str, notes: list[str]) -> dict[str, str]:
    """Map names that differ only in case, spacing or Unicode form to their commonest spelling."""
    alike = defaultdict(list)
    for name, _ in sorted(Counter(names).items(), key=lambda item: (-item[1], item[0])):
        alike[" ".join(unicodedata.normalize("NFC", name).casefold().split())].append(name)
    notes += [f"The {what} {' and '.join(map(repr, same))} are taken as one." for same in alike.values() if same[1:]]
    return {name: unicodedata.normalize("NFC", same[0].strip()) for same in alike.values() for name in same}


def _regrouped(listing: Listing, groups: str) -> list[Recording]:
    """Groups from each file's folder, or from a pattern's first group (or whole match) in the file name."""
    recordings = []
    for recording in listing.recordings:
        file, group = PurePosixPath(recording.file), None
        if groups == "folders":
            if len(file.parts) > (1 if listing.layout == "manifest" else 2):
                group = file.parent.as_posix() if listing.layout == "manifest" else file.parts[1]
        elif match := re.search(groups, file.name):
            group = match[1 if match.re.groups else 0]
        if not group:
            lack = "is in no sub-folder" if groups == "folders" else f"does not match {groups}"
            listing.problems.append(f"{recording.file} {lack}, so the setting `groups` gives it no group.")
        recordings.append(recording._replace(group=group))
    return recordings


def read(path: Path, groups: str | None = None) -> Listing:
    """The listing of a corpus folder or a manifest file, sorted by file."""
    listing = _read(path)
    recordings = _regrouped(listing, groups) if groups else listing.recordings
    labels = _spellings([r.label for r in recordings], "labels", listing.notes)
    names = _spellings([r.group for r in recordings if r.group], "groups", listing.notes)
    by_file: dict[str, Recording] = {}
    for recording in recordings:
        tidy = recording._replace(label=labels[recording.label], group=names.get(recording.group or ""))
        if by_file.setdefault(tidy.file, tidy) != tidy:
            listing.problems.append(f"{tidy.file} is listed twice, with different labels or groups. Keep one row.")
    listing.recordings = [by_file[file] for file in sorted(by_file)]
    return listing
