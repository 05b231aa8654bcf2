"""A corpus's folds: those it lists, checked for leaks, or else our own."""

import numpy as np

from tfasc.config.run import NO_KEEPING, Config
from tfasc.corpora.checked import Corpus
from tfasc.corpora.folds.splits import NO_FOLD, Dealing, Split, deal
from tfasc.corpora.groups import linking
from tfasc.corpora.groups.grouping import Origin
from tfasc.corpora.keeping import Kept
from tfasc.corpora.listing import Listing


def _classes_of(corpus: Corpus, recordings: np.ndarray) -> set[int]:
    if corpus.has_several_labels:
        return set(np.flatnonzero(corpus.label_matrix[recordings].any(axis=0)).tolist())
    return set(corpus.labels[recordings].tolist())


def _check_sides(corpus: Corpus) -> None:
    least = 1 if corpus.has_several_labels else 2
    for fold in corpus.folds:
        trained = _classes_of(corpus, fold.train)
        unseen = sorted(_classes_of(corpus, fold.test) - trained)
        if len(trained) < least or not len(fold.test):
            names = ", ".join(corpus.classes[label] for label in trained) or "nothing"
            corpus.problems.append(
                f"Fold {fold.name} trains on {names} and tests {len(fold.test)} recordings. "
                "A fold needs classes to train on, and something to test."
            )
        elif unseen:
            names = ", ".join(corpus.classes[label] for label in unseen)
            corpus.notes.append(f"Fold {fold.name} tests {names} without training on it, so those count as mistakes.")


def _check_classes(corpus: Corpus) -> None:
    for name, of_class in zip(corpus.classes, linking.members(corpus.labels)):
        if len(np.unique(corpus.groups[of_class])) > 1:
            continue
        files = {corpus.recordings[index].file for index in of_class}
        if len(of_class) == 1:
            what = "one recording"
        elif len(files) == 1:
            what = f"{len(of_class)} recordings, all ranges of one file"
        else:
            what = f"{len(of_class)} recordings, all of one group or copies of each other"
        corpus.problems.append(
            f"The class {name} has {what}, so it cannot be both trained and tested. Add others, or remove it."
        )


def _found_groups(corpus: Corpus, origin: Origin) -> str:
    source = "given or found" if origin.given else "found"
    return f"{corpus.groups.max() + 1:,} groups, {source} from {' and '.join(origin.clues)}"


def _by_file(origin: Origin) -> str:
    if origin.searched:
        return "by file: no groups are given, and folders, names and the sound show none"
    return "by file, as groups=files asks: files cut from one recording or place would inflate the accuracy"


def _can_be_trained(corpus: Corpus, dealt: np.ndarray) -> bool:
    least = 1 if corpus.has_several_labels else 2
    return all(len(_classes_of(corpus, np.flatnonzero(dealt != fold))) >= least for fold in np.unique(dealt))


def _kept_remark(corpus: Corpus, kept: Kept, dealt: np.ndarray) -> str:
    is_new = kept.folds == NO_FOLD
    moved = np.flatnonzero(~is_new & (dealt != kept.folds))
    sentences = [f"{np.sum(dealt == kept.folds):,} recording(s) keep the folds that they have in {kept.state}."]
    if is_new.any():
        sentences.append(f"{is_new.sum():,} are new.")
    if len(moved):
        example = corpus.recordings[moved[0]].id
        sentences.append(f"{len(moved):,}, such as {example}, move to another fold, since their groups have merged.")
    return " ".join([*sentences, f"For new folds, set keep_folds={NO_KEEPING}."])


def _dealt(corpus: Corpus, config: Config, kept: Kept | None) -> tuple[np.ndarray, list[str]]:
    """Each recording's fold, and the folds' names."""
    afresh = deal(corpus.labels, corpus.groups, config.folds, config.seed)
    names = [str(number + 1) for number in range(config.folds)]
    if kept is None:
        return afresh, names
    dealt = deal(corpus.labels, corpus.groups, len(kept.names), config.seed, kept.folds)
    corpus.has_kept_folds = kept.names != names or not np.array_equal(dealt, afresh)
    if corpus.has_kept_folds and not _can_be_trained(corpus, dealt):
        corpus.has_kept_folds = False
        corpus.remarks.append(f"The folds of {kept.state} are not kept: one would have too few classes to train on.")
        return afresh, names
    if corpus.has_kept_folds or not np.array_equal(dealt, kept.folds):
        corpus.remarks.append(_kept_remark(corpus, kept, dealt))
    return dealt, kept.names


def make(corpus: Corpus, config: Config, origin: Origin, kept: Kept | None) -> None:
    """Give the corpus stratified folds that keep each group whole, and each `kept` recording where it was."""
    if not corpus.has_several_labels:  # There, one rare class does not stop the others, and its fold gets a note.
        _check_classes(corpus)
    elif len(np.unique(corpus.groups)) == 1:
        corpus.problems.append(
            "The recordings are all of one group or copies of each other, so none is left to test. Add others."
        )
    dealt, names = _dealt(corpus, config, kept)
    corpus.dealing = Dealing(config.folds, config.seed, names, is_given=False)
    corpus.folds = [
        Split(names[fold], train=np.flatnonzero(dealt != fold), test=np.flatnonzero(dealt == fold))
        for fold in np.unique(dealt)
    ]
    if origin.blocks:
        sides = origin.blocks
    elif origin.clues:
        sides = f"with each group on one side ({_found_groups(corpus, origin)})"
    elif origin.given:
        sides = "with each group on one side"
    elif any(recording.id != recording.file for recording in corpus.recordings):
        sides = "with all the ranges of a file on one side"
    else:
        sides = _by_file(origin)
    source = "kept from an earlier training" if corpus.has_kept_folds else f"from seed {config.seed}"
    corpus.folds_note = f"{len(corpus.folds)} stratified folds {source}, {sides}"
    if not corpus.problems:
        _check_sides(corpus)


def _listed_splits(corpus: Corpus, listing: Listing) -> list[Split]:
    """Without the recordings that could not be read, which are problems already."""
    indices = {recording.id: index for index, recording in enumerate(corpus.recordings)}
    listed = {recording.id for recording in listing.recordings}

    def side(ids: list[str]) -> np.ndarray:
        return np.array(sorted({indices[name] for name in ids if name in indices}), int)

    splits = []
    for fold in listing.folds:
        unknown = [name for name in (*fold.train, *fold.test) if name not in listed]
        corpus.problems += [f"Fold {fold.name} names {name}, which the corpus does not list." for name in unknown]
        splits.append(Split(fold.name, side(fold.train), side(fold.test)))
    return splits


def _tested_too(numbers: np.ndarray, fold: Split) -> np.ndarray:
    """The fold's training recordings that share their number with one of its test recordings."""
    return fold.train[np.isin(numbers[fold.train], numbers[fold.test])]


def _straddling(numbers: np.ndarray, folds: list[Split]) -> np.ndarray:
    return np.unique(np.concatenate([_tested_too(numbers, fold) for fold in folds]))


def _check_given_groups(corpus: Corpus, published: bool) -> None:
    names = [recording.group or None for recording in corpus.recordings]
    straddling = _straddling(linking.first_with_same(names), corpus.folds)
    split_groups = sorted({name for index in straddling if (name := names[index])})
    if not published:
        corpus.problems += [
            f"The group {group} is on both sides of a fold, which would inflate the accuracy. Give it one fold."
            for group in split_groups
        ]
    elif split_groups:
        examples = ", ".join(split_groups[:8])
        corpus.notes.append(
            f"The published folds put {len(split_groups)} group(s) on both sides ({examples}). They are kept."
        )


def _handle_duplicates(corpus: Corpus, published: bool) -> None:
    copied = _straddling(corpus.duplicates, corpus.folds)
    if not len(copied):
        return
    action = "The published folds are kept" if published else "They are left out of that fold's training"
    corpus.notes.append(
        f"{len(copied)} training recording(s), such as {corpus.recordings[copied[0]].id}, "
        f"repeat a test recording's audio. {action}."
    )
    if not published:
        corpus.folds = [
            fold._replace(train=np.setdiff1d(fold.train, _tested_too(corpus.duplicates, fold))) for fold in corpus.folds
        ]


def _check_other_groups(corpus: Corpus, origin: Origin) -> int:
    """How many groups that nobody gave, found ones or the ranges of a file, lie on both sides of a fold."""
    files = linking.first_with_same([recording.file for recording in corpus.recordings])
    numbers = corpus.groups if origin.clues else files
    straddling = _straddling(numbers, corpus.folds)
    count = len(np.unique(numbers[straddling]))
    if count:
        corpus.notes.append(
            f"{count:,} group(s), such as that of {corpus.recordings[straddling[0]].id}, are on both sides of a fold, "
            "which may inflate the accuracy. The folds are kept. Without them, tfasc makes folds by group."
        )
    return count


def adopt(corpus: Corpus, listing: Listing, origin: Origin) -> None:
    """Give the corpus the folds that its listing has."""
    corpus.folds = _listed_splits(corpus, listing)
    _check_given_groups(corpus, listing.published)
    _handle_duplicates(corpus, listing.published)
    split_groups = _check_other_groups(corpus, origin)

    source = "published" if listing.published else "given"
    kind = f"{len(corpus.folds)} folds" if len(corpus.folds) > 1 else "split"
    if split_groups:
        among = _found_groups(corpus, origin) if origin.clues else "the files that have ranges"
        sides = f", where both sides share {split_groups:,} of {among}, so the accuracy may be inflated"
    elif origin.clues:
        sides = f", with each group on one side ({_found_groups(corpus, origin)})"
    elif origin.given or listing.published:
        sides = ""
    else:
        sides = f", {_by_file(origin)}"
    corpus.folds_note = f"the {source} {kind}{sides}"
    _check_sides(corpus)


def given_dealing(corpus: Corpus, config: Config) -> Dealing | None:
    """Given folds can be kept for a corpus that no longer lists them, if they test no recording twice."""
    tested = np.concatenate([fold.test for fold in corpus.folds])
    if len(corpus.folds) < 2 or len(np.unique(tested)) < len(tested):
        return None
    return Dealing(config.folds, config.seed, [fold.name for fold in corpus.folds], is_given=True)
