"""What `tfasc check` prints of a corpus."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from tfasc.corpora.corpus import Corpus
from tfasc.corpora.groups import linking
from tfasc.findings import Severity, as_dicts, error
from tfasc.recordings import TaskKind
from tfasc.report.tables import Table
from tfasc.report.terminal import page


def _span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def _classes(corpus: Corpus) -> Table:
    table = [["class", "recordings", "groups", "minutes", "seconds each", "kHz", "median dBFS"]]
    if corpus.has_several_labels:
        by_class = [np.flatnonzero(column) for column in corpus.label_matrix.T]
    else:
        by_class = linking.members(corpus.labels)
    for name, of_class in zip(corpus.classes, by_class):
        infos = [corpus.infos[index] for index in of_class.tolist()]
        seconds = [info.seconds for info in infos]
        kilohertz = [info.sample_rate / 1000 for info in infos]
        table.append(
            [
                name,
                str(len(of_class)),
                str(len(np.unique(corpus.groups[of_class]))),
                f"{sum(seconds) / 60:.1f}",
                _span(f"{min(seconds):.1f}", f"{max(seconds):.1f}"),
                _span(f"{min(kilohertz):g}", f"{max(kilohertz):g}"),
                f"{np.median([info.level_db for info in infos]):.0f}",
            ]
        )
    return table


def _folds(corpus: Corpus) -> Table:
    rows = [[fold.name, str(len(fold.train)), str(len(fold.test))] for fold in corpus.folds]
    return [["fold", "train", "test"], *rows]


def _formats(corpus: Corpus) -> str:
    counts = Counter((info.sample_rate, info.channels) for info in corpus.infos)
    phrases = [f"{count:,} at {rate:,} Hz in {channels} channel(s)" for (rate, channels), count in counts.most_common()]
    return "; ".join(phrases)


def corpus_contents(corpus: Corpus) -> str:
    if not corpus.recordings:
        return "No recording can be read."
    seconds = np.array([info.seconds for info in corpus.infos])
    lines = [
        f"{len(corpus.recordings):,} recordings in {len(corpus.classes)} classes ({corpus.layout}).",
        f"Durations: {seconds.min():.2f} s to {seconds.max():.2f} s, with a median of {np.median(seconds):.2f} s.",
        f"Formats: {_formats(corpus)}.",
        f"Folds: {corpus.folds_note or 'none can be made'}.",
        *(str(finding) for finding in corpus.findings if finding.severity != Severity.ERROR),
    ]
    return f"Task: {corpus.task}.\n\n{page([_classes(corpus), _folds(corpus)], lines)}"


def _class_counts(corpus: Corpus) -> dict[str, int]:
    """In the recordings or events that the user labelled, before any are cut."""
    listed = corpus.cut.source if corpus.cut else corpus
    if corpus.task == TaskKind.EVENTS:
        counts = Counter(event.label for recording in listed.recordings for event in recording.events or ())
        counts.update(
            label for recording in listed.recordings if recording.is_example for label in recording.all_labels
        )
    else:
        counts = Counter(label for recording in listed.recordings for label in recording.all_labels)
    return dict(sorted(counts.items()))


def corpus_summary(corpus: Corpus) -> dict[str, Any]:
    return {
        "task": corpus.task.value,
        "classes": _class_counts(corpus),
        "groups": len(np.unique(corpus.groups)),
        "findings": as_dicts(corpus.findings),
    }


def refusal_summary(problems: Iterable[str]) -> dict[str, Any]:
    """For a corpus that could not even be listed."""
    return {"task": None, "classes": {}, "groups": 0, "findings": as_dicts(map(error, problems))}
