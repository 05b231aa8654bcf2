"""RUN/review: whose it is, which corpus it began from, and the files that it may replace."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tfasc import runs
from tfasc.config import loading
from tfasc.errors import UserError
from tfasc.files import encoded, write_json, write_text
from tfasc.review import source

FORMAT = 2  # The journal of format 1 has no digests, channels, moves, edits or detections.
INDEX = "review.json"
OVERRULING = ("groups", "between", "columns", "channel")  # Settings that would replace the manifest's columns.


class Folder:
    def __init__(self, run: Path) -> None:
        self.run = run
        self.path = run.resolve() / runs.REVIEW
        self.manifest = self.path / runs.REVIEW_MANIFEST
        self.config = loading.read_tree(run / runs.CONFIG)
        self._index: dict[str, Any] = {"format": FORMAT, "manifests": [], "written": {}}
        if (self.path / INDEX).exists():
            self._index = runs.read_versioned(self.path / INDEX, FORMAT)

    def _save(self) -> None:
        write_json(self.path / INDEX, self._index | {"format": FORMAT})

    def source_settings(self) -> dict[str, Any]:
        """Those of the run's corpus. Once that is this manifest, those of the corpus that it was made from.

        So the manifest is always the user's own corpus and all the decisions, and any of them can be undone.
        `manifests` has every place where it has been, since a run may be moved.
        """
        places = self._index["manifests"] = sorted({*self._index["manifests"], str(self.manifest)})
        corpus = Path(str(self.config.get("corpus"))).resolve()
        if not {str(corpus), str(corpus / runs.REVIEW_MANIFEST)} & set(places):
            self._index["source"] = {key: self.config[key] for key in source.SETTINGS if key in self.config}
        elif "source" not in self._index:
            raise UserError(
                f"{self.path / INDEX} is gone, and with it the corpus that {self.manifest} was made from. "
                "Move the manifest out of that folder, and train from it there."
            )
        self._save()
        settings = runs.with_own_reading(self._index["source"], self.run)
        return {**settings, "task": runs.read_index(self.run)["task"]}

    def check(self, name: str) -> None:
        path = self.path / name
        if path.exists() and runs.digest(path.read_bytes()) not in self._index["written"].get(name, ()):
            raise UserError(f"{path} is not as tfasc wrote it, and would be replaced. Move it out of that folder.")

    def write(self, name: str, text: str) -> Path:
        """Replace a file of ours. A kill at any point leaves it known as ours."""
        self.check(name)
        written = self._index["written"]
        digest = runs.digest(encoded(text))
        if written.get(name) != [digest] or not (self.path / name).exists():
            written[name] = [*written.get(name, ()), digest]
            self._save()
            write_text(self.path / name, text)
            written[name] = [digest]
            self._save()
        return self.path / name

    def training_command(self) -> str:
        manifest = self.run / runs.REVIEW / runs.REVIEW_MANIFEST
        words = ["tfasc", "train", "--config", self.run / runs.CONFIG, "--data", manifest, "--out", self.run]
        for key in OVERRULING:
            if self.config.get(key):
                words += ["--set", f"{key}=null"]
        for plugin in runs.read_index(self.run)["plugins"]:
            words += ["--plugin", plugin]
        return shlex.join(map(str, words))


@contextmanager
def held(run: Path) -> Iterator[Folder]:
    """For this process alone. Training does not need it, and may go on meanwhile."""
    (run / runs.REVIEW).mkdir(exist_ok=True)
    lock = FileLock(run / runs.REVIEW / ".tfasc.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"{run} is being reviewed by another process. Use its page, or stop it.") from None
    try:
        yield Folder(run)
    finally:
        lock.release()
