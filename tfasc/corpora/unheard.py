"""The part of a labelled corpus on which a trained model can be scored."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tfasc.audio import Excerpt
from tfasc.corpora.checked import Corpus, known_groups
from tfasc.corpora.corpus import inspected
from tfasc.corpora.groups import duplicates, grouping
from tfasc.corpora.inspection import Memory, OnChecked
from tfasc.corpora.listing import Listing, examples, label_spelling
from tfasc.corpora.trained_on import TrainedOn
from tfasc.errors import UserError, refuse
from tfasc.findings import note, warning
from tfasc.recordings import Recording


class Unheard(NamedTuple):
    corpus: Corpus  # With the model's classes.
    left_out: dict[str, list[Recording]]  # By reason: `trained_on`, `unknown_class` and, if there is one, `example`.
    unknown_classes: list[str]
    between: str | None
    background: set[str]  # The files that are named as holding no event.
    of_other_classes: list[Excerpt]  # The recordings of those.


def _respelled(recording: Recording, spelling: dict[str, str]) -> tuple[Recording | None, set[str]]:
    """The recording in the model's classes, and its labels that the model lacks. With one label, it may be left out."""
    names = recording.all_labels
    known = {name: spelled for name in names if (spelled := spelling.get(name) or spelling.get(label_spelling(name)))}
    lacking = set(names) - set(known)
    if recording.labels is None:
        return None if lacking else recording._replace(label=known[recording.label]), lacking
    events = recording.events and tuple(e._replace(label=known[e.label]) for e in recording.events if e.label in known)
    return recording._replace(labels=tuple(known.values()), events=events), lacking


def _examples_left_out(clips: list[Recording]) -> str:
    return (
        f"{len(clips):,} file(s) are examples, labelled as a whole, which cannot show what is found in long audio: "
        f"{examples([clip.file for clip in clips])}. Give their events' times, or score clips with task=multi-label."
    )


def select(listing: Listing, classes: list[str], trained_on: TrainedOn, progress: OnChecked) -> Unheard:
    """Recordings that the model was trained on, or whose class it lacks, are counted and left out."""
    data = listing.root
    memory = Memory(None, listing.root)
    whole = inspected(listing, memory, progress)
    refuse(whole.errors)
    is_heard = trained_on.heard(whole)
    fresh = np.flatnonzero(~is_heard).tolist()
    if not fresh:
        raise UserError(f"The model was trained on all {len(whole.recordings)} recordings of {data}. Use other audio.")
    clips = [whole.recordings[index] for index in fresh if whole.has_events and whole.recordings[index].is_example]
    if len(clips) == len(fresh):
        raise UserError(f"In {data}, {_examples_left_out(clips)}")

    spelling = {label_spelling(name): name for name in classes} | {name: name for name in classes}
    recordings, infos = [], []
    unknown_classes: set[str] = set()
    of_other_classes = []
    left_out = {"trained_on": list(itertools.compress(whole.recordings, is_heard)), "unknown_class": []}
    if clips:
        left_out["example"] = clips
        whole = whole.adding([warning(f"Left out: {_examples_left_out(clips)}")])
        fresh = [index for index in fresh if not whole.recordings[index].is_example]
    for index in fresh:
        recording, lacked = _respelled(whole.recordings[index], spelling)
        unknown_classes |= lacked
        if recording:
            recordings.append(recording)
            infos.append(whole.infos[index])
        else:
            of_other_classes.append(whole.excerpts[index])
            left_out["unknown_class"].append(whole.recordings[index])
    lacking = sorted(unknown_classes)
    if not whole.has_events and not any(recording.all_labels for recording in recordings):
        raise UserError(f"No class of {data} ({', '.join(lacking)}) is one of the model's ({', '.join(classes)}).")
    repeats = duplicates.find(infos)
    groups = known_groups(recordings, repeats.tolist())
    corpus = replace(whole, recordings=recordings, infos=infos, duplicates=repeats, groups=groups)
    if trained_on.sketches is None:
        message = "This model knows its training audio only where the samples are identical, not in copies."
        corpus = corpus.adding([note(message)])

    # The interval resamples groups. Finding them needs the corpus's own classes, so it comes before the model's.
    grouped, _ = grouping.settle(corpus, memory, search=True, has_folds=bool(listing.folds))
    corpus = replace(grouped, findings=corpus.findings, model_classes=classes)
    return Unheard(corpus, left_out, lacking, listing.between, listing.background, of_other_classes)
