"""What a corpus's folders say: one folder for each class, and perhaps folders for splits and folds."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tfasc.corpora.listing import ListedFold, Listing, examples, folds_by_column, plain_spelling
from tfasc.corpora.readers import columns, sides
from tfasc.corpora.readers.inventory import Inventory
from tfasc.errors import UserError
from tfasc.findings import Finding, note
from tfasc.recordings import Recording

LAYOUT = "one folder per class"
# A lone folder of such a name holds the class folders, and is not a class.
WRAPPERS = {"audio", "clips", "data", "dataset", "recordings", "sounds", "wav", "wavs"}
# Sub-folders of such names are no classes, even where they recur.
_NUMBERED = re.compile(r"(take|session|site|speaker|location|rec|recording|day|batch|part)[\W_]*\d+|\d{4}[\d\W_]*")
_VEHICLE = re.compile(r"[\d\W_]*train(?:[\W_]*(?:audio|sounds|clips|samples|recordings))?", re.IGNORECASE)


class PathParts(NamedTuple):
    """What the folders above a file say of it."""

    label: str | None = None
    part: str | None = None  # Of a split: train, val, test...
    fold: str | None = None
    subfolder: str | None = None


def _is_vehicle(name: str) -> bool:
    """`train` is also a class in TUT and ESC-50, so alone it is no sign of a split."""
    return bool(_VEHICLE.fullmatch(name))


def _outer_levels(paths: list[list[str]]) -> list[str]:
    """What each level of folders above the classes holds: a `part`, a `fold` or a `wrapper`."""
    levels: list[str] = []
    while names := {path[len(levels)] for path in paths if len(path) > len(levels)}:
        has_deeper = any(len(path) > len(levels) + 1 for path in paths)
        only_vehicles = all(map(_is_vehicle, names)) and not has_deeper
        if "part" not in levels and all(map(sides.part_named, names)) and not only_vehicles:
            levels.append("part")
        elif "fold" not in levels and all(map(sides.fold_named, names)):
            levels.append("fold")
        elif has_deeper and len(names) == 1 and names.pop().lower() in WRAPPERS:
            levels.append("wrapper")
        else:
            break
    return levels


def _take(names: list[str], meaning: Callable[[str], str | None]) -> str | None:
    """Remove the first name that has a meaning, and return the meaning."""
    for name in names:
        if meant := meaning(name):
            names.remove(name)
            return meant
    return None


def places(files: list[str]) -> list[PathParts]:
    """The place of each file. A split or a fold may lie above the class's folder or below it."""
    folders = [posixpath.dirname(file) for file in files]
    paths = {folder: folder.split("/") if folder else [] for folder in folders}
    levels = _outer_levels(list(paths.values()))
    inner_names = {name for path in paths.values() for name in path[len(levels) + 1 :]}
    has_inner_parts = any(sides.part_named(name) and not _is_vehicle(name) for name in inner_names)

    def place(path: list[str]) -> PathParts:
        outer = dict(zip(levels, path))
        label = path[len(levels)] if len(path) > len(levels) else None
        inner = path[len(levels) + 1 :]
        part = sides.part_named(outer.get("part", ""))
        if has_inner_parts and not part:
            part = _take(inner, sides.part_named)
        fold = sides.fold_named(outer.get("fold", "")) or _take(inner, sides.fold_named)
        return PathParts(label, part, fold, subfolder=inner[0] if inner else None)

    by_folder = {folder: place(path) for folder, path in paths.items()}
    return [by_folder[folder] for folder in folders]


def check_classes(root: Path, placed: list[PathParts]) -> None:
    """Refuse a folder that lies among the classes, but looks like a split or a fold."""
    labels = {place.label for place in placed if place.label}
    suspects = {label for label in labels if sides.part_named(label) or sides.fold_named(label)}
    others = {plain_spelling(label) for label in labels - suspects}
    nested = {place for place in placed if place.subfolder}

    def holds_classes(label: str) -> bool:
        subfolders = {plain_spelling(place.subfolder or "") for place in nested if place.label == label}
        is_beside_one_flat_folder = len(labels) == 2 and all(place.label == label for place in nested)
        return bool(subfolders & others) or (len(subfolders) > 1 and is_beside_one_flat_folder)

    if len(suspects) > 1 or any(not _is_vehicle(label) or holds_classes(label) for label in suspects):
        raise UserError(
            f"In {root}, folders named like splits or folds ({examples(sorted(suspects))}) lie beside others "
            f"({examples(sorted(labels - suspects)) or 'of the other kind'}). Put every class folder inside a split or "
            "a fold. If they are all classes, rename them or add a manifest.csv."
        )


def _require_all(ids: list[str], values: list[str | None], what: str) -> list[str]:
    if outside := [recording for recording, value in zip(ids, values) if not value]:
        raise UserError(
            f"Some recordings lie in the folder of a {what}, but {len(outside):,} do not: {examples(outside)}. "
            f"Move those into one, or rename the folders if they are not {what}s."
        )
    return [value for value in values if value]


def _split_in_each_fold(ids: list[str], placed: list[PathParts], findings: list[Finding]) -> list[ListedFold]:
    """For `fold1/train/CLASS`. Empty unless every fold has both sides."""
    folds = []
    for fold in folds_by_column(ids, [place.fold or "" for place in placed]):
        parts = [place.part or "" for place in placed if place.fold == fold.name]
        if len(set(parts)) < 2:
            return []
        folds.append(sides.split(fold.name, fold.test, parts, findings))
    return folds


def folds(ids: list[str], placed: list[PathParts], findings: list[Finding]) -> list[ListedFold]:
    """The split or the folds that the recordings' folders give, if any."""
    part_names = {place.part for place in placed}
    fold_names = {place.fold for place in placed}
    if len(part_names) > 1:
        parts = _require_all(ids, [place.part for place in placed], "split")
        if any(fold_names):
            if each := _split_in_each_fold(ids, placed, findings):
                return each
            findings.append(note("The folders give a split, so the folders named like folds are not used as folds."))
        return [sides.split("1", ids, parts, findings)]
    if len(fold_names) > 1:
        return folds_by_column(ids, _require_all(ids, [place.fold for place in placed], "fold"))
    if any(part_names) or any(fold_names):
        findings.append(note("All the labelled recordings lie in one split or fold, so the folders give no folds."))
    return []


def _check_levels(root: Path, placed: list[PathParts]) -> None:
    """`north/owl` beside `south/owl` looks just like `park/north` beside `bus/north`."""
    pairs = {(place.label, plain_spelling(place.subfolder)) for place in placed if place.subfolder}
    counts = Counter(subfolder for _, subfolder in pairs)
    names = sorted(name for name in counts if name not in WRAPPERS and not _NUMBERED.fullmatch(name))
    is_nested = 2 * sum(bool(place.subfolder) for place in placed) > len(placed)
    if is_nested and len(names) > 1 and any(counts[name] > 1 for name in names):
        outer = sorted({place.label or "" for place in placed})
        raise UserError(
            f"In {root}, the same sub-folders recur in several folders, so either could be the classes. "
            f"For {examples(outer)}, set 'columns={{label: {columns.FOLDER}}}'. For {examples(names)}, with the outer "
            f"folders as groups, set 'columns={{label: {columns.SUBFOLDER}}}'."
        )


def label_level(named: columns.NamedColumns) -> str | None:
    """The level of folders that the setting `columns` names as the label, if it does."""
    level = (named.get("label") or "").lower()
    return level if level in (columns.FOLDER, columns.SUBFOLDER) else None


def labelled(root: Path, files: list[str], placed: list[PathParts], named: columns.NamedColumns) -> list[Recording]:
    """Each file with the label that its folders give, which may be none."""
    if label_level(named) == columns.SUBFOLDER:
        has_groups = named.get("group", columns.FOLDER) is not None
        return [
            Recording(file, place.subfolder or "", place.label if has_groups else None)
            for file, place in zip(files, placed)
        ]
    if not label_level(named):
        _check_levels(root, placed)
    has_groups = named.get("group") == columns.SUBFOLDER
    return [
        Recording(file, place.label or "", place.subfolder if has_groups else None)
        for file, place in zip(files, placed)
    ]


def read(inventory: Inventory, named: columns.NamedColumns) -> Listing:
    root = inventory.root
    placed = {file: place for file, place in zip(inventory.audio, places(inventory.audio)) if place.label}
    check_classes(root, list(placed.values()))
    recordings = [each for each in labelled(root, list(placed), list(placed.values()), named) if each.label]
    if not recordings:
        raise UserError(
            f"{root} is not a corpus: no recording lies in a class's folder. Put the recordings in one folder per "
            "class (inside each split or fold, if there are any), or add manifest.csv with the columns file and label."
        )
    listing = Listing(root, LAYOUT, recordings)
    files = [recording.file for recording in recordings]
    listing.folds = folds(files, [placed[file] for file in files], listing.findings)
    listing.subfolders = {file: place.subfolder for file, place in placed.items() if place.subfolder}
    if label_level(named) == columns.SUBFOLDER:
        listing.subfolders = {file: place.label or "" for file, place in placed.items()}
    return listing
