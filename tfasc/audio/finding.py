"""Which files are audio."""

import os
from pathlib import Path

from tfasc.audio import formats

# A file with one of these names that cannot be decoded is refused, and not passed over.
SUFFIXES = frozenset(
    ".wav .wave .bwf .rf64 .w64 .flac .ogg .oga .opus .spx .mp3 .mp2 .mpa .mpga .aif .aiff .aifc .au .snd .caf "  # noqa: SIM905
    ".sph .voc .m4a .m4b .m4r .aac .adts .ac3 .eac3 .dts .wma .amr .awb .3ga .ape .wv .tta .tak .shn .mpc .mka "
    ".weba .dsf .dff .dss .oma .qcp .ra .raw .pcm "
    ".mp4 .m4v .mov .qt .3gp .3gpp .3g2 .mkv .webm .avi .wmv .asf .flv .ogv .mpg .mpeg .vob .mts .m2ts .mxf".split()
)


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


def _is_searched(folder: Path, above: set[Path]) -> bool:
    is_hidden = folder.name.startswith((".", "__MACOSX"))
    return not is_hidden and folder.resolve() not in above  # A link to a folder above would loop.


def find(folder: Path) -> list[Path]:
    """The audio files below a folder, through symbolic links, without hidden files and notes."""
    found = []
    for parent_name, folders, names in os.walk(folder, followlinks=True):
        parent = Path(parent_name)
        above = {path.resolve() for path in (parent, *parent.parents)}
        folders[:] = [name for name in folders if _is_searched(parent / name, above)]
        visible = [parent / name for name in names if not name.startswith(".")]
        found += [path for path in visible if is_audio(path)]
    return sorted(found)
