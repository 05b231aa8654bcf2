"""The published corpora, each with its official folds and groups."""

import re
from pathlib import Path, PurePosixPath

from tfasc import audio
from tfasc.corpora.listing import ListedFold, Listing, Recording, folds_by_column
from tfasc.corpora.tables import read_lines, read_table
from tfasc.errors import UserError

ESC10_FILE = "001 - Dog*/[1-5]-*-[A-Z].ogg"


def _fields(path: Path, count: int) -> list[list[str]]:
    rows = [[field.strip() for field in row] for row in read_lines(path) if row[0].strip()]
    if short := [row for row in rows if len(row) < count]:
        raise UserError(f"{path} needs {count} fields on each line, and has {' '.join(short[0])!r}.")
    return rows


def _dcase_folds(root: Path, suffix: str) -> list[ListedFold]:
    """The training lists are used exactly: in TAU 2020, the files in neither list would leak."""

    def files(path: Path) -> list[str]:
        return [row[0] for row in _fields(path, 1) if row[0] != "filename"]

    setup = root / "evaluation_setup"
    numbers = {match[1] for path in setup.glob(f"fold*_*{suffix}") if (match := re.match(r"fold(\d+)_", path.name))}
    folds = []
    for number in sorted(numbers, key=int):
        test = setup / f"fold{number}_evaluate{suffix}"
        test = test if test.exists() else setup / f"fold{number}_test{suffix}"
        folds.append(ListedFold(number, files(setup / f"fold{number}_train{suffix}"), files(test)))
    return folds


def read_tut(root: Path, meta: Path) -> Listing:
    """TUT 2016 and 2017. Without a third column, the group is the file name up to its first underscore."""

    def group(row: list[str]) -> str | None:
        source, underscore, _ = PurePosixPath(row[0]).name.partition("_")
        return row[2] if len(row) > 2 and row[2] else source if underscore else None

    recordings = [Recording(row[0], row[1], group(row)) for row in _fields(meta, 2)]
    return Listing(root, "TUT Acoustic Scenes", recordings, _dcase_folds(root, ".txt"), published=True)


def read_tau(root: Path, meta: Path) -> Listing:
    """TAU 2019, 2020 and 2022. The identifier is city-location."""
    recordings = [
        Recording(r["filename"], r["scene_label"], r["identifier"], r["source_label"], r["identifier"].split("-")[0])
        for _, r in read_table(meta, ("filename", "scene_label", "identifier", "source_label"))
    ]
    return Listing(root, "TAU Urban Acoustic Scenes", recordings, _dcase_folds(root, ".csv"), published=True)


def read_litis(root: Path, relation: Path) -> Listing:
    """LITIS Rouen. The class is the file name before its first digit, and each line of a matrix is one split."""
    try:
        files = {int(float(row[-1])): f"data_rouen/{row[0]}" for row in _fields(relation, 2)}
        train, test = (
            [[files[int(float(n))] for n in " ".join(line).split()] for line in read_lines(root / name)]
            for name in ("fold3026-matrices_Learn.txt", "fold3026-matrices_Test.txt")
        )
    except (KeyError, ValueError) as error:
        raise UserError(f"The splits in {root} do not match the ids in {relation.name}: {error}.") from None
    recordings = [Recording(file, re.split(r"\d", PurePosixPath(file).stem)[0]) for file in files.values()]
    folds = [ListedFold(str(number), *sides) for number, sides in enumerate(zip(train, test), 1)]
    return Listing(root, "LITIS Rouen", recordings, folds, published=True)


def _with_fold_column(root: Path, layout: str, rows: list[tuple[Recording, str]]) -> Listing:
    folds = folds_by_column([recording.file for recording, _ in rows], [fold for _, fold in rows])
    return Listing(root, layout, [recording for recording, _ in rows], folds, published=True)


def read_esc50(root: Path, meta: Path) -> Listing:
    table = read_table(meta, ("filename", "fold", "category", "src_file"))
    rows = [(Recording(f"audio/{r['filename']}", r["category"], r["src_file"]), r["fold"]) for _, r in table]
    return _with_fold_column(root, "ESC-50", rows)


def read_esc10(root: Path, _: Path) -> Listing:
    """Folders such as `001 - Dog bark`, of files named fold-source-take."""
    rows = []
    for file in (path.relative_to(root) for path in audio.find(root)):
        if not (match := re.fullmatch(r"\d+ - (.+)/(\d)-(\d+)-\w+\.\w+", file.as_posix())):
            raise UserError(f"{root / file} is not named like the rest of ESC-10. Move it, or write a manifest.csv.")
        rows.append((Recording(file.as_posix(), match[1], match[3]), match[2]))
    return _with_fold_column(root, "ESC-10", rows)


def read_urbansound(root: Path, meta: Path) -> Listing:
    table = read_table(meta, ("slice_file_name", "fsid", "fold", "class"))
    rows = [
        (Recording(f"audio/fold{r['fold']}/{r['slice_file_name']}", r["class"], r["fsid"]), r["fold"]) for _, r in table
    ]
    return _with_fold_column(root, "UrbanSound8K", rows)
