"""Writing a folder's results again, without losing what a user has made of the last ones."""

import errno
import itertools
import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from tfasc import files
from tfasc.detection.folder import EDITED, RECORD, STEPS
from tfasc.errors import UserError
from tfasc.files import checksum_of

LEDGER = f"{STEPS}/written.jsonl"
BAD_NAME = (errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ)


@contextmanager
def refusing_bad_names(file: str) -> Iterator[None]:
    """A name that cannot be written is one file's problem. A full disk is the whole batch's."""
    try:
        yield
    except OSError as error:
        if error.errno not in BAD_NAME:
            raise
        raise UserError(f"What is named after {file} cannot be written: {error.strerror}. Rename it.") from None


class Written:
    """Each file appears whole or not at all. A ledger has its checksum, so one that was edited is known, and kept."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.set_aside: list[Path] = []
        self._checksums: dict[str, set[int]] = defaultdict(set)
        with suppress(FileNotFoundError), (folder / LEDGER).open("rb") as ledger:
            for line in ledger:
                with suppress(ValueError):  # A full disk may have cut it short.
                    name, checksum = json.loads(line)
                    self._checksums[name].add(checksum)

    def names(self) -> set[str]:
        """Of all that tfasc has put in the folder."""
        return {*self._checksums, RECORD, STEPS}

    def _enter(self, name: str, checksum: int) -> None:
        if checksum not in self._checksums[name]:
            with (self.folder / LEDGER).open("a") as ledger:
                ledger.write("\n" + json.dumps([name, checksum]))
            self._checksums[name].add(checksum)

    def _keep_if_edited(self, name: str) -> None:
        path = self.folder / name
        if not path.exists() or checksum_of(path) in self._checksums[name]:
            return
        places = (self.folder / EDITED / str(number) / name for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(parents=True, exist_ok=True)
        path.rename(place)
        self.set_aside.append(place)

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """Yield a temporary name, whose file becomes `name` if the block succeeds."""
        with files.atomic(self.folder / name) as partial:
            yield partial
            self._enter(name, checksum_of(partial))
            self._keep_if_edited(name)

    @contextmanager
    def text(self, name: str) -> Iterator[TextIO]:
        with self.file(name) as partial, partial.open("w", -1, "utf-8", "backslashreplace", newline="") as file:
            yield file

    def keep_only(self, subfolder: str, names: Collection[str]) -> None:
        """Take out what earlier commands wrote below `subfolder`, unless it is among `names`."""
        for name in self._checksums:
            path = self.folder / name
            if name.startswith(f"{subfolder}/") and name not in names and os.path.isfile(path):
                self._keep_if_edited(name)
                path.unlink(missing_ok=True)
                with suppress(OSError):  # It stops at the first folder that is not empty.
                    os.removedirs(path.parent)
