"""Fetching a published corpus, or pretrained weights."""

import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import IO, Any

import yaml

from tfasc.errors import UserError, suggest
from tfasc.files import atomic

CATALOGUE = Path(__file__).with_name("downloads.yaml")
ARCHIVES = ".archives"
Tick = Callable[[str, int, int], None]  # Given an archive's name, its bytes so far and its size.


class _Bar:
    """The progress-bar interface that pooch calls."""

    def __init__(self, name: str, tick: Tick) -> None:
        self.name = name
        self.tick = tick
        self.total = 0  # pooch sets it.
        self.done = 0

    def update(self, count: int) -> None:
        self.done += count
        self.tick(self.name, self.done, self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        self.tick(self.name, self.total, self.total)


def _catalogue() -> dict[str, dict[str, Any]]:
    return yaml.safe_load(CATALOGUE.read_bytes())


def names() -> list[str]:
    """The corpora that can be downloaded."""
    return list(_catalogue())


def entry(name: str) -> dict[str, Any]:
    """A corpus's `url`, `gigabytes`, `licence`, and `archives` with their checksums."""
    catalogue = _catalogue()
    if name.lower() not in catalogue:
        raise UserError(f"{name} is not a corpus or a model that can be downloaded. {suggest(name, catalogue)}")
    return catalogue[name.lower()]


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """The name and the content of each plain file. A tar archive's links and devices are never made."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for item in zipped.infolist():
                if not item.is_dir():
                    with zipped.open(item) as content:
                        yield item.filename, content
    else:
        with tarfile.open(archive) as tarred:
            for member in tarred:
                if member.isfile() and (stream := tarred.extractfile(member)):
                    yield member.name, stream


def _unpack(archive: Path, folder: Path) -> None:
    """Without the archive's top folder, without replacing any file, and never outside `folder`."""
    for name, content in _members(archive):
        path = PureWindowsPath(name)  # It knows both kinds of slash, and drives.
        if path.anchor or ".." in path.parts or ":" in name:
            raise UserError(f"{archive} holds {name}, which would lie outside {folder}. It is unpacked no further.")
        below_top = path.parts[1:] or path.parts
        target = folder.joinpath(*below_top)
        if not target.exists():
            with atomic(target) as partial, partial.open("wb") as sink:
                shutil.copyfileobj(content, sink)


def fetch(source: dict[str, Any], folder: Path, tick: Tick, mirror: str | None = None) -> None:
    """Finished archives stay in the folder's `.archives`, so an interrupted download goes on from the next."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    headers = {"User-Agent": f"tfasc/{version('tfasc')}"}  # Zenodo has blocked the default one.
    kept_in = folder if source.get("weights") else folder / ARCHIVES
    for name, checksum in source["archives"].items():
        url = source["url"] + name
        file = url.rpartition("/")[2]
        if mirror:
            url = f"{mirror.rstrip('/')}/{file}"
        downloader = pooch.HTTPDownloader(progressbar=_Bar(file, tick), chunk_size=1 << 20, timeout=60, headers=headers)
        try:
            archive = pooch.retrieve(url, checksum, file, kept_in, downloader=downloader)
        except ValueError:
            raise UserError(f"{url} does not have the checksum {checksum}, and was discarded.") from None
        except OSError as error:
            raise UserError(f"{url} could not be fetched: {error}. Run the command again to go on.") from None
        if not source.get("weights"):
            _unpack(Path(archive), folder)
