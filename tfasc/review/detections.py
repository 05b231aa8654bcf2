"""What `tfasc detect` found, down to a low confidence: which of it to ask about, and what the answers say of the rest."""

import math
import os
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tfasc.corpora.listing import examples
from tfasc.detection import steps
from tfasc.detection.events import Detection
from tfasc.detection.folder import DetectionFolder, HeardFile
from tfasc.errors import UserError
from tfasc.findings import Finding, note
from tfasc.review import items, precision
from tfasc.review.items import DETECTION, ByTime, Decision, Item
from tfasc.review.source import Original

SURE = 0.8
FAINTEST = 0.05  # The lowest confidence that is checked, unless a class's threshold is lower.
BANDS = 5  # Of confidence, which take turns.
TURN = 20  # The items of one class that are listed together.


class Checked(NamedTuple):
    """One class, as far as it has been checked."""

    label: str
    answers: int
    missing_answers: int  # Before there is an estimate.
    estimate: precision.Estimate | None


def _floors(lowest_threshold: float) -> Iterator[float]:
    floor = SURE
    yield floor
    while floor > np.clip(lowest_threshold, precision.THRESHOLDS[0], FAINTEST):
        floor /= 2
        yield floor


def _item(detection: Detection, file: str, channel: int | None) -> Item:
    start, end, labels = detection.start, detection.end, (detection.label,)
    return Item(
        kind=DETECTION,
        recording=items.asked(file, start, end, round(end - start, 3), labels)._replace(channel=channel),
        predicted=labels,
        opinion=((detection.label, detection.confidence),),
        score=detection.confidence,
    )


def _of_file(found: DetectionFolder, heard: HeardFile, file: str) -> list[Item]:
    """Each peak once, as far as it reaches at about half its height.

    One low threshold would join neighbours and their surroundings, and a high one would leave only a peak's tip.
    """
    channel = items.heard_on(file, found.channel)
    kept: list[Item] = []
    for floor in _floors(min(found.thresholds.values())):
        higher = ByTime(item.recording for item in kept)
        for detection in found.detections_in(heard, dict.fromkeys(found.thresholds, floor / 2)):
            if detection.confidence >= floor:
                item = _item(detection, file, channel)
                if all(other.labels != item.labels for other in higher.overlapping(item.recording)):
                    kept.append(item)
    return kept


def _is_as_heard(found: DetectionFolder, heard: HeardFile) -> bool:
    path = found.audio / heard.file
    return path.is_file() and steps.place(path, found.fingerprint, found.channel) == heard.steps


def _in_turns(queues: Iterable[Sequence[Item]], size: int) -> list[Item]:
    """Each queue in turn gives its next `size` items."""
    numbered = [(place // size, item) for queue in queues for place, item in enumerate(queue)]
    return [item for _, item in sorted(numbered, key=lambda pair: pair[0])]


def _across_confidence(of_class: list[Item]) -> list[Item]:
    """The bands take turns, the highest first. Within each, the ids give an order that is random but lasts."""
    by_band = defaultdict(list)
    for item in sorted(of_class, key=lambda item: item.id):
        by_band[min(int(item.score * BANDS), BANDS - 1)].append(item)
    return _in_turns((by_band[band] for band in sorted(by_band, reverse=True)), 1)


class _Answers:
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
    def __init__(self, found: Iterable[Item], thresholds: dict[str, float]) -> None:
        """`thresholds` are those of the classes in detections.csv."""
        self.thresholds = thresholds
        self._by_class: dict[str, list[Item]] = {label: [] for label in thresholds}
        for item in found:
            self._by_class[item.labels[0]].append(item)

    def to_ask(self, decisions: Iterable[Decision], count: int) -> list[Item]:
        """Up to `count` open ones, and at least a turn of each class."""
        answers = _Answers(decisions)
        still_open = ([item for item in each if not answers.about(item)] for each in self._by_class.values())
        queues = [_across_confidence(of_class) for of_class in still_open if of_class]
        return _in_turns(queues, TURN)[: max(count, TURN * len(queues))]

    def checked(self, decisions: Iterable[Decision]) -> list[Checked]:
        answers = _Answers(decisions)
        return [self._checked(label, answers) for label in self._by_class]

    def _checked(self, label: str, answers: _Answers) -> Checked:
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
            estimate = precision.estimate(confidences, truth, is_drawn, self.thresholds[label])
        return Checked(label, int((~is_open).sum()), missing, estimate)


def threshold_option(classes: Iterable[Checked], wanted: int) -> str:
    """For `tfasc detect`, with the classes that can reach the `wanted` precision. Empty if none can."""
    offered = {each.label: each.estimate.for_wanted[wanted] for each in classes if each.estimate}
    pairs = [f"{label}={row.threshold:g}" for label, row in offered.items() if row]
    return f"--threshold {shlex.quote(','.join(pairs))}" if pairs else ""


def read(found: DetectionFolder, source: Original, findings: list[Finding]) -> Candidates:
    candidates: list[Item] = []
    changed, in_corpus = [], []
    for heard in found.files:
        file = items.full_path(found.audio / heard.file)
        if not _is_as_heard(found, heard):
            changed.append(heard.file)
        elif os.path.realpath(file) in source.labelled_files:
            in_corpus.append(heard.file)
        else:
            candidates += _of_file(found, heard, file)
    if changed and len(changed) == len(found.files):
        raise UserError(f"The audio of {found.path} is gone from {found.audio}, or has changed. Run tfasc detect again.")
    for names, cause in ((changed, "are gone or have changed since"), (in_corpus, "are labelled in the corpus")):
        if names:
            message = f"{len(names):,} file(s) of {found.path} {cause}, and are not checked: {examples(names)}."
            findings.append(note(message))
    return Candidates(candidates, found.thresholds)
