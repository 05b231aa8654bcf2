"""Which column of a user's table plays which role."""

import re

from tfasc.corpora.readers import sides
from tfasc.corpora.readers.tables import Sheet
from tfasc.errors import UserError

# Each role's headings, best first, without spaces, hyphens and underscores.
HEADINGS = {
    "file": "file path filepath relativepath audiopath wavpath filename fname audiofile audiofilename wavfile "
    "soundfile audio wav",
    "label": "label labels class classname classlabel category scene scenelabel eventlabel eventlabels "
    "species target classid",
    "group": "group groups groupid location locationid site siteid place source sourceid sourcefile srcfile "
    "session sessionid recordingid speaker speakerid identifier",
    "fold": "fold folds foldid kfold cvfold",
    "split": "split splits set subset partition",
    "start": "start starttime onset begin begintime",
    "end": "end endtime offset stop stoptime",
    "duration": "duration",
    "between": "between",
    "device": "device",
    "city": "city",
}
_ROLES = {heading: role for role, headings in HEADINGS.items() for heading in headings.split()}
_RANKS = {heading: rank for rank, heading in enumerate(_ROLES)}
_TIMES = ("start", "end", "duration")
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
    return UserError(
        f"In {table.path}, each of the columns {' and '.join(headings)} could be the {role}, and they differ. "
        f"Rename the right one to {role}."
    )


def _file(table: Sheet) -> str | None:
    """Of a path and a name, the one that tells most files apart."""
    return max(_candidates(table, "file"), key=lambda heading: len(_distinct(table, heading)), default=None)


def _agreed(table: Sheet, role: str) -> str | None:
    """The best heading, provided that its rivals sort the rows in the same way, as a class's name and number do."""
    headings = _candidates(table, role)
    for rival in headings[1:]:
        if not (_lies_within(table, rival, headings[0]) and _lies_within(table, headings[0], rival)):
            raise _ambiguous(table, role, headings)
    return headings[0] if headings else None


def _group(table: Sheet) -> str | None:
    """Of nested groups, such as sessions within sites, the widest: it keeps the others whole too."""
    headings = _candidates(table, "group")
    if headings == ["group"]:
        return "group"
    # A `source` that is always "web", or that repeats the label, tells no recordings apart.
    labels = [table.columns[heading] for heading in _candidates(table, "label")]
    headings = [name for name in headings if len(set(table.columns[name])) > 1 and table.columns[name] not in labels]
    for heading in headings:
        if all(_lies_within(table, other, heading) for other in headings):
            return heading
    if headings:
        raise _ambiguous(table, "group", headings)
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
        raise UserError(f"{table.path} has both a fold and a split column, {fold} and {splits[0]}. Keep one.")
    if len(splits) > 1:
        raise _ambiguous(table, "split", splits)
    return {"fold": fold, "split": splits[0] if splits else None}


def _times(table: Sheet) -> dict[str, str | None]:
    """The columns of a range. One that holds only dates or words is not among them."""

    def first(role: str) -> str | None:
        for heading in _candidates(table, role):
            if not all(map(_DATE_OR_WORD.fullmatch, table.columns[heading])):
                return heading
        return None

    start, end, duration = map(first, _TIMES)
    if start and end:
        return {"start": start, "end": end}
    if start and duration and _bare(start) in ("start", "onset"):
        return {"start": start, "duration": duration}
    if end and duration and _bare(end) == "offset":  # Beside a duration, an offset is where the range starts.
        return {"start": end, "duration": duration}
    if other_units := [heading for heading in table.columns if _OTHER_UNITS.fullmatch(_bare(heading))]:
        raise UserError(f"{table.path} has the column {other_units[0]}. Give ranges as start and end, in seconds.")
    # Alone, a `start_time` is more likely the time of day.
    return {"start": start if start == "start" else None, "end": end if end == "end" else None}


def has_files(table: Sheet) -> bool:
    return bool(_candidates(table, "file"))


def lists_recordings(table: Sheet) -> bool:
    """Whether it has a column of files, and another that would change how they are trained on or scored."""
    others = [role for role in HEADINGS if role not in ("file", "duration", "between")]
    return has_files(table) and any(_candidates(table, role) for role in others)


def choose(table: Sheet, with_groups: bool) -> dict[str, str]:
    """The heading of each role that the table fills."""
    chosen = {
        "file": _file(table),
        "label": _agreed(table, "label"),
        "group": _group(table) if with_groups else None,
        **_fold_or_split(table),
        **_times(table),
        "between": _agreed(table, "between"),
        "device": _agreed(table, "device"),
        "city": _agreed(table, "city"),
    }
    return {role: heading for role, heading in chosen.items() if heading}


def describe(table: Sheet, headings: dict[str, str], with_groups: bool) -> list[str]:
    """Notes on the columns that are read under another name, and on those that are not read."""
    name = table.path.name
    notes = []
    if renamed := [f"{heading} as the {role}" for role, heading in headings.items() if heading != role]:
        notes.append(f"In {name}, these columns are read: {', '.join(renamed)}.")
    unused = [heading for heading in table.columns if heading not in headings.values()]
    if not with_groups and (replaced := _candidates(table, "group")):
        notes.append(f"The setting `groups` is given, so the groups in {name} ({', '.join(replaced)}) are dropped.")
        unused = [heading for heading in unused if heading not in replaced]
    if unused:
        notes.append(f"In {name}, these columns are not used: {', '.join(unused)}.")
    return notes
