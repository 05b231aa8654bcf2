"""Fetching a published corpus."""

import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from tfasc.errors import UserError, suggest
from tfasc.files import atomic

CATALOGUE = Path(__file__).with_name("downloads.yaml")
ARCHIVES = ".archives"
Tick = Callable[[str, int, int], None]


class _Bar:
    """The progress-bar interface that pooch calls."""

    def __init__(self, name: str, tick: Tick) -> None:
        self.name, self.tick, self.total, self.done = name, tick, 0, 0

    def update(self, count: int) -> None:
        self.done += count
        self.tick(self.name, self.done, self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        self.tick(self.name, self.total, self.total)


def entry(name: str) -> dict[str, Any]:
    catalogue = yaml.safe_load(CATALOGUE.read_bytes())
    if name.lower() not in catalogue:
        raise UserError(f"{name} is not a corpus that can be downloaded. {suggest(name, catalogue)}")
    return catalogue[name.lower()]


def _unpack(archive: Path, folder: Path) -> None:
    """Without the archive's top folder, and without replacing any file."""
    with zipfile.ZipFile(archive) as zipped:
        for item in zipped.infolist():
            parts = PurePosixPath(item.filename).parts
            target = folder.joinpath(*(parts[1:] or parts))
            if not item.is_dir() and ".." not in parts and not target.exists():
                with atomic(target) as partial, zipped.open(item) as source, partial.open("wb") as sink:
                    shutil.copyfileobj(source, sink)


def fetch(source: dict[str, Any], folder: Path, tick: Tick, mirror: str | None = None) -> None:
    """Finished archives stay in the folder's `.archives`, so an interrupted download goes on from the next."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    for name, checksum in source["archives"].items():
        url = source["url"] + name
        file = url.rpartition("/")[2]
        url = f"{mirror.rstrip('/')}/{file}" if mirror else url
        downloader = pooch.HTTPDownloader(progressbar=_Bar(file, tick), chunk_size=1 << 20, timeout=60)
        try:
            archive = pooch.retrieve(url, checksum, file, folder / ARCHIVES, downloader=downloader)
        except ValueError:
            raise UserError(f"{url} does not have the checksum {checksum}, and was discarded.") from None
        except OSError as error:
            raise UserError(f"{url} could not be fetched: {error}. Run the command again to go on.") from None
        _unpack(Path(archive), folder)
