"""Labelled proposals and detections as rows, each with a group and, if the corpus has its own folds, a fold."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from tfasc.corpora.corpus import Corpus, inspected
from tfasc.corpora.groups import grouping, likeness, names
from tfasc.corpora.inspection import Memory
from tfasc.corpora.listing import Listing, examples
from tfasc.corpora.readers import labelling
from tfasc.errors import UserError
from tfasc.findings import Finding, note
from tfasc.recordings import Recording, TaskKind
from tfasc.review import clips
from tfasc.review.items import ByTime, Decision, Item
from tfasc.review.source import Original

CACHE = "cache"
LEFT_OUT = "An addition is left out: {}"


def _needs_clip(item: Item, source: Original) -> bool:
    """With several labels, a range would speak for the rest of its file too, or turn clips into events."""
    return source.has_several_labels and item.recording.end is not None


def _not_in_source(
    decisions: Iterable[Decision], source: Original, folder: Path, findings: list[Finding]
) -> list[Decision]:
    """Where the corpus has come to label the same audio, its label holds."""
    new = []
    overruled = []
    for decision in decisions:
        item = decision.item
        rows = source.by_time.overlapping(item.recording) or source.by_time.of_file(str(clips.path_of(item, folder)))
        if not rows:
            new.append(decision)
        elif {label for row in rows for label in row.all_labels} != set(decision.labels or ()):
            overruled.append(item.recording.id)
    if overruled:
        message = f"{len(overruled):,} addition(s) are now in the corpus, whose labels hold: {examples(overruled)}."
        findings.append(note(message))
    return new


def _as_corpus(decisions: list[Decision], folder: Path) -> tuple[Corpus, list[list[Decision]]]:
    """The ranges that can be read, grouped as training would group them on their own, and the decisions about each."""
    root = Path(os.path.commonpath([os.path.dirname(decision.item.file) for decision in decisions]))
    by_id = defaultdict(list)
    recordings = {}
    for decision in decisions:
        item = decision.item
        file = Path(item.file).relative_to(root).as_posix()
        label = decision.labels[0] if decision.labels else labelling.NO_LABEL
        recording = item.recording._replace(file=file, label=label, labels=None)
        recordings[recording.id] = recording
        by_id[recording.id].append(decision)
    memory = Memory(folder / CACHE, folder)
    corpus = inspected(Listing(root, "proposals", list(recordings.values()), task=TaskKind.SINGLE_LABEL), memory)
    if corpus.recordings:
        corpus, _ = grouping.settle(corpus, memory, search=True, has_folds=False)
    return corpus, [by_id[recording.id] for recording in corpus.recordings]


def _relatives(corpus: Corpus, files: list[str], source: Original) -> list[Recording | None]:
    """For each, a row of the source from the same file, or from the one group whose names it shares."""
    rows = list({row.file: row for row in source.rows}.values())
    colours = np.concatenate([[source.colours[row.file] for row in rows], likeness.colours(corpus.infos)])
    keys = names.by_name([*rows, *corpus.recordings], colours)
    by_key: dict[str | None, dict[str | None, Recording]] = defaultdict(dict)
    for key, row in zip(keys, rows):
        if key:
            by_key[key][row.group] = row
    relatives = []
    for file, key in zip(files, keys[len(rows) :]):
        namesakes = list(by_key[key].values()) if len(by_key[key]) == 1 else []
        relatives.append(next(iter(source.by_time.of_file(file) or namesakes), None))
    return relatives


class _Dealer:
    """Gives a new group the fold that tests the least of its class. A given test set never grows."""

    def __init__(self, source: Original) -> None:
        self._folds = source.folds
        self._counts = Counter((row.folds, row.labels) for row in source.rows)

    def folds_for(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        if len(self._folds) < 2:
            return ()
        fold = min(self._folds, key=lambda fold: self._counts[(fold,), labels])
        self._counts[(fold,), labels] += 1
        return (fold,)


def _placed(corpus: Corpus, readable: list[list[Decision]], source: Original) -> Iterator[tuple[Item, Recording]]:
    """Each item, and its range with its labels, group and folds."""
    numbers = corpus.groups.tolist()
    relatives = _relatives(corpus, [decisions[0].item.file for decisions in readable], source)
    homes = {number: (row.group, row.folds) for number, row in zip(numbers, relatives) if row}
    dealer = _Dealer(source)
    for decisions, number, relative in zip(readable, numbers, relatives):
        for decision in decisions:
            item, labels = decision.item, decision.labels or ()
            if number not in homes:
                homes[number] = (item.file, dealer.folds_for(labels))
            group, folds = (relative.group, relative.folds) if relative else homes[number]
            yield item, item.recording._replace(group=group, folds=folds).relabelled(labels)


def rows(
    source: Original, decisions: Iterable[Decision], folder: Path, findings: list[Finding]
) -> tuple[list[Recording], list[Item]]:
    """The rows, and the items that cannot be read. `folder` is the review's, and takes the clips."""
    new = _not_in_source(decisions, source, folder, findings)
    if not new:
        return [], []
    corpus, readable = _as_corpus(new, folder)
    findings += [note(LEFT_OUT.format(problem)) for problem in dict.fromkeys(corpus.errors)]
    placed = dict(_placed(corpus, readable, source)) if readable else {}
    left_out = [decision.item for decision in new if decision.item not in placed]
    answers = ByTime(placed.values())

    added = []
    for item, row in placed.items():
        if not _needs_clip(item, source):
            added.append(row)
            continue
        try:
            added += (
                clips.of_events(item, row, answers, folder) if source.has_events else [clips.whole(item, row, folder)]
            )
        except UserError as error:
            findings.append(note(LEFT_OUT.format(error)))
            left_out.append(item)
    if source.has_events and source.between != labelling.BACKGROUND and not all(row.labels for row in added):
        message = "This corpus has no background between its ranges, so training does not use what has no class."
        findings.append(note(message))
    return added, left_out
