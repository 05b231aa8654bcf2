"""An estimator's y and groups, as the text that a corpus holds."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tfasc.errors import UserError

SEVERAL = "For several labels, give a matrix of 0 and 1 with a column for each class, as MultiLabelBinarizer makes."


class GivenLabels(NamedTuple):
    classes: np.ndarray  # As they were given, in scikit-learn's order.
    names: list[str]  # What the model calls each class.
    by_row: list[tuple[str, ...]]
    matrix_dtype: np.dtype | None  # Of y, if it is an indicator matrix.


def _is_missing(value: Any) -> bool:
    """None, NaN, and the NA and NaT of pandas, none of which equals itself."""
    if value is None:
        return True
    is_itself = value == value
    return not (isinstance(is_itself, bool | np.bool_) and is_itself)


def _array(values: Any) -> np.ndarray:
    """Of objects where one dtype would change a value, as it does the 1 of [1, "a"]."""
    if sparse.issparse(values):
        return values.toarray()
    if hasattr(values, "dtype") or hasattr(values, "dtypes"):
        return np.asarray(values)
    objects = np.array(values, dtype=object)
    if not all(isinstance(value, np.generic) or type(value) in (str, int, float, bool) for value in objects.flat):
        return objects
    plain = np.asarray(values)
    return plain if plain.tolist() == objects.tolist() else objects


def _check_length(values: np.ndarray, name: str, rows: int) -> None:
    if values.ndim == 0:
        raise UserError(f"{name} must hold a value for each of the {rows:,} recordings in X.")
    if len(values) != rows:
        raise UserError(f"X has {rows:,} recordings, and {name} has {len(values):,}.")


def _names(classes: np.ndarray) -> list[str]:
    names = [str(each) for each in classes]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise UserError(f"y has {count} classes that are all written {name}. Give each class one value, of one type.")
    return names


def _ordered(y: np.ndarray) -> np.ndarray:
    """The distinct labels. Those that have no order, such as the members of an Enum, go by their text."""
    try:
        return np.unique(y)
    except TypeError:
        return np.array(sorted(set(y), key=str), dtype=object)


def _one_each(y: np.ndarray) -> GivenLabels:
    for row, label in enumerate(y):
        if isinstance(label, list | tuple | set | frozenset | np.ndarray):
            raise UserError(f"y[{row}] is a {type(label).__name__}. {SEVERAL}")
        if _is_missing(label):
            raise UserError(f"y[{row}] is {label}. Label that recording, or leave it out.")
    classes = _ordered(y)
    if len(classes) < 2:
        raise UserError(f"y has only one class, {classes[0]}. It needs at least two.")
    names = _names(classes)
    name_of = dict(zip(classes, names))
    return GivenLabels(classes, names, by_row=[(name_of[label],) for label in y], matrix_dtype=None)


def _several(y: np.ndarray, headings: Any) -> GivenLabels:
    if y.ndim != 2 or y.dtype.kind not in "biuf" or not np.isin(y, (0, 1)).all():
        raise UserError(f"y has the shape {y.shape}, and is not a matrix of 0 and 1. {SEVERAL}")
    if not y.any():
        raise UserError("y is all zeros, so there is no class to learn.")
    classes = np.arange(y.shape[1]) if headings is None else np.asarray(headings)
    names = _names(classes)
    by_row = [tuple(sorted(names[column] for column in np.flatnonzero(row))) for row in y]
    return GivenLabels(classes, names, by_row, matrix_dtype=y.dtype)


def read(y: Any, rows: int) -> GivenLabels:
    values = _array(y)
    _check_length(values, "y", rows)
    if values.shape[1:] in ((), (1,)):
        return _one_each(values.ravel())
    return _several(values, getattr(y, "columns", None))


def read_groups(groups: Any, rows: int) -> list[str | None]:
    """A missing value is no group. Equal values, such as 1 and 1.0, are one."""
    if groups is None:
        return [None] * rows
    values = _array(groups)
    _check_length(values, "groups", rows)
    if values.size != rows:
        raise UserError(f"groups has the shape {values.shape}. Give one value for each recording.")
    name_of: dict[Any, str] = {}
    return [None if _is_missing(group) else name_of.setdefault(group, str(group)) for group in values.ravel()]
