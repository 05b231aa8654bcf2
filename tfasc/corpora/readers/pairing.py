"""Finding a folder's label tracks, and the audio that each is named after."""

import posixpath
import re
from collections import defaultdict

from tfasc.corpora.listing import examples, plain_spelling
from tfasc.corpora.readers import columns, trackfiles
from tfasc.corpora.readers.inventory import Inventory
from tfasc.errors import UserError

SUFFIXES = (".txt", ".ann", ".tsv", ".csv", ".lab")
UNREAD_SUFFIXES = (".textgrid", ".eaf", ".jams", ".svl", ".rttm", ".trs", ".phn", ".wrd")
BY_FOLDER = f"If the folders are the classes, set 'columns={{label: {columns.FOLDER}}}'."
_USUAL_ENDING = re.compile(r"(\.labels)?\.\w+")

AudioOf = dict[str, str | None]  # By track. None for one that only its rows can pair.


class _Names:
    """The audio files, by their names with and without the suffix."""

    def __init__(self, inventory: Inventory) -> None:
        self.root = inventory.root
        self.files = defaultdict(list)
        for file in inventory.audio:
            name = plain_spelling(posixpath.basename(file))
            for key in {name, posixpath.splitext(name)[0]}:
                self.files[key].append(file)

    def within(self, track: str) -> str | None:
        """The longest in the track's name. No number may follow it: `walk_2.txt` is not the track of `walk.wav`."""
        name = plain_spelling(posixpath.basename(track))
        starts = [0, *(gap.end() for gap in re.finditer(r"^(labels?|annotations?)[\W_]+", name))]
        ends = [gap.start() for gap in re.finditer(r"(?=[\W_]+[^\W\d_])", name)]
        parts = [name[start:end] for start in starts for end in ends]
        return max((part for part in parts if part in self.files), key=len, default=None)

    def ending(self, track: str) -> str:
        """What its name adds to the audio's."""
        return plain_spelling(posixpath.basename(track)).replace(self.within(track) or "", "", 1)

    def nearest(self, track: str) -> list[str]:
        """Of namesakes, those in its own folder, or else those that share most of its folders' names."""
        folder = posixpath.dirname(track)
        namesakes = self.files.get(self.within(track) or "", [])
        if beside := [file for file in namesakes if posixpath.dirname(file) == folder]:
            return beside
        shared = {file: len(set(folder.split("/")) & set(file.split("/")[:-1])) for file in namesakes}
        most = max(shared.values(), default=0)
        return [file for file in namesakes if shared[file] == most]

    def audio_of(self, track: str) -> str | None:
        files = self.nearest(track)
        if len(files) > 1:
            raise UserError(
                f"{self.root / track} could be the track of {examples(files)}. "
                "Put it beside its audio, and name it after that file with its suffix."
            )
        return files[0] if files else None


def of_one(inventory: Inventory, track: str) -> AudioOf:
    return {track: _Names(inventory).audio_of(track)}


def check_unread(inventory: Inventory, labelled: set[str | None]) -> None:
    """Refuse annotations in a format that is not read, unless their audio is `labelled` by a track too."""
    unread = [file for file in inventory.files if file.lower().endswith(UNREAD_SUFFIXES)]
    if not unread:
        return
    names = _Names(inventory)
    if unread := [file for file in unread if labelled.isdisjoint(names.nearest(file))]:
        raise UserError(
            f"{inventory.root} has annotations in a format that tfasc does not read: {examples(unread)}. "
            f"Export them as Audacity label tracks, or as a manifest. {BY_FOLDER}"
        )


def find(inventory: Inventory, all_may_be_empty: bool) -> AudioOf:
    """A track is known by its content. An empty file is one only if it is named as the others are, or as usual."""
    texts = [file for file in inventory.files if file.lower().endswith(SUFFIXES)]
    contents = {file: trackfiles.content(inventory.root / file) for file in texts}
    if not all_may_be_empty and not any(content.has_ranges for content in contents.values()):
        return {}
    names = _Names(inventory)
    audio_of: AudioOf = {}
    unpaired = []
    for file, content in contents.items():
        if not content.has_ranges:
            continue
        is_raven = trackfiles.is_raven_table(inventory.root / file)
        is_named = names.within(file) is not None
        if is_named and (content.has_labels or is_raven or _USUAL_ENDING.fullmatch(names.ending(file))):
            audio_of[file] = names.audio_of(file)
        elif content.names_files and is_raven:
            audio_of[file] = None
        elif not content.names_files and (content.has_labels or is_raven):
            unpaired.append(file)
    if unpaired:
        raise UserError(
            f"{inventory.root} has label tracks that are named after none of its audio: {examples(unpaired)}. "
            f"Begin each name with that of its audio, or move them out. {BY_FOLDER}"
        )
    if not audio_of and not all_may_be_empty:
        return {}

    endings = set(map(names.ending, audio_of))
    labelled = set(audio_of.values())
    for file, content in contents.items():
        if content.is_empty and names.within(file):
            ending = names.ending(file)
            if (ending in endings or _USUAL_ENDING.fullmatch(ending)) and labelled.isdisjoint(names.nearest(file)):
                audio_of[file] = names.audio_of(file)
                labelled.add(audio_of[file])
    if audio_of:
        check_unread(inventory, labelled)
    return audio_of
