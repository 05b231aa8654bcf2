"""A user's own corpus: a manifest, or one folder per class."""

import posixpath
from pathlib import Path

from tfasc import audio
from tfasc.corpora.listing import ListedFold, Listing, Recording, folds_by_column
from tfasc.corpora.tables import read_table
from tfasc.errors import UserError

# A column under one of these names would be passed over, and the folds would then leak or differ without a word.
NEAR_MISSES = {"groups": "group", "group_id": "group", "group id": "group", "folds": "fold", "splits": "split"}


def _fold_name(cell: str) -> str:
    """Spreadsheets turn 1 into 1.0 or 01."""
    try:
        return f"{float(cell.replace(',', '.')):.15g}"
    except ValueError:
        return cell.lower()


def _folds(
    path: Path, rows: list[tuple[int, dict[str, str]]], files: list[str], problems: list[str]
) -> list[ListedFold]:
    given = [column for column in ("fold", "split") if any(row.get(column) for _, row in rows)]
    if len(given) == 2:
        raise UserError(f"{path} has both a fold and a split column. Keep one.")
    if given == ["fold"]:
        names = [_fold_name(row["fold"]) for _, row in rows]
        numbered = any(name.isdecimal() for name in names)  # Then n/a or #REF! is a mistake, and no fold.
        problems += [
            f"{path}, line {line}, has the fold {row['fold']!r}. Give it one like the other rows'."
            for name, (line, row) in zip(names, rows)
            if not name or (numbered and not name.isdecimal())
        ]
        return folds_by_column(files, names)
    if given == ["split"]:
        sides: dict[str, list[str]] = {"train": [], "test": []}
        for file, (line, row) in zip(files, rows):
            if row["split"].lower() in sides:
                sides[row["split"].lower()].append(file)
            else:
                problems.append(f"{path}, line {line}, has the split {row['split']!r}. Use train or test.")
        return [ListedFold("1", sides["train"], sides["test"])]
    return []


def read_manifest(root: Path, path: Path) -> Listing:
    rows, problems = [], []
    for line, row in read_table(path, ("file", "label")):
        if row["file"] and row["label"]:
            rows.append((line, row))
        else:
            problems.append(f"{path}, line {line}, has no {'label' if row['file'] else 'file'}. Fill or remove it.")
    columns = rows[0][1] if rows else {}
    problems += [
        f"{path} has a column named {near}. Rename it to {meant}, or to something else if it is not one."
        for near, meant in NEAR_MISSES.items()
        if near in columns and meant not in columns
    ]
    files = [posixpath.normpath(row["file"].replace("\\", "/")) for _, row in rows]
    recordings = [
        Recording(file, row["label"], *(row.get(column) or None for column in ("group", "device", "city")))
        for file, (_, row) in zip(files, rows)
    ]
    return Listing(root, "manifest", recordings, _folds(path, rows, files, problems), problems=problems)


def read_folders(root: Path) -> Listing:
    files = [path.relative_to(root) for path in audio.find(root)]
    recordings = [Recording(file.as_posix(), file.parts[0]) for file in files if len(file.parts) > 1]
    if not recordings:
        raise UserError(
            f"{root} is not a corpus. Put the recordings in one folder per class, "
            "or add manifest.csv with the columns file and label."
        )
    if {r.label.lower() for r in recordings} <= {"train", "test", "val", "valid", "validation", "dev", "eval"} and all(
        r.file.count("/") > 1 for r in recordings
    ):
        raise UserError(
            f"The folders in {root} are splits, not classes. "
            f"Use --data {root / 'train'} --set test_corpus={root / 'test'}."
        )
    loose = [file for file in files if len(file.parts) == 1]
    notes = [f"{len(loose)} audio file(s) outside the class folders are left out, such as {loose[0]}."] if loose else []
    return Listing(root, "one folder per class", recordings, notes=notes)
