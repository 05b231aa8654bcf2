"""A corpus that a user's table lists."""

from collections import Counter

from tfasc.corpora.listing import ListedFold, Listing, folds_by_column
from tfasc.corpora.readers import columns, filenames, folders, labelling, ranges, sides
from tfasc.corpora.readers.inventory import Inventory
from tfasc.corpora.readers.tables import Sheet
from tfasc.errors import UserError
from tfasc.recordings import FORMULA_GUARD, Recording

LAYOUT = "manifest"
DITTO_MARKS = {'"', "''", "〃", "ditto"}
# What `files.csv_text` puts before text that a spreadsheet would run.

UNMERGE = "If cells were merged, repeat the value on every row."


def _fold_name(cell: str) -> str:
    """Spreadsheets turn 1 into 1.0 or 01."""
    try:
        return f"{float(cell.replace(',', '.')):.15g}"
    except ValueError:
        return cell.lower()


def _folds(table: Sheet, heading: str, ids: list[str], listing: Listing) -> list[ListedFold]:
    cells = table.columns[heading]
    names = [_fold_name(cell) for cell in cells]
    numbered = any(name.isdecimal() for name in names)
    for row, name in enumerate(names):
        if not name:
            listing.problems.append(f"{table.place(row)} has no fold. {UNMERGE}")
        elif numbered and not name.isdecimal():  # Such as n/a or #REF!
            listing.problems.append(
                f"{table.place(row)} has the fold {cells[row]!r}. Give it one like the other rows'."
            )
    return folds_by_column(ids, names)


def _split(table: Sheet, heading: str, ids: list[str], listing: Listing) -> list[ListedFold]:
    parts = []
    for row, cell in enumerate(table.columns[heading]):
        part = sides.part_named(cell)
        if not cell:
            listing.problems.append(f"{table.place(row)} has no split. {UNMERGE}")
        elif not part:
            listing.problems.append(f"{table.place(row)} has the split {cell!r}. Use train, val or test.")
        parts.append(part or "train")
    return [sides.split("1", ids, parts, listing.notes)]


def _check_groups(table: Sheet, heading: str, listing: Listing) -> None:
    """Refuse the gaps that merged cells leave: one filled row, and empty ones below it.

    Such a row may belong to the group above or to none, and taking it for none would leak. A gap at the top, or
    below a group that is written out on several rows, cannot come from merging. It means that there is no group.
    """
    cells = table.columns[heading]
    for row in range(1, len(cells)):
        above = cells[row - 1]
        is_written_out = row > 1 and cells[row - 2] == above
        is_merged = above and not cells[row] and not is_written_out
        if is_merged or cells[row].lower() in DITTO_MARKS:
            listing.problems.append(
                f"{table.place(row)} has no {heading}, though the row above has {above!r}. {UNMERGE} "
                "Give a recording that belongs to no group a value of its own, such as its file name."
            )
            return
    if empty := [line for line, cell in zip(table.lines, cells) if not cell]:
        listing.notes.append(
            f"{len(empty):,} row(s) of {table.path.name}, such as line {empty[0]}, have no {heading}. "
            "The table keeps them with no other recording."
        )


def _between(table: Sheet, heading: str) -> str:
    meanings = {cell.lower() for cell in table.columns[heading] if cell}
    if meanings not in ({labelling.BACKGROUND}, {labelling.UNLABELLED}):
        raise UserError(
            f"In {table.path}, the column {heading} says what lies between the ranges. "
            f"It must be {labelling.BACKGROUND} on every row, or {labelling.UNLABELLED} on every row."
        )
    return meanings.pop()


def _folder_labels(files: list[str], inventory: Inventory) -> list[str]:
    return [place.label or "" for place in folders.places([inventory.relative(file) for file in files])]


def _lacks_columns(table: Sheet) -> UserError:
    if columns.has_files(table) and "label" in table.columns:
        return UserError(f"{table.place(0)} has no label, and nor has any other row. Fill the label column.")
    found = ", ".join(table.columns)[:200] or "nothing"
    return UserError(f"{table.path} needs a header row with the columns file and label. It has: {found}.")


def read(table: Sheet, inventory: Inventory, with_groups: bool) -> Listing:
    """Without a label column, each file's folder gives its label."""
    if table.columns and not table.lines:
        raise UserError(f"{table.path} has no rows below its header.")
    if not columns.lists_recordings(table):
        raise _lacks_columns(table)
    headings = columns.choose(table, with_groups)
    listing = Listing(inventory.root, LAYOUT, [])
    listing.notes += table.notes + columns.describe(table, headings, with_groups)

    def cells(role: str) -> list[str]:
        if role not in headings:
            return [""] * len(table.lines)
        return [FORMULA_GUARD.sub("", cell) for cell in table.columns[headings[role]]]

    labels = cells("label")
    files = filenames.resolve(table, cells("file"), labels, inventory, listing.problems, listing.notes)
    if "label" not in headings:
        labels = _folder_labels(files, inventory)
        if len(set(labels)) < 2:
            raise _lacks_columns(table)
        listing.notes.append(f"{table.path.name} has no label column, so each file's folder gives its label.")

    times = ranges.read(table, headings, listing.problems)
    listing.has_label_lists = columns.holds_lists(headings.get("label", ""))
    lists = labelling.split_lists(labels, listing.has_label_lists)
    has_ranges = any(end is not None for _, end in times)
    rows = zip(files, labels, cells("group"), cells("device"), cells("city"), times)
    rows_of_file = Counter(files)
    ids = []
    is_complete = True
    for row, (file, label, group, device, city, (start, end)) in enumerate(rows):
        recording = Recording(file, label, group or None, device or None, city or None, start, end)
        ids.append(recording.id)
        # Among lists of labels, or of events, a whole file without any says that no class is heard in it.
        may_be_empty = recording.id == file and (listing.has_label_lists or (has_ranges and rows_of_file[file] == 1))
        if file and (label or may_be_empty):
            listing.recordings += [recording._replace(label=name) for name in lists[label] or [""]]
        else:
            is_complete = False
            lack = "label" if file else "file"
            listing.problems.append(f"{table.place(row)} has no {lack}. Fill or remove it. {UNMERGE}")
        if recording.id != file:
            listing.places[recording.id] = table.place(row)

    if "between" in headings:
        listing.between = _between(table, headings["between"])
    if "group" in headings:
        _check_groups(table, headings["group"], listing)
    if "fold" in headings:
        listing.folds = _folds(table, headings["fold"], ids, listing)
    elif "split" in headings:
        listing.folds = _split(table, headings["split"], ids, listing)
    if not is_complete:
        listing.folds = []  # They would name the rows that are already refused.
    return listing
