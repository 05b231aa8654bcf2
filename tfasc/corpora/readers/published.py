"""The published corpora, each with its official folds and groups."""

import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from tfasc.corpora.listing import ListedFold, Listing, folds_by_column
from tfasc.corpora.readers.inventory import Inventory
from tfasc.corpora.readers.tables import read_columns, read_lines
from tfasc.errors import UserError
from tfasc.findings import warning
from tfasc.recordings import Recording

SETUP = "evaluation_setup"
LayoutReader = Callable[
    [Inventory, Path], Listing
]  # Given the corpus's folder, and the file that it was recognised by.


def _fields(path: Path, count: int) -> list[list[str]]:
    """The rows of a DCASE or LITIS list, without its header if it has one."""
    rows = [[field.strip() for field in row] for row in read_lines(path)]
    rows = [row for row in rows if row[0] not in ("", "filename")]
    if short := [row for row in rows if len(row) < count]:
        raise UserError(f"{path} needs {count} fields on each line, and has {' '.join(short[0])!r}.")
    return rows


def _dcase_folds(root: Path, suffix: str) -> list[ListedFold]:
    """The training lists are used exactly: in TAU 2020, the files in neither list would leak."""

    def files(path: Path) -> list[str]:
        return [row[0] for row in _fields(path, 1)]

    setup = root / SETUP
    matches = [re.match(r"fold(\d+)_", path.name) for path in setup.glob(f"fold*_*{suffix}")]
    numbers = {match[1] for match in matches if match}
    folds = []
    for number in sorted(numbers, key=int):
        train = setup / f"fold{number}_train{suffix}"
        test = setup / f"fold{number}_evaluate{suffix}"
        if not test.exists():
            test = setup / f"fold{number}_test{suffix}"
        folds.append(ListedFold(number, files(train), files(test)))
    return folds


def _tut_source(file: str) -> str | None:
    """a001, for audio/a001_10_20.wav."""
    source, underscore, _ = PurePosixPath(file).name.partition("_")
    return source if underscore else None


def _tut_original_names(root: Path) -> dict[str, str]:
    """An evaluation set numbers its files. The names that they had, which tell their sources, are kept apart."""
    originals = {}
    evaluate, mapping = root / SETUP / "evaluate.txt", root / SETUP / "map.txt"
    if evaluate.exists():  # 2016
        originals = {PurePosixPath(row[0]).stem: row[2] for row in _fields(evaluate, 2) if len(row) > 2}
    if mapping.exists():  # 2017. Readers differ on the order of its columns, but only an original names a source.
        for first, second, *_ in _fields(mapping, 2):
            original, numbered = (first, second) if _tut_source(first) else (second, first)
            originals[PurePosixPath(numbered).stem] = original
    return originals


def read_tut(inventory: Inventory, meta: Path) -> Listing:
    """TUT 2016 and 2017. The group is the source recording: a third column, or the start of the original name."""
    root = inventory.root
    originals = _tut_original_names(root)
    recordings = []
    for file, label, *rest in _fields(meta, 2):
        original = originals.get(PurePosixPath(file).stem, "")
        third_column = rest[0] if rest else None
        group = _tut_source(original) or third_column or _tut_source(file)
        recordings.append(Recording(file, label, group))
    listing = Listing(root, "TUT Acoustic Scenes", recordings, _dcase_folds(root, ".txt"), published=True)
    if unknown := [recording.file for recording in recordings if not recording.group]:
        listing.findings.append(
            warning(
                f"The corpus gives no source for {len(unknown):,} file(s), such as {unknown[0]}. "
                f"An evaluation set keeps them in {SETUP}/map.txt, or in the third column of {SETUP}/evaluate.txt."
            )
        )
    return listing


def read_tau(inventory: Inventory, meta: Path) -> Listing:
    """TAU 2019, 2020 and 2022. The identifier is city-location."""
    rows = read_columns(meta, "filename", "scene_label", "identifier", "source_label")
    recordings = [
        Recording(file, label, group=identifier, device=device, city=identifier.split("-")[0])
        for file, label, identifier, device in rows
    ]
    folds = _dcase_folds(inventory.root, ".csv")
    return Listing(inventory.root, "TAU Urban Acoustic Scenes", recordings, folds, published=True)


def read_litis(inventory: Inventory, relation: Path) -> Listing:
    """LITIS Rouen. The class is the file name before its first digit, and each line of a matrix is one split."""
    root = inventory.root

    def sides(matrix: str, files: dict[float, str]) -> list[list[str]]:
        lines = [" ".join(fields).split() for fields in read_lines(root / matrix)]
        return [[files[float(number)] for number in line] for line in lines]

    try:
        files = {float(row[-1]): f"data_rouen/{row[0]}" for row in _fields(relation, 2)}
        training_sides = sides("fold3026-matrices_Learn.txt", files)
        test_sides = sides("fold3026-matrices_Test.txt", files)
    except (KeyError, ValueError) as cause:
        raise UserError(f"The splits in {root} do not match the ids in {relation.name}: {cause}.") from None
    recordings = [Recording(file, re.split(r"\d", PurePosixPath(file).stem)[0]) for file in files.values()]
    splits = enumerate(zip(training_sides, test_sides), 1)
    folds = [ListedFold(str(number), train, test) for number, (train, test) in splits]
    return Listing(root, "LITIS Rouen", recordings, folds, published=True)


def _with_folds(root: Path, layout: str, rows: list[tuple[Recording, str]]) -> Listing:
    """From each recording and the fold that tests it."""
    recordings = [recording for recording, _ in rows]
    folds = folds_by_column([recording.id for recording in recordings], [fold for _, fold in rows])
    return Listing(root, layout, recordings, folds, published=True)


def read_esc50(inventory: Inventory, meta: Path) -> Listing:
    table = read_columns(meta, "filename", "category", "src_file", "fold")
    rows = [(Recording(f"audio/{name}", label, source), fold) for name, label, source, fold in table]
    return _with_folds(inventory.root, "ESC-50", rows)


def read_esc10(inventory: Inventory, _: Path) -> Listing:
    """Folders such as `001 - Dog bark`, of files named fold-source-take."""
    rows = []
    for file in inventory.audio:
        match = re.fullmatch(r"\d+ - (.+)/(\d)-(\d+)-\w+\.\w+", file)
        if not match:
            path = inventory.root / file
            raise UserError(f"{path} is not named like the rest of ESC-10. Move it, or write a manifest.csv.")
        label, fold, source = match.groups()
        rows.append((Recording(file, label, source), fold))
    return _with_folds(inventory.root, "ESC-10", rows)


def read_urbansound(inventory: Inventory, meta: Path) -> Listing:
    """Its `start` and `end` tell where a clip was cut from its source. They are not ranges of the clip."""
    table = read_columns(meta, "slice_file_name", "class", "fsid", "fold")
    rows = [(Recording(f"audio/fold{fold}/{name}", label, source), fold) for name, label, source, fold in table]
    return _with_folds(inventory.root, "UrbanSound8K", rows)


# The first marker that exists decides.
READERS: dict[str, LayoutReader] = {
    "meta.txt": read_tut,
    f"{SETUP}/evaluate.txt": read_tut,
    "meta.csv": read_tau,
    "relation_wav_examples.txt": read_litis,
    "meta/esc50.csv": read_esc50,
    "metadata/UrbanSound8K.csv": read_urbansound,
    "001 - Dog*/[1-5]-*-[A-Z].ogg": read_esc10,
}
# Users have files of these names too. The published ones hold these bytes near their start.
SIGNATURES = {"meta.txt": b"audio/", "meta.csv": b"source_label"}


def _is_published(marker: Path) -> bool:
    if marker.name not in SIGNATURES or marker.with_name(SETUP).is_dir():
        return True
    with marker.open("rb") as file:
        return SIGNATURES[marker.name] in file.read(4096)


def recognise(root: Path) -> tuple[LayoutReader, Path] | None:
    """The reader of the published corpus in this folder, and the file that shows which it is."""
    for pattern, reader in READERS.items():
        marker = next(root.glob(pattern), None)
        if marker and _is_published(marker):
            return reader, marker
    return None
