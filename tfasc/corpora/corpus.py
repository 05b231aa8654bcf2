"""Surveying a config's corpus: reading it, checking its audio, and settling its groups and folds."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from tfasc.audio import Info
from tfasc.audio.ranges import OutsideFile
from tfasc.config.run import Config
from tfasc.corpora import pieces
from tfasc.corpora.checked import Corpus, known_groups
from tfasc.corpora.folds import keeping, settling
from tfasc.corpora.groups import duplicates, grouping, linking
from tfasc.corpora.inspection import Memory, OnChecked, inspect_all
from tfasc.corpora.listing import Listing
from tfasc.corpora.readers import labelling
from tfasc.corpora.readers.reading import listing_of
from tfasc.findings import Finding, error, note, passing_note, warning
from tfasc.recordings import BLOCKS, Recording, TaskKind

__all__ = ["Corpus", "grouped", "inspected", "listing_of", "survey"]

MAX_CLASSES = 1000
MIN_FILES = 3
ONE_CLASS = "To find that one sound in long audio, add some of that audio with --unlabelled DIR."
IN_BLOCKS = (
    "The corpus is only a few long files, so it is split by blocks of time, and the gaps are not used. "
    "Blocks of one file share their place and recorder, so expect less on another recording."
)


def _decoding_findings(recordings: list[Recording], infos: list[Info]) -> list[Finding]:
    """One for each kind of flaw that decoding worked around, such as lost packets."""
    messages_by_flaw: dict[str, dict[str, str]] = defaultdict(dict)
    for recording, info in zip(recordings, infos):
        for flaw, message in info.warnings.items():
            messages_by_flaw[flaw][recording.file] = message
    return [
        note(f"{len(by_file)} file(s), such as {min(by_file)}: {by_file[min(by_file)]}")
        for by_file in messages_by_flaw.values()
    ]


def inspected(listing: Listing, memory: Memory, progress: OnChecked | None = None) -> Corpus:
    """The listing's readable recordings, without folds. The others become errors."""
    recordings, infos = [], []
    findings = list(listing.findings)
    for recording, result in zip(listing.recordings, inspect_all(listing.root, listing.recordings, memory, progress)):
        if isinstance(result, Info):
            recordings.append(recording)
            infos.append(result)
        elif isinstance(result, OutsideFile) and recording.id in listing.places:
            findings.append(error(f"{listing.places[recording.id].rstrip(',')}: {result}"))
        else:
            findings.append(error(str(result)))
    if inverted := {recording.file for recording, info in zip(recordings, infos) if info.opposite_phase}:
        message = (
            f"{len(inverted)} file(s), such as {min(inverted)}, have channels in opposite phase. "
            "The inverted channels are turned round before averaging."
        )
        findings.append(note(message))
    findings += _decoding_findings(recordings, infos)
    repeats = memory.numbers("duplicates", [info.digest for info in infos], lambda: duplicates.find(infos))
    groups = known_groups(recordings, repeats.tolist())
    corpus = Corpus(listing.root, listing.layout, listing.task, recordings, infos, repeats, groups).adding(findings)
    return pieces.with_events_checked(corpus, listing.points) if corpus.has_events else corpus


def _duplicate_notes(corpus: Corpus) -> list[Finding]:
    originals = linking.first_with_same(corpus.duplicates.tolist())
    repeats = {
        "repeat the audio of another": np.flatnonzero(originals != np.arange(len(originals))),
        "repeat another's audio under another label": np.flatnonzero(corpus.labels[originals] != corpus.labels),
    }
    notes = []
    for what, indices in repeats.items():
        if len(indices):
            copy, original = corpus.recordings[indices[0]], corpus.recordings[originals[indices[0]]]
            notes.append(note(f"{len(indices)} recording(s) {what}, such as {copy.id} and {original.id}."))
    return notes


def _class_problems(listing: Listing) -> list[str]:
    classes = sorted({label for recording in listing.recordings for label in recording.all_labels})
    if len(classes) < (2 if listing.task == TaskKind.SINGLE_LABEL else 1):
        problem = f"{listing.root} needs at least two classes, and has {classes[0] if classes else 'none'}."
        return [f"{problem} {ONE_CLASS}" if classes else problem]
    if len(classes) > MAX_CLASSES:
        return [f"{listing.root} has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. Check the labels."]
    return []


def _is_a_few_long_files(corpus: Corpus, listing: Listing, config: Config, origin: grouping.GroupSources) -> bool:
    """Whether folds by file would be too few for inner splits, or would leave a class with nothing to train on."""
    is_long = np.array([not (corpus.has_events and recording.is_example) for recording in corpus.recordings])
    if (listing.between is None and not corpus.has_events) or listing.folds or origin.given or not is_long.any():
        return False
    files = linking.first_with_same([recording.file for recording in corpus.recordings])
    count = len(np.unique(files[is_long]))
    if count >= config.folds or (config.unlabelled and not corpus.label_matrix[is_long].any()):
        return False
    return count < MIN_FILES or any(len(np.unique(files[column & is_long])) == 1 for column in corpus.label_matrix.T)


def _cut(corpus: Corpus, listing: Listing, block: float | None) -> Corpus:
    """Into blocks of time if `block` is given. Of events, only the labelled time is kept."""
    if block:
        recordings = [recording._replace(group_origin=BLOCKS) for recording in corpus.recordings]
        corpus = replace(corpus, recordings=recordings)
    stretches = pieces.in_blocks(corpus, block) if block else pieces.whole(corpus)
    if corpus.has_events and listing.between == labelling.UNLABELLED:
        return pieces.as_recordings(corpus, pieces.labelled(corpus, stretches, listing.background))
    return pieces.as_recordings(corpus, stretches) if block else corpus


def grouped(
    listing: Listing, config: Config, memory: Memory, progress: OnChecked | None = None
) -> tuple[Corpus, grouping.GroupSources | None]:
    """The listing's recordings with their groups, and where those came from. That is None if none could be settled."""
    corpus = inspected(listing, memory, progress)
    class_problems = _class_problems(listing)
    if class_problems or not corpus.recordings:
        return corpus.adding(map(error, class_problems)), None
    corpus = corpus.adding(_duplicate_notes(corpus))
    return grouping.settle(corpus, memory, search=config.groups != "files", has_folds=bool(listing.folds))


def survey(config: Config, progress: OnChecked | None = None, remember: bool = True, run: Path | None = None) -> Corpus:
    """Read and check the config's corpus. All that is wrong with it is in the result's `errors`.

    Unless it has folds of its own, its recordings keep those that they had in the `run`.
    """
    listing = listing_of(config)
    of_keeping: list[Finding] = []
    earlier = [] if listing.folds else keeping.earlier(config, run, of_keeping)
    memory = Memory(Path(config.feature_store).expanduser() if remember else None, listing.root)
    corpus, origin = grouped(listing, config, memory, progress)
    if origin is None or (corpus.has_events and corpus.errors):
        return corpus
    block = None
    if _is_a_few_long_files(corpus, listing, config, origin):
        block = pieces.block_seconds(corpus, config.folds)
        origin = origin._replace(blocks=f"by blocks of {block:g} s, each less a gap of {pieces.gap_seconds(block):g} s")
        corpus = corpus.adding([warning(IN_BLOCKS)])
    if not listing.folds:
        corpus = _cut(corpus, listing, block)
        kept = keeping.recall(corpus, earlier, of_keeping)
        return settling.make(corpus.adding(of_keeping), config, origin, kept)
    corpus = _cut(settling.adopt(corpus, listing, origin), listing, block)
    if config.keep_folds:
        of_keeping.append(passing_note("The setting `keep_folds` is not used: the corpus gives its own folds."))
    return replace(corpus, dealing=settling.given_dealing(corpus, config)).adding(of_keeping)
