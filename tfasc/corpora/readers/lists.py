"""Cells that hold several labels."""

import re

_QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")
_BRACKETED = re.compile(r"""\[(.*)\]|\(\s*(['"].*)\)|\{\s*(['"].*)\}""", re.DOTALL)


def _bracketed(cell: str, are_all_bracketed: bool) -> list[str] | None:
    """A list as Python, NumPy or JSON print it. Among plain labels, `[noise]` is one too."""
    match = _BRACKETED.fullmatch(cell)
    if not match:
        return None
    inside = "".join(match.groups(""))
    if quoted := _QUOTED.findall(inside):
        return [re.sub(r"\\u([0-9a-f]{4})|\\(.)", _unescaped, single or double) for single, double in quoted]
    if not are_all_bracketed and inside:
        return None
    names = inside.split() if re.fullmatch(r"[\d\s]+", inside) else inside.split(",")
    return [name.strip() for name in names if name.strip()]


def _unescaped(match: re.Match[str]) -> str:
    return chr(int(match[1], 16)) if match[1] else match[2]


def _separated(cells: list[str], is_list_column: bool) -> dict[str, list[str]]:
    for mark in ";|," if is_list_column else ";|":
        pieces = {cell: [piece.strip() for piece in cell.split(mark) if piece.strip()] for cell in cells}
        lists = [names for names in pieces.values() if len(names) > 1]
        stands_alone = {names[0].casefold() for names in pieces.values() if len(names) == 1}
        has_a_class = any(name.casefold() in stands_alone for names in lists for name in names)
        if lists and ((is_list_column and mark != ",") or has_a_class):
            return pieces
    return {cell: [cell] if cell else [] for cell in cells}


def split(cells: list[str], is_list_column: bool) -> dict[str, list[str]]:
    """The labels in each distinct cell.

    In a column of lists, a semicolon or a bar always separates them. Elsewhere it does so only if some piece is also
    a label on its own. A comma needs both that column and that evidence, or else brackets.
    """
    distinct = list(dict.fromkeys(cells))
    are_all_bracketed = all(_BRACKETED.fullmatch(cell) for cell in distinct if cell)
    bracketed = {cell: names for cell in distinct if (names := _bracketed(cell, are_all_bracketed)) is not None}
    return bracketed | _separated([cell for cell in distinct if cell not in bracketed], is_list_column)
