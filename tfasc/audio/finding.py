"""What lies below a folder, and which of it is audio."""

import os
from pathlib import Path
from typing import NamedTuple

from tfasc.audio import formats

# A file with one of these names that cannot be decoded is refused, and not passed over.
SUFFIXES = frozenset(
    ".wav .wave .bwf .rf64 .w64 .flac .ogg .oga .opus .spx .mp3 .mp2 .mpa .mpga .aif .aiff .aifc .au .snd .caf "  # noqa: SIM905
    ".sph .voc .m4a .m4b .m4r .aac .adts .ac3 .eac3 .dts .wma .amr .awb .3ga .ape .wv .tta .tak .shn .mpc .mka "
    ".weba .dsf .dff .dss .oma .qcp .ra .raw .pcm "
    ".mp4 .m4v .mov .qt .3gp .3gpp .3g2 .mkv .webm .avi .wmv .asf .flv .ogv .mpg .mpeg .vob .mts .m2ts .mxf".split()
)
HIDDEN = (".", "~$", "__MACOSX")  # How the names begin. Office keeps a ~$ file beside each that is open.


def is_audio(path: Path) -> bool:
    """By its name, or else by how it begins. A video counts, for its sound track."""
    if path.suffix.lower() in SUFFIXES:
        return True
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return formats.begins_as_audio(file)
    except OSError:
        return False


class FolderContents(NamedTuple):
    """Sorted paths below a root, with forward slashes."""

    files: list[str]
    hidden: list[str]  # Files and folders that are hidden, and folders that cannot be read.


def walk(root: Path, within: str = "") -> FolderContents:
    """All that lies below `root`, or below its sub-folder `within`. Symbolic links are followed."""
    files = []
    hidden = []

    def visit(folder: str, above: set[Path]) -> None:
        real = (root / folder).resolve()
        if real in above:  # A link to a folder above would loop.
            return
        try:
            entries = list(os.scandir(root / folder))
        except OSError:
            hidden.append(folder)
            return
        for entry in entries:
            if entry.name.startswith(HIDDEN):
                hidden.append(folder + entry.name)
            elif os.path.isdir(entry):  # Unlike entry.is_dir(), it does not raise on a circle of links.
                visit(f"{folder}{entry.name}/", above | {real, *real.parents})
            else:
                files.append(folder + entry.name)

    visit(f"{within}/" if within else "", set())
    return FolderContents(sorted(files), sorted(hidden))


def find(folder: Path) -> list[Path]:
    """The audio files below a folder, without hidden files and notes."""
    paths = [folder / file for file in walk(folder).files]
    return sorted(filter(is_audio, paths))
