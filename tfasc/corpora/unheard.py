"""The part of a labelled corpus on which a trained model can be scored."""

from pathlib import Path
from typing import NamedTuple

from tfasc.corpora import layouts
from tfasc.corpora.corpus import Corpus, Progress, inspected
from tfasc.corpora.trained_on import TrainedOn
from tfasc.errors import UserError, refuse


class Unheard(NamedTuple):
    corpus: Corpus  # With the model's classes.
    left_out: dict[str, int]  # How many recordings, by reason: `trained_on` and `unknown_class`.
    unknown_classes: list[str]


def select(data: Path, classes: list[str], trained_on: TrainedOn, progress: Progress) -> Unheard:
    """Recordings that the model was trained on, or whose class it lacks, are counted and left out."""
    heard = set(trained_on.digests)
    spelling = {name.casefold(): name for name in classes} | {name: name for name in classes}
    whole = inspected(layouts.read(data), None, progress)
    refuse(whole.problems)
    fresh = [index for index, digest in enumerate(whole.digests) if digest not in heard]
    known = [index for index in fresh if whole.recordings[index].label.casefold() in spelling]
    lacking = sorted({whole.recordings[index].label for index in set(fresh) - set(known)})
    if not fresh:
        raise UserError(f"The model was trained on all {len(whole.digests)} recordings of {data}. Use other audio.")
    if not known:
        raise UserError(f"No class of {data} ({', '.join(lacking)}) is one of the model's ({', '.join(classes)}).")
    recordings = [whole.recordings[i]._replace(label=spelling[whole.recordings[i].label.casefold()]) for i in known]
    corpus = Corpus(whole.root, whole.layout, recordings, [whole.infos[index] for index in known], notes=whole.notes)
    corpus.classes = classes
    left_out = {"trained_on": len(whole.digests) - len(fresh), "unknown_class": len(fresh) - len(known)}
    return Unheard(corpus, left_out, lacking)
