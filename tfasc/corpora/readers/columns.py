"""Which column of a user's table plays which role."""

import re
from collections.abc import Mapping

from tfasc.corpora.readers import ranges, sides
from tfasc.corpora.readers.tables import IsKnown, Sheet, heading_of
from tfasc.errors import UserError, suggest
from tfasc.findings import Finding, note
from tfasc.recordings import TaskKind

NamedColumns = Mapping[str, str | None]  # The setting `columns`: by role, a heading, or None for no column.
# In that setting, these stand for the two levels of folders, as if they were columns.
FOLDER, SUBFOLDER = "folder", "subfolder"

# Each role's headings, best first, without spaces, hyphens and underscores.
HEADINGS = {
    "file": "file path filepath relativepath audiopath wavpath filename fname audiofile audiofilename wavfile "
    "soundfile audio wav beginpath beginfile",
    "label": "label labels class classname classlabel annotation annotations commonname category scene scenelabel "
    "eventlabel eventlabels species scientificname speciescode calltype soundtype target classid",
    "group": "group groups groupid location locationid site siteid place source sourceid sourcefile srcfile "
    "session sessionid recordingid speaker speakerid identifier patient patientid subject subjectid participant "
    "participantid person personid individual individualid",
    "fold": "fold folds foldid kfold cvfold",
    "split": "split splits set subset partition",
    "start": "start starttime onset begin begintime",
    "end": "end endtime offset stop stoptime",
    "duration": "duration",
    "between": "between",
    "channel": "channel",
    "task": "task",
    "warning": "warning",
    "device": "device",
    "city": "city",
}
_ROLES = {heading: role for role, headings in HEADINGS.items() for heading in headings.split()}
_RANKS = {heading: rank for rank, heading in enumerate(_ROLES)}
_TIMES = ("start", "end", "duration")
_LISTING_ROLES = ("label", "group", "fold", "split", "start", "end", "device", "city")
_SECONDS = re.compile(r"(.+?)(?:in)?(?:s|sec|secs|seconds)")
_DATE_OR_WORD = re.compile(r"\D*|\d{1,4}([-/.])\d\d?\1\d{1,4}.*")
_OTHER_UNITS = re.compile(r"(?:start|begin|onset)(?:time)?(?:ms|msec|millis|milliseconds|samples?|frames?|min|minutes)")


def _bare(heading: str) -> str:
    """`File name` as `filename`, and `start (s)` as `start`."""
    bare = re.sub(r"[\W_]+", "", heading)
    with_unit = _SECONDS.fullmatch(bare)
    return with_unit[1] if with_unit and _ROLES.get(with_unit[1]) in _TIMES else bare


def role(heading: str) -> str | None:
    return _ROLES.get(_bare(heading))


def is_known(heading: str) -> bool:
    return role(heading) is not None


def known_with(named: NamedColumns) -> IsKnown:
    headings = {heading_of(heading) for heading in named.values() if heading}
    return lambda heading: heading in headings or is_known(heading)


def are_detections(table: Sheet) -> bool:
    """Whether a detector wrote it: BirdNET, or tfasc."""
    return "confidence" in table.columns and not table.columns.keys().isdisjoint(("common name", "time"))


def holds_lists(heading: str) -> bool:
    return _bare(heading) in ("labels", "eventlabels")


def _candidates(table: Sheet, role: str) -> list[str]:
    """The role's headings that have any cell, best first. A column of the role's own name has no rivals."""
    filled = [heading for heading, cells in table.columns.items() if any(cells)]
    if role in filled:
        return [role]
    headings = [heading for heading in filled if _ROLES.get(_bare(heading)) == role]
    return sorted(headings, key=lambda heading: _RANKS[_bare(heading)])


def _distinct(table: Sheet, heading: str) -> set[str]:
    return set(table.columns[heading]) - {""}


def _lies_within(table: Sheet, inner: str, outer: str) -> bool:
    """Whether rows that agree in the inner column also agree in the outer one."""
    pairs = {pair for pair in zip(table.columns[inner], table.columns[outer]) if pair[0]}
    return len(pairs) == len(_distinct(table, inner)) and all(value for _, value in pairs)


def _ambiguous(table: Sheet, role: str, headings: list[str]) -> UserError:
    settings = " or ".join(f"'columns={{{role}: {heading}}}'" for heading in headings)
    return UserError(
        f"In {table.path}, each of the columns {' and '.join(headings)} could be the {role}, and they differ. "
        f"Set {settings}."
    )


def file_heading(table: Sheet) -> str | None:
    """Of a path and a name, the one that tells most files apart."""
    return max(_candidates(table, "file"), key=lambda heading: len(_distinct(table, heading)), default=None)


def _agreed(table: Sheet, role: str) -> str | None:
    """The best heading, provided that its rivals sort the rows in the same way, as a class's name and number do."""
    headings = _candidates(table, role)
    for rival in headings[1:]:
        if not (_lies_within(table, rival, headings[0]) and _lies_within(table, headings[0], rival)):
            raise _ambiguous(table, role, headings)
    return headings[0] if headings else None


def check_ids(table: Sheet, chosen: NamedColumns) -> None:
    """Ask about a column such as `hive_id`, whose values several files share. Left unused, it could leak."""
    file, label = chosen.get("file"), chosen.get("label")
    for heading in table.columns:
        if not file or is_known(heading) or not _bare(heading).endswith("id") or _bare(heading) == "valid":
            continue
        is_the_label = label and _lies_within(table, heading, label) and _lies_within(table, label, heading)
        if len(_distinct(table, heading)) > 1 and not is_the_label and not _lies_within(table, heading, file):
            raise UserError(
                f"In {table.path}, several files share each {heading}. If those must stay on one side of every split, "
                f"set 'columns={{group: {heading}}}'. If not, set 'columns={{group: null}}'."
            )


def _group(table: Sheet, chosen: NamedColumns) -> str | None:
    """Of nested groups, such as sessions within sites, the widest: it keeps the others whole too."""
    headings = _candidates(table, "group")
    if headings == ["group"]:
        return "group"
    # A `source` that is always "web", or that repeats the label, tells no recordings apart.
    labels = table.columns.get(chosen.get("label") or "")
    headings = [name for name in headings if len(set(table.columns[name])) > 1 and table.columns[name] != labels]
    for heading in headings:
        if all(_lies_within(table, other, heading) for other in headings):
            return heading
    if headings:
        raise _ambiguous(table, "group", headings)
    check_ids(table, chosen)
    return None


def _fold_or_split(table: Sheet) -> dict[str, str | None]:
    fold = _agreed(table, "fold")
    splits = [
        heading
        for heading in _candidates(table, "split")
        if heading in ("split", "splits") or any(map(sides.part_named, _distinct(table, heading)))
    ]
    if fold == "fold" and splits != ["split"]:
        return {"fold": fold}
    if splits == ["split"] and fold != "fold":
        return {"split": "split"}
    if fold and splits:
        raise UserError(
            f"{table.path} has both a fold and a split column. "
            f"Set 'columns={{fold: {fold}}}' or 'columns={{split: {splits[0]}}}'."
        )
    if len(splits) > 1:
        raise _ambiguous(table, "split", splits)
    return {"fold": fold, "split": splits[0] if splits else None}


def _times(table: Sheet, named: NamedColumns) -> dict[str, str | None]:
    """The columns of a range. One that holds only dates or words is not among them."""

    def first(role: str) -> str | None:
        if role in named:
            return named[role]
        for heading in _candidates(table, role):
            if not all(map(_DATE_OR_WORD.fullmatch, table.columns[heading])):
                return heading
        return None

    start, end, duration = map(first, _TIMES)
    if named.get("duration") or (named.get("start") and not end):
        return {"start": start, "duration": duration}
    if (start and end) or named.get("end"):
        return {"start": start, "end": end}
    if "start" in named:
        return {}
    if start and duration and _bare(start) in ("start", "onset"):
        return {"start": start, "duration": duration}
    if end and duration and _bare(end) == "offset":  # Beside a duration, an offset is where the range starts.
        return {"start": end, "duration": duration}
    if other_units := [heading for heading in table.columns if _OTHER_UNITS.fullmatch(_bare(heading))]:
        raise UserError(f"{table.path} has the column {other_units[0]}. Give ranges as start and end, in seconds.")
    # Alone, a `start_time` is more likely the time of day.
    return {"start": start if start == "start" else None, "end": end if end == "end" else None}


def check_clock_times(table: Sheet, headings: dict[str, str], named: NamedColumns) -> None:
    if "start" in named or "end" in named or not headings.keys() >= {"file", "start", "end"}:
        return
    start, end = headings["start"], headings["end"]
    if ranges.could_be_clock_times(table.columns[start], table.columns[end], table.columns[headings["file"]]):
        raise UserError(
            f"{table.place(0)} runs from {table.columns[start][0]} to {table.columns[end][0]}. If those are times of "
            "day, set 'columns={start: null, end: null}'. If they count from the start of the file, as m:ss or "
            f"h:mm:ss, set 'columns={{start: {start}, end: {end}}}'."
        )


def _channel(table: Sheet) -> str | None:
    """Not a column of words, such as `radio`. Nor a detector's that is always 1, which it writes for a mix too."""
    heading = _agreed(table, "channel")
    cells = _distinct(table, heading) if heading else set()
    is_a_mix = are_detections(table) and cells == {"1"}
    return heading if any(cell[0].isdecimal() for cell in cells) and not is_a_mix else None


def _task(table: Sheet) -> str | None:
    """Corpora of speech have a `task` of their own, such as `reading`."""
    tasks = {cell.lower() for cell in table.columns.get("task", ())}
    return "task" if tasks & set(TaskKind) else None


def has_files(table: Sheet, named: NamedColumns) -> bool:
    return bool(_candidates(table, "file")) or heading_of(named.get("file") or "?") in table.columns


def lists_recordings(table: Sheet, named: NamedColumns) -> bool:
    """Whether it has a column of files, and another that would change how they are trained on or scored."""
    has_named = any(heading_of(named.get(role) or "?") in table.columns for role in _LISTING_ROLES)
    return has_files(table, named) and (has_named or any(_candidates(table, role) for role in _LISTING_ROLES))


def are_all_declined(table: Sheet, named: NamedColumns) -> bool:
    """Whether `named` turns down every column that would make it a list of recordings."""
    offered = [role for role in _LISTING_ROLES if _candidates(table, role)]
    wanted = [heading for heading in named.values() if heading_of(heading or "?") in table.columns]
    return bool(offered) and not wanted and all(role in named and named[role] in (None, FOLDER) for role in offered)


def _named_headings(table: Sheet, named: NamedColumns) -> dict[str, str | None]:
    """The setting `columns`, in the table's spelling. A level of folders is no column."""
    by_bare = {_bare(heading): heading for heading in table.columns}
    headings: dict[str, str | None] = {}
    for role, name in named.items():
        heading = heading_of(name or "")
        headings[role] = heading if heading in table.columns else by_bare.get(_bare(heading))
        if name and not headings[role] and not (role == "label" and heading in (FOLDER, SUBFOLDER)):
            raise UserError(
                f"The setting `columns` gives {name} as the {role}, but {table.path} has no such column. "
                f"{suggest(name, table.columns)}"
            )
    return headings


def choose(table: Sheet, named: NamedColumns) -> dict[str, str]:
    """The heading of each role that the table fills. A column that `named` gives one role has no other."""
    chosen = _named_headings(table, named)
    rest = Sheet(table.path, table.lines, {h: cells for h, cells in table.columns.items() if h not in chosen.values()})
    times = _times(rest, chosen)
    chosen = {role: heading for role, heading in chosen.items() if role not in _TIMES} | times
    if not (chosen.get("fold") or chosen.get("split")):
        refused = [heading for role in ("fold", "split") if role in chosen for heading in _candidates(rest, role)]
        rest.columns = {heading: cells for heading, cells in rest.columns.items() if heading not in refused}
        chosen |= _fold_or_split(rest)
    chosen = {"file": file_heading(rest), "channel": _channel(rest), "task": _task(rest)} | chosen
    for role in ("label", "between", "warning", "device", "city"):
        if role not in chosen:
            chosen[role] = _agreed(rest, role)
    if "group" not in chosen:
        rest.columns |= {heading: table.columns[heading] for heading in (chosen["file"], chosen["label"]) if heading}
        chosen["group"] = _group(rest, chosen)
    return {role: heading for role in HEADINGS if (heading := chosen.get(role))}


def describe(table: Sheet, headings: dict[str, str], name: str) -> list[Finding]:
    """Notes on the columns that are read under another name, and on those that are not read."""
    notes = []
    if renamed := [f"{heading} as the {role}" for role, heading in headings.items() if heading != role]:
        notes.append(note(f"In {name}, these columns are read: {', '.join(renamed)}."))
    if unused := [heading for heading in table.columns if heading not in headings.values()]:
        notes.append(note(f"In {name}, these columns are not used: {', '.join(unused)}."))
    return notes
