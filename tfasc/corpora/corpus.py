"""Surveying a config's corpus: reading it, checking its audio, and settling its groups and folds."""

from pathlib import Path

import numpy as np

from tfasc.audio import Info
from tfasc.config import needs
from tfasc.config.run import DEMO, Config
from tfasc.corpora import demo, keeping, pieces, rates
from tfasc.corpora.checked import Corpus
from tfasc.corpora.folds import settling
from tfasc.corpora.groups import duplicates, grouping, linking
from tfasc.corpora.inspection import Progress, inspect_all
from tfasc.corpora.listing import ListedFold, Listing
from tfasc.corpora.memory import Memory
from tfasc.corpora.readers import labelling, layouts
from tfasc.errors import UserError

__all__ = ["Corpus", "Progress", "grouped", "inspected", "listing_of", "survey"]

MAX_CLASSES = 1000
MIN_FILES = 3


def _with_test_set(listing: Listing, test: Listing) -> Listing:
    """One fold: all of `listing` trains, and all of `test` tests. The test files keep their absolute paths."""
    spelling = {recording.label.casefold(): recording.label for recording in listing.recordings}
    added = []
    for recording in test.recordings:
        file = (test.root / recording.file).absolute().as_posix()
        label = spelling.get(recording.label.casefold(), recording.label)
        added.append(recording._replace(file=file, label=label))
    fold = ListedFold(
        name="test",
        train=[recording.id for recording in listing.recordings],
        test=[recording.id for recording in added],
    )
    return Listing(
        root=listing.root,
        layout=listing.layout,
        recordings=listing.recordings + added,
        folds=[fold],
        published=listing.published and test.published,
        problems=listing.problems + test.problems,
        notes=listing.notes + test.notes,
        places=listing.places | {new.id: test.places.get(old.id, "") for new, old in zip(added, test.recordings)},
        points=listing.points | {new.id for new, old in zip(added, test.recordings) if old.id in test.points},
        has_label_lists=listing.has_label_lists or test.has_label_lists,
        between=listing.between,
    )


def listing_of(config: Config) -> Listing:
    if config.corpus is None:
        raise UserError("No corpus is given. Pass --data DIR, or set `corpus` in the config.")
    store = Path(config.feature_store).expanduser()
    root = demo.generate(store) if config.corpus == DEMO else Path(config.corpus).expanduser()
    listing = layouts.read(root.absolute(), config.groups)
    if config.test_corpus:
        listing = _with_test_set(listing, layouts.read(Path(config.test_corpus).expanduser(), config.groups))
    return labelling.settle(listing, config.between)


def inspected(listing: Listing, memory: Memory, progress: Progress | None = None) -> Corpus:
    """The listing's readable recordings, without folds. The others become problems."""
    corpus = Corpus(listing.root, listing.layout, recordings=[], infos=[], notes=list(listing.notes))
    problems = list(listing.problems)
    for recording, result in zip(listing.recordings, inspect_all(listing.root, listing.recordings, memory, progress)):
        if isinstance(result, Info):
            corpus.recordings.append(recording)
            corpus.infos.append(result)
        else:
            is_of_range = ": the range from " in result and recording.id in listing.places
            problems.append(f"{listing.places[recording.id].rstrip(',')}: {result}" if is_of_range else result)
    corpus.problems = list(dict.fromkeys(problems))  # All the ranges of a bad file have the same one.
    if corpus.has_events:
        pieces.check_events(corpus, listing.points)
    inverted = {recording.file for recording, info in zip(corpus.recordings, corpus.infos) if info.opposite_phase}
    if inverted:
        corpus.notes.append(
            f"{len(inverted)} file(s), such as {min(inverted)}, have channels in opposite phase. "
            "The inverted channels are turned round before averaging."
        )
    return corpus


def _duplicate_notes(corpus: Corpus) -> list[str]:
    originals = linking.first_with_same(corpus.duplicates.tolist())
    repeats = {
        "repeat the audio of another": np.flatnonzero(originals != np.arange(len(originals))),
        "repeat another's audio under another label": np.flatnonzero(corpus.labels[originals] != corpus.labels),
    }
    notes = []
    for what, indices in repeats.items():
        if len(indices):
            copy, original = corpus.recordings[indices[0]], corpus.recordings[originals[indices[0]]]
            notes.append(f"{len(indices)} recording(s) {what}, such as {copy.id} and {original.id}.")
    return notes


def _class_problems(listing: Listing) -> list[str]:
    several = any(recording.labels is not None for recording in listing.recordings)
    classes = sorted(
        {label for each in listing.recordings for label in ((each.labels or ()) if several else [each.label])}
    )
    if len(classes) < (1 if several else 2):
        return [f"{listing.root} needs at least two classes, and has {classes[0] if classes else 'none'}."]
    if len(classes) > MAX_CLASSES:
        return [f"{listing.root} has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. Check the labels."]
    return []


def _is_a_few_long_files(corpus: Corpus, listing: Listing, config: Config, origin: grouping.Origin) -> bool:
    """Whether folds by file would be too few for inner splits, or would leave a class with nothing to train on."""
    if listing.between is None or listing.folds or origin.given:
        return False
    files = linking.first_with_same([recording.file for recording in corpus.recordings])
    count = len(np.unique(files))
    if count >= config.folds:
        return False
    return count < MIN_FILES or any(len(np.unique(files[column])) == 1 for column in corpus.label_matrix.T)


def _cut(corpus: Corpus, listing: Listing, config: Config, block: float | None) -> Corpus:
    """Into blocks of time if `block` is given, and events into windows."""
    stretches = pieces.in_blocks(corpus, block) if block else pieces.whole(corpus)
    if not corpus.has_events:
        return pieces.as_recordings(corpus, stretches) if block else corpus
    if listing.between == labelling.UNLABELLED:
        stretches = pieces.labelled(corpus, stretches)
    rate = rates.choose(corpus, config.sample_rate)
    least_seconds = max(needs.segment_samples(config, rate, for_events=True).values()) / rate
    return pieces.as_windows(corpus, stretches, config.segment_seconds or pieces.window_seconds(corpus, least_seconds))


def grouped(
    listing: Listing, config: Config, memory: Memory, progress: Progress | None = None
) -> tuple[Corpus, grouping.Origin | None]:
    """The listing's recordings with their groups, and where those came from. That is None if none could be settled."""
    corpus = inspected(listing, memory, progress)
    class_problems = _class_problems(listing)
    corpus.problems += class_problems
    if class_problems or not corpus.recordings:
        return corpus, None

    corpus.duplicates = memory.numbers("duplicates", corpus.digests, lambda: duplicates.find(corpus.infos))
    corpus.notes += _duplicate_notes(corpus)
    settled = grouping.settle(corpus, memory, search=config.groups != "files", has_folds=bool(listing.folds))
    corpus.groups = settled.groups
    corpus.notes += settled.notes
    return corpus, settled.origin


def survey(config: Config, progress: Progress | None = None, remember: bool = True, run: Path | None = None) -> Corpus:
    """Read and check the config's corpus. All that is wrong with it is in the result's `problems`.

    Unless it has folds of its own, its recordings keep those that they had in the `run`.
    """
    listing = listing_of(config)
    remarks: list[str] = []
    earlier = [] if listing.folds else keeping.earlier(config, run, remarks)
    memory = Memory(Path(config.feature_store).expanduser() if remember else None, listing.root)
    corpus, origin = grouped(listing, config, memory, progress)
    if origin is None or (corpus.has_events and corpus.problems):
        return corpus
    block = None
    if _is_a_few_long_files(corpus, listing, config, origin):
        block = pieces.block_seconds(corpus, config.folds)
        origin = origin._replace(blocks=f"by blocks of {block:g} s, each less a gap of {pieces.gap_seconds(block):g} s")
        corpus.caveats.append(
            "The corpus is only a few long files, so it is split by blocks of time, and the gaps are not used. "
            "Blocks of one file share their place and recorder, so expect less on another recording."
        )
    if listing.folds:
        settling.adopt(corpus, listing, origin)
    corpus = _cut(corpus, listing, config, block)
    corpus.remarks = remarks
    if listing.folds:
        corpus.dealing = settling.given_dealing(corpus, config)
        if config.keep_folds:
            remarks.append("The setting `keep_folds` is not used: the corpus gives its own folds.")
    else:
        settling.make(corpus, config, origin, keeping.recall(corpus, earlier, remarks))
    return corpus
