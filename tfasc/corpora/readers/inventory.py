"""All that lies in a corpus's folder, so that no file is passed over without a word."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from tfasc import audio
from tfasc.audio.finding import FolderContents, walk
from tfasc.corpora.listing import examples, plain_spelling
from tfasc.findings import Finding, note


class Inventory:
    """The files below `root`, or below its sub-folder `within`. Paths are relative to `root`, with forward slashes.

    The folder is walked once, when first asked about.
    """

    def __init__(self, root: Path, within: str = "") -> None:
        self.root = root
        self.within = within

    @cached_property
    def _contents(self) -> FolderContents:
        return walk(self.root, self.within)

    @property
    def files(self) -> list[str]:
        return self._contents.files

    @cached_property
    def audio(self) -> list[str]:
        return [file for file in self.files if audio.is_audio(self.root / file)]

    def relative(self, file: str) -> str:
        """A table may give a file of this folder by its absolute path."""
        return file.removeprefix(self._prefix)

    @cached_property
    def _prefix(self) -> str:
        return f"{self.root.absolute().as_posix()}/"

    def unlisted(self, listed: Iterable[str]) -> list[str]:
        """The files that are not among those listed."""
        known = set(map(self.relative, listed))
        others = [file for file in self.files if file not in known]
        # On macOS and Windows, a name in another case or Unicode form opens the same file.
        respelled = set(map(plain_spelling, known.difference(self.files)))
        return [file for file in others if plain_spelling(file) not in respelled]

    def passed_over(self, used: Iterable[str], why_audio: str) -> list[Finding]:
        """Notes that count every file but those used. `why_audio` says why an audio file would be left out."""
        sounds: list[str] = []
        others: list[str] = []
        for file in self.unlisted(used):
            kind = sounds if audio.is_audio(self.root / file) else others
            kind.append(file)
        others.sort(key=lambda file: file.count("/"))  # What lies at the top says most.
        kinds = {
            f"audio file(s) {why_audio} are left out": sounds,
            "file(s) are not audio": others,
            "hidden or unreadable file(s) or folder(s) are passed over": self._contents.hidden,
        }
        return [note(f"{len(files):,} {what}: {examples(files)}.") for what, files in kinds.items() if files]
