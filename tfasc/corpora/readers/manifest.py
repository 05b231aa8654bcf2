"""A corpus that a user's table lists."""

from collections import Counter
from pathlib import Path

from tfasc.corpora.listing import ListedFold, Listing, folds_by_column
from tfasc.corpora.readers import channels, columns, filenames, folders, labelling, lists, ranges, sides
from tfasc.corpora.readers.inventory import Inventory
from tfasc.corpora.readers.tables import DITTO_MARKS, Sheet
from tfasc.errors import UserError
from tfasc.findings import error, note, passing_note, warning
from tfasc.recordings import FORMULA_GUARD, Recording, TaskKind
from tfasc.runs.names import INDEX, REVIEW, REVIEW_DECISIONS

LAYOUT = "manifest"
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
            listing.findings.append(error(f"{table.place(row)} has no fold. {UNMERGE}"))
        elif numbered and not name.isdecimal():  # Such as n/a or #REF!
            listing.findings.append(
                error(f"{table.place(row)} has the fold {cells[row]!r}. Give it one like the other rows'.")
            )
    return folds_by_column(ids, names)


def _split(table: Sheet, heading: str, ids: list[str], listing: Listing) -> list[ListedFold]:
    parts = []
    for row, cell in enumerate(table.columns[heading]):
        part = sides.part_named(cell)
        if not cell:
            listing.findings.append(error(f"{table.place(row)} has no split. {UNMERGE}"))
        elif not part:
            listing.findings.append(error(f"{table.place(row)} has the split {cell!r}. Use train, val or test."))
        parts.append(part or "train")
    return [sides.split("1", ids, parts, listing.findings)]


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
            listing.findings.append(
                error(
                    f"{table.place(row)} has no {heading}, though the row above has {above!r}. {UNMERGE} "
                    "Give a recording that belongs to no group a value of its own, such as its file name."
                )
            )
            return
    if empty := [line for line, cell in zip(table.lines, cells) if not cell]:
        listing.findings.append(
            note(
                f"{len(empty):,} row(s) of {table.path.name}, such as line {empty[0]}, have no {heading}. "
                "The table keeps them with no other recording."
            )
        )


def _same_on_every_row(table: Sheet, heading: str, allowed: list[str]) -> str:
    values = {cell.lower() for cell in table.columns[heading] if cell}
    if len(values) > 1 or not values <= set(allowed):
        raise UserError(f"In {table.path}, the column {heading} must be {' or '.join(allowed)}, the same on every row.")
    return values.pop()


def _is_review(folder: Path) -> bool:
    return (folder / REVIEW_DECISIONS).exists() or (folder.name == REVIEW and (folder.parent / INDEX).exists())


def _task_of_earlier_review(listing: Listing, has_list_column: bool) -> TaskKind:
    """Release 0.2.0 wrote no column `task`. It named the column `labels` unless there was one label each."""
    if not has_list_column:
        return TaskKind.SINGLE_LABEL
    return TaskKind.EVENTS if listing.between else TaskKind.MULTI_LABEL


def _read_statements(table: Sheet, headings: dict[str, str], listing: Listing) -> None:
    """What the table says of the whole corpus."""
    if "between" in headings:
        listing.between = _same_on_every_row(table, headings["between"], [labelling.BACKGROUND, labelling.UNLABELLED])
    if "warning" in headings:
        cells = dict.fromkeys(table.columns[headings["warning"]])
        listing.findings += [warning(FORMULA_GUARD.sub("", cell)) for cell in cells if cell]
    if "task" in headings:
        listing.stated_task = TaskKind(_same_on_every_row(table, headings["task"], list(TaskKind)))
    elif _is_review(table.path.parent):
        listing.stated_task = _task_of_earlier_review(listing, "labels" in table.columns)
        listing.has_examples = False
    elif "start" in headings and columns.are_detections(table):
        listing.stated_task = TaskKind.EVENTS


def _lacks_columns(table: Sheet, named: columns.NamedColumns) -> UserError:
    if columns.has_files(table, named) and "label" in table.columns:
        return UserError(f"{table.place(0)} has no label, and nor has any other row. Fill the label column.")
    found = ", ".join(table.columns)[:200] or "nothing"
    return UserError(
        f"{table.path} needs a header row with the columns file and label. It has: {found}. "
        "Rename them, or set 'columns={file: HEADING, label: HEADING}'."
    )


def read(table: Sheet, inventory: Inventory, named: columns.NamedColumns, task: str | None) -> Listing:
    """Without a label column, each file's folder gives its label."""
    if table.columns and not table.lines:
        raise UserError(f"{table.path} has no rows below its header.")
    listing = Listing(inventory.root, LAYOUT, [])
    if _is_review(table.path.parent) and named:
        message = "A review's manifest is read as tfasc wrote it, whatever the setting `columns` says."
        listing.findings.append(passing_note(message))
        named = {}
    headings = columns.choose(table, named)
    if not columns.lists_recordings(table, named):
        raise _lacks_columns(table, named)
    columns.check_clock_times(table, headings, named)
    listing.findings += table.findings + columns.describe(table, headings, table.path.name)
    _read_statements(table, headings, listing)

    def cells(role: str) -> list[str]:
        if role not in headings:
            return [""] * len(table.lines)
        return [FORMULA_GUARD.sub("", cell) for cell in table.columns[headings[role]]]

    labels, groups = cells("label"), cells("group")
    files = filenames.resolve(table, cells("file"), labels, inventory, listing.findings)
    if "label" not in headings:
        placed = folders.places([inventory.relative(file) for file in files])
        by_folder = folders.labelled(inventory.root, files, placed, named)
        labels = [recording.label for recording in by_folder]
        groups = groups if "group" in headings else [recording.group or "" for recording in by_folder]
        if len(set(labels)) < 2 and task != TaskKind.EVENTS:
            raise _lacks_columns(table, named)
        listing.findings.append(note(f"{table.path.name} has no label column, so each file's folder gives its label."))

    task = task or listing.stated_task
    times = ranges.read(table, headings, listing.findings)
    has_list_column = columns.holds_lists(headings.get("label", "")) or task == TaskKind.MULTI_LABEL
    labels_in = lists.split(labels, has_list_column)
    listing.has_label_lists = any(len(names) > 1 for names in labels_in.values())
    has_ranges = any(end is not None for _, end in times)
    heard_on = channels.of_rows(table, headings, listing.findings)
    rows = zip(files, labels, groups, cells("device"), cells("city"), times, heard_on)
    rows_of_file = Counter(files)
    ids = []
    is_complete = True
    for row, (file, label, group, device, city, (start, end), channel) in enumerate(rows):
        recording = Recording(file, label, group or None, device or None, city or None, start, end, channel=channel)
        ids.append(recording.id)
        # Among lists of labels, or of events, a whole file without any says that no class is heard in it.
        is_among_events = (has_ranges or task == TaskKind.EVENTS) and rows_of_file[file] == 1
        may_be_empty = recording.id == file and (has_list_column or is_among_events)
        if file and (label or may_be_empty) and label.lower() not in DITTO_MARKS:
            listing.recordings += [recording._replace(label=name) for name in labels_in[label] or [""]]
        else:
            is_complete = False
            lack = "label" if file else "file"
            listing.findings.append(error(f"{table.place(row)} has no {lack}. Fill or remove it. {UNMERGE}"))
        if recording.id != file:
            listing.places[recording.id] = table.place(row)

    if "group" in headings:
        _check_groups(table, headings["group"], listing)
    if "fold" in headings:
        listing.folds = _folds(table, headings["fold"], ids, listing)
    elif "split" in headings:
        listing.folds = _split(table, headings["split"], ids, listing)
    if not is_complete:
        listing.folds = []  # They would name the rows that are already refused.
    return listing
