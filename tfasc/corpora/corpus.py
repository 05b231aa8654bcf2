"""A checked corpus: every recording decoded once, with classes, groups and folds."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from tfasc.audio import Excerpt, Info
from tfasc.config.run import DEMO, Config
from tfasc.corpora import demo, folds, layouts
from tfasc.corpora.inspection import inspect_all
from tfasc.corpora.listing import ListedFold, Listing, Recording
from tfasc.corpora.splits import Split, connect
from tfasc.errors import UserError
from tfasc.files import fingerprint

MAX_CLASSES = 1000
Progress = Callable[[int, int], None]


@dataclass
class Corpus:
    root: Path
    layout: str
    recordings: list[Recording]
    infos: list[Info]
    folds: list[Split] = field(default_factory=list)
    folds_note: str = ""  # How the folds were made, as a phrase.
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def classes(self) -> list[str]:
        return sorted({recording.label for recording in self.recordings})

    @cached_property
    def labels(self) -> np.ndarray:
        index = {label: number for number, label in enumerate(self.classes)}
        return np.array([index[recording.label] for recording in self.recordings], np.int32)

    @cached_property
    def groups(self) -> np.ndarray:
        """A number for each recording, shared by those of one group and by those with identical audio."""
        return connect([recording.group for recording in self.recordings], self.digests)

    @cached_property
    def digests(self) -> list[str]:
        return [info.digest for info in self.infos]

    @cached_property
    def audio_fingerprint(self) -> str:
        return fingerprint(sorted(self.digests))

    @cached_property
    def excerpts(self) -> list[Excerpt]:
        root = self.root.absolute()
        return [
            Excerpt(root / recording.file, recording.start, recording.end, digest)
            for recording, digest in zip(self.recordings, self.digests)
        ]

    @property
    def commonest_rate(self) -> int:
        return max(Counter(info.sample_rate for info in self.infos).items(), key=lambda item: item[::-1])[0]


def _with_test_set(listing: Listing, test: Listing) -> Listing:
    """One fold: all of `listing` trains, and all of `test` tests. The test files keep their absolute paths."""
    spelling = {recording.label.casefold(): recording.label for recording in listing.recordings}
    added = [
        r._replace(file=(test.root / r.file).absolute().as_posix(), label=spelling.get(r.label.casefold(), r.label))
        for r in test.recordings
    ]
    fold = ListedFold("test", [r.file for r in listing.recordings], [r.file for r in added])
    return Listing(
        listing.root,
        listing.layout,
        listing.recordings + added,
        [fold],
        listing.published and test.published,
        listing.problems + test.problems,
        listing.notes + test.notes,
    )


def inspected(listing: Listing, cache: Path | None, progress: Progress | None = None) -> Corpus:
    """The listing's readable recordings, without folds. The others become problems."""
    results = inspect_all(listing.root, [recording.file for recording in listing.recordings], cache, progress)
    good = [(recording, info) for recording, info in zip(listing.recordings, results) if isinstance(info, Info)]
    problems = listing.problems + [result for result in results if isinstance(result, str)]
    return Corpus(
        listing.root, listing.layout, [r for r, _ in good], [i for _, i in good], problems=problems, notes=listing.notes
    )


def _copies(recordings: Sequence[Recording], digests: Sequence[str]) -> list[str]:
    first: dict[str, Recording] = {}
    pairs = [(first[d], r) for r, d in zip(recordings, digests) if first.setdefault(d, r) is not r]
    clashes = [(a, b) for a, b in pairs if a.label != b.label]
    return [
        f"{len(found)} file(s) {what}, such as {found[0][1].file} and {found[0][0].file}."
        for found, what in (
            (pairs, "repeat the audio of another"),
            (clashes, "repeat another's audio under another label"),
        )
        if found
    ]


def survey(config: Config, progress: Progress | None = None, remember: bool = True) -> Corpus:
    """Read and check the config's corpus. All that is wrong with it is in the result's `problems`."""
    if config.corpus is None:
        raise UserError("No corpus is given. Pass --data DIR, or set `corpus` in the config.")
    store = Path(config.feature_store).expanduser()
    root = demo.generate(store) if config.corpus == DEMO else Path(config.corpus).expanduser()
    listing = layouts.read(root.absolute(), config.groups)
    if config.test_corpus:
        listing = _with_test_set(listing, layouts.read(Path(config.test_corpus).expanduser(), config.groups))
    corpus = inspected(listing, store if remember else None, progress)
    corpus.notes += _copies(corpus.recordings, corpus.digests)
    classes = sorted({recording.label for recording in listing.recordings})
    if len(classes) < 2:
        corpus.problems.append(f"{root} needs at least two classes, and has {classes[0] if classes else 'none'}.")
    elif len(classes) > MAX_CLASSES:
        corpus.problems.append(f"{root} has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. Check the labels.")
    elif corpus.recordings and listing.folds:
        folds.adopt(corpus, listing)
    elif corpus.recordings:
        folds.make(corpus, config.folds, config.seed)
    return corpus
