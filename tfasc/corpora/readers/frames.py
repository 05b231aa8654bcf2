"""A pandas DataFrame as a corpus. It is saved as a manifest, and then read as any other is."""

import datetime
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from tfasc.corpora.readers import columns
from tfasc.errors import UserError
from tfasc.files import delimited_text, fingerprint, write_text

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "str | Path | pd.DataFrame"
NAME = "dataframe"
LIST_MARK = ";"


def is_frame(data: object) -> bool:
    """Without importing pandas, which tfasc does not need."""
    return any(kind.__name__ == "DataFrame" and kind.__module__.startswith("pandas") for kind in type(data).__mro__)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset | np.ndarray)


def _text(value: Any) -> str:
    """A column of whole numbers becomes floats when one is missing, so 7.0 is written as 7."""
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        return f"{value:.15g}"
    return os.fsdecode(value) if isinstance(value, os.PathLike | bytes) else str(value)


def _file(value: Any) -> str:
    if not isinstance(value, str | bytes | os.PathLike):
        raise UserError(
            f"In the DataFrame, a file is given as {type(value).__name__}. Give paths. "
            "For arrays, use tfasc.Classifier."
        )
    return Path(os.fsdecode(value)).expanduser().absolute().as_posix() if value else ""


def _labels(value: Any) -> str:
    if not _is_list(value):
        return _text(value)
    names = sorted(map(_text, value))
    if marked := [name for name in names if LIST_MARK in name]:
        raise UserError(f"The DataFrame has the label {marked[0]!r} in a list, where {LIST_MARK} separates labels.")
    return LIST_MARK.join(names)


def _type_name(value: Any) -> str:
    return type(value).__name__


def _cells(heading: str, column: "pd.Series") -> list[str]:
    role = columns.role(heading.lower())
    values = column.tolist()
    has_lists = any(map(_is_list, values))
    if columns.holds_lists(heading.lower()):
        as_text = _labels
    elif role == "file":
        as_text = _file
    elif role == "label" and has_lists:
        raise UserError(f"The DataFrame's column {heading} holds lists. For several labels, name it labels.")
    else:
        as_text = _type_name if has_lists else _text  # Waveforms or embeddings are not read, and may be huge.
    return ["" if is_missing else as_text(value) for value, is_missing in zip(values, column.isna())]


def _manifest_text(frame: "pd.DataFrame") -> str:
    """A named index counts as a column. Files are relative to the working directory, and are written in full."""
    named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named_levels:
        frame = frame.reset_index(named_levels)
    if frame.empty:
        raise UserError("The DataFrame is empty. It needs a row for each recording, with the columns file and label.")
    by_column = [[str(heading), *_cells(str(heading), column)] for heading, column in frame.items()]
    return delimited_text(zip(*by_column), ",")


def save(frame: "pd.DataFrame", folder: Path) -> Path:
    """The manifest, under a name that its content decides, so that it replaces no other."""
    text = _manifest_text(frame)
    manifest = folder / f"{NAME}-{fingerprint(text)[:8]}" / "manifest.csv"
    write_text(manifest, text)
    return manifest


def check(data: object) -> None:
    if not isinstance(data, str | os.PathLike) and not is_frame(data):
        raise UserError(f"data is a {type(data).__name__}. Give a folder, a manifest or a pandas DataFrame.")


@contextmanager
def as_path(data: Data) -> Iterator[Path]:
    """A folder or a manifest as it is, and a DataFrame as a manifest that lasts for the block."""
    check(data)
    if is_frame(data):
        with tempfile.TemporaryDirectory(prefix="tfasc-") as scratch:
            yield save(data, Path(scratch))
    else:
        yield Path(data).expanduser()
