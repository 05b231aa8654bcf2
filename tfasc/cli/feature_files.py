"""Writing features to a file as they are computed, so that memory does not grow with the recording."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from tfasc.files import atomic


def _npy_header(file: BinaryIO, steps: int, dims: int) -> None:
    """NumPy pads a header so that its first axis can grow in place."""
    file.seek(0)
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (steps, dims)})


def write(path: Path, runs: Iterable[np.ndarray], names: list[str]) -> int:
    """A .npy file, or else a CSV file under a header of names. Returns the count of steps."""
    is_npy = path.suffix.lower() == ".npy"
    steps = 0
    with atomic(path) as partial, partial.open("wb") as file:
        if is_npy:
            _npy_header(file, steps, len(names))
        else:
            file.write(f"{','.join(names)}\n".encode())
        for values in runs:
            steps += len(values)
            if is_npy:
                file.write(values.astype("<f4", copy=False).tobytes())
            else:
                np.savetxt(file, values, "%.8g", ",")
        if is_npy:
            _npy_header(file, steps, len(names))
    return steps
