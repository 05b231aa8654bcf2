"""What `tfasc detect` found, down to a low confidence: what to ask about, and what the answers say of the rest."""

import math
import os
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tfasc.corpora.listing import examples
from tfasc.detection import steps
from tfasc.detection.folder import STEPS, DetectionFolder, HeardFile
from tfasc.errors import UserError
from tfasc.findings import Finding, note
from tfasc.review import items, peaks, precision
from tfasc.review.items import DETECTION, ByTime, Decision, Item
from tfasc.review.source import Original

BANDS = 5  # Of confidence, which take turns.
TURN = 20  # The items of one class that are listed together.


class Checked(NamedTuple):
    """One class, as far as it has been checked."""

    label: str
    answers: int
    missing_answers: int  # Before there is an estimate.
    estimate: precision.Estimate | None


def _of_file(found: DetectionFolder, heard: HeardFile, file: str) -> Iterator[tuple[Item, np.ndarray]]:
    """Each peak, and its rows."""
    channel = items.heard_on(file, found.channel)
    for part in steps.read(found.path / STEPS / heard.steps, len(found.classes)):
        for label, threshold in found.thresholds.items():
            values = part.probabilities[:, found.classes.index(label)]
            for start, end, confidence, rows in peaks.find(values, part.edges, precision.thresholds_with(threshold)):
                recording = items.asked(file, start, end, round(end - start, 3), (label,))._replace(channel=channel)
                yield Item(DETECTION, recording, (label,), ((label, confidence),), confidence), rows


def _is_as_heard(found: DetectionFolder, heard: HeardFile) -> bool:
    """Whether the audio and its steps are still there, unchanged."""
    path = found.audio / heard.file
    if not path.is_file() or steps.place(path, found.fingerprint, found.channel) != heard.steps:
        return False
    return steps.facts_if_whole(found.path / STEPS / heard.steps) is not None


def _in_turns(queues: Iterable[Sequence[Item]], size: int) -> list[Item]:
    """Each queue in turn gives its next `size` items."""
    numbered = [(place // size, item) for queue in queues for place, item in enumerate(queue)]
    return [item for _, item in sorted(numbered, key=lambda pair: pair[0])]


def _across_confidence(of_class: list[Item]) -> list[Item]:
    """The surest that is left, which teaches the most, takes turns with one from each band, which the estimate needs.

    Within a band, the ids give an order that is random but lasts.
    """
    by_band = defaultdict(list)
    for item in sorted(of_class, key=lambda item: item.id):
        by_band[min(int(item.score * BANDS), BANDS - 1)].append(item)
    spread = _in_turns((by_band[band] for band in sorted(by_band)), 1)
    surest = sorted(of_class, key=lambda item: -item.score)
    return list(dict.fromkeys(_in_turns([surest, spread], 1)))


class _GivenAnswers:
    """Decisions about detections, which may be those of an earlier model."""

    def __init__(self, decisions: Iterable[Decision]) -> None:
        self._by_range = {each.item.recording: each for each in decisions if each.item.kind == DETECTION}
        self._by_time = ByTime(self._by_range)

    def about(self, item: Item) -> Decision | None:
        """Its own, or else one about the same sound that settles whether this class is heard."""
        earlier = [self._by_range[each] for each in self._by_time.overlapping(item.recording)]
        own = [each for each in earlier if items.identity(each.item.recording) == items.identity(item.recording)]
        settling = [each for each in earlier if item.labels[0] in (*each.item.labels, *(each.labels or ()))]
        return next(iter(own + settling), None)


class Candidates:
    def __init__(self, found: Mapping[Item, np.ndarray], thresholds: dict[str, float]) -> None:
        """`found` gives the rows of each peak. `thresholds` are those of the classes in detections.csv."""
        self._rows = found
        self.thresholds = thresholds
        self._by_class: dict[str, list[Item]] = {label: [] for label in thresholds}
        for item in found:
            self._by_class[item.labels[0]].append(item)

    def to_ask(self, decisions: Iterable[Decision], count: int) -> list[Item]:
        """Up to `count` open ones, and at least a turn of each class."""
        answers = _GivenAnswers(decisions)
        still_open = ([item for item in each if not answers.about(item)] for each in self._by_class.values())
        queues = [_across_confidence(of_class) for of_class in still_open if of_class]
        return _in_turns(queues, TURN)[: max(count, TURN * len(queues))]

    def checked(self, decisions: Iterable[Decision]) -> list[Checked]:
        answers = _GivenAnswers(decisions)
        return [self._checked(label, answers) for label in self._by_class]

    def _checked(self, label: str, answers: _GivenAnswers) -> Checked:
        found = self._by_class[label]
        truth = np.full(len(found), math.nan)
        is_drawn = np.zeros(len(found), bool)
        for number, item in enumerate(found):
            decision = answers.about(item)
            if decision and decision.labels is not None:
                truth[number] = label in decision.labels
                is_drawn[number] = decision.item.id == item.id and decision.item.score == item.score
        is_open = np.isnan(truth)
        missing = int(np.clip(precision.MIN_ANSWERS - is_drawn.sum(), 0, is_open.sum()))
        estimate = None
        if found and not missing:
            confidences = np.array([item.score for item in found])
            rows = np.array([self._rows[item] for item in found])
            estimate = precision.estimate(confidences, rows, truth, is_drawn, self.thresholds[label])
        return Checked(label, int((~is_open).sum()), missing, estimate)


def threshold_option(classes: Iterable[Checked], wanted: int) -> str:
    """For `tfasc detect`, with the classes that can reach the `wanted` precision. Empty if none can."""
    offered = {each.label: each.estimate.for_wanted[wanted] for each in classes if each.estimate}
    pairs = [f"{label}={row.threshold:g}" for label, row in offered.items() if row]
    return f"--threshold {shlex.quote(','.join(pairs))}" if pairs else ""


def read(found: DetectionFolder, source: Original, findings: list[Finding]) -> Candidates:
    candidates: dict[Item, np.ndarray] = {}
    changed, in_corpus = [], []
    for heard in found.files:
        file = items.full_path(found.audio / heard.file)
        if not _is_as_heard(found, heard):
            changed.append(heard.file)
        elif os.path.realpath(file) in source.labelled_files:
            in_corpus.append(heard.file)
        else:
            candidates.update(_of_file(found, heard, file))
    if changed and len(changed) == len(found.files):
        raise UserError(
            f"The audio in {found.audio}, or its steps in {found.path}, are gone or changed. Run tfasc detect again."
        )
    for names, cause in ((changed, "are gone or have changed since"), (in_corpus, "are labelled in the corpus")):
        if names:
            message = f"{len(names):,} file(s) of {found.path} {cause}, and are not checked: {examples(names)}."
            findings.append(note(message))
    return Candidates(candidates, found.thresholds)
