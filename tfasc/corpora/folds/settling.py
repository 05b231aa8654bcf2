"""A corpus's folds: those it lists, checked for leaks, or else our own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tfasc.config.run import NO_KEEPING, Config
from tfasc.corpora.checked import Corpus
from tfasc.corpora.folds.keeping import Kept
from tfasc.corpora.folds.splits import NO_FOLD, Dealing, Split, deal
from tfasc.corpora.groups import linking
from tfasc.corpora.groups.grouping import GroupSources
from tfasc.corpora.listing import Listing
from tfasc.findings import error, note, passing_note, warning


def _classes_of(corpus: Corpus, recordings: np.ndarray) -> set[int]:
    if corpus.has_several_labels:
        return set(np.flatnonzero(corpus.label_matrix[recordings].any(axis=0)).tolist())
    return set(corpus.labels[recordings].tolist())


def _with_sides_checked(corpus: Corpus, refuses: bool = True) -> Corpus:
    """Unless it `refuses`, a fold with nothing to train on gets only the warning of its unseen classes."""
    always_trained = {corpus.classes.index(name) for name in corpus.classes_of_lone_examples}
    problems, unseen_classes = [], []
    least = 1 if corpus.has_several_labels else 2
    for fold in corpus.folds:
        trained = _classes_of(corpus, fold.train) | always_trained
        unseen = sorted(_classes_of(corpus, fold.test) - trained)
        if refuses and (len(trained) < least or not len(fold.test)):
            names = ", ".join(corpus.classes[label] for label in trained) or "nothing"
            advice = " Mark more events, or add examples." if corpus.has_events and not trained else ""
            problems.append(
                f"Fold {fold.name} trains on {names} and tests {len(fold.test)} recordings. "
                f"A fold needs classes to train on, and something to test.{advice}"
            )
        elif unseen:
            names = ", ".join(corpus.classes[label] for label in unseen)
            unseen_classes.append(f"Fold {fold.name} tests {names} without training on it, so those count as mistakes.")
    return corpus.adding([*map(error, problems), *map(warning, unseen_classes)])


def _untestable(corpus: Corpus) -> Iterator[str]:
    if corpus.has_several_labels:  # There, one rare class does not stop the others, and its fold gets a warning.
        if len(np.unique(corpus.groups)) == 1:
            yield "The recordings are all of one group or copies of each other, so none is left to test. Add others."
        return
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
        yield f"The class {name} has {what}, so it cannot be both trained and tested. Add others, or remove it."


def _found_groups(corpus: Corpus, origin: GroupSources) -> str:
    source = "given or found" if origin.given else "found"
    return f"{corpus.groups.max() + 1:,} groups, {source} from {' and '.join(origin.clues)}"


def _but_for_lone_classes(corpus: Corpus) -> str:
    count = len(corpus.lone_classes)
    if not count:
        return ""
    return ", but nothing was held out" + ("" if count == len(corpus.strata) else f" for {count:,} of the classes")


def _by_file(corpus: Corpus, origin: GroupSources) -> str:
    if corpus.lone_classes:
        return "by file"
    if origin.searched:
        return "by file: no groups are given, and folders, names and the sound show none"
    return "by file, as groups=files asks: files cut from one recording or place would inflate the accuracy"


def _can_be_trained(corpus: Corpus, dealt: np.ndarray) -> bool:
    least = 1 if corpus.has_several_labels else 2
    return all(len(_classes_of(corpus, np.flatnonzero(dealt != fold))) >= least for fold in np.unique(dealt))


def _what_is_kept(corpus: Corpus, kept: Kept, dealt: np.ndarray) -> str:
    is_new = kept.folds == NO_FOLD
    moved = np.flatnonzero(~is_new & (dealt != kept.folds))
    sentences = [f"{np.sum(dealt == kept.folds):,} recording(s) keep the folds that they have in {kept.state}."]
    if is_new.any():
        sentences.append(f"{is_new.sum():,} are new.")
    if len(moved):
        example = corpus.recordings[moved[0]].id
        sentences.append(f"{len(moved):,}, such as {example}, move to another fold, since their groups have merged.")
    return " ".join([*sentences, f"For new folds, set keep_folds={NO_KEEPING}."])


def _with_folds(corpus: Corpus, config: Config, dealt: np.ndarray, names: list[str]) -> Corpus:
    folds = [
        Split(names[fold], train=np.flatnonzero(dealt != fold), test=np.flatnonzero(dealt == fold))
        for fold in np.unique(dealt)
    ]
    return replace(corpus, folds=folds, dealing=Dealing(config.folds, config.seed, names, is_given=False))


def _dealt(corpus: Corpus, config: Config, kept: Kept | None) -> Corpus:
    afresh = deal(corpus.labels, corpus.groups, config.folds, config.seed)
    names = [str(number + 1) for number in range(config.folds)]
    if kept is None:
        return _with_folds(corpus, config, afresh, names)
    dealt = deal(corpus.labels, corpus.groups, len(kept.names), config.seed, kept.folds)
    differs = kept.names != names or not np.array_equal(dealt, afresh)
    if differs and not _can_be_trained(corpus, dealt):
        message = f"The folds of {kept.state} are not kept: one would have too few classes to train on."
        return _with_folds(corpus, config, afresh, names).adding([passing_note(message)])
    if differs or not np.array_equal(dealt, kept.folds):
        corpus = corpus.adding([passing_note(_what_is_kept(corpus, kept, dealt))])
    return replace(_with_folds(corpus, config, dealt, kept.names), has_kept_folds=differs)


def make(corpus: Corpus, config: Config, origin: GroupSources, kept: Kept | None) -> Corpus:
    """With stratified folds that keep each group whole, and each `kept` recording where it was."""
    corpus = _dealt(corpus, config, kept)
    # With unlabelled audio, a single example can be trained on, and every fold has something to test.
    if not config.unlabelled:
        corpus = corpus.adding(map(error, _untestable(corpus)))
    if origin.blocks:
        sides = origin.blocks
    elif origin.clues:
        sides = f"with each group on one side ({_found_groups(corpus, origin)})"
    elif origin.given:
        sides = "with each group on one side"
    elif any(not recording.is_whole_file for recording in corpus.recordings):
        sides = "with all the ranges of a file on one side"
    else:
        sides = _by_file(corpus, origin)
    source = "kept from an earlier training" if corpus.has_kept_folds else f"from seed {config.seed}"
    sides += _but_for_lone_classes(corpus)
    count = config.folds if config.unlabelled else len(corpus.folds)
    corpus = replace(corpus, folds_note=f"{count} stratified folds {source}, {sides}")
    return corpus if corpus.errors else _with_sides_checked(corpus, refuses=not config.unlabelled)


def _with_listed_folds(corpus: Corpus, listing: Listing) -> Corpus:
    """Without the recordings that could not be read, which are errors already."""
    indices = {recording.id: index for index, recording in enumerate(corpus.recordings)}
    listed = {recording.id for recording in listing.recordings}

    def side(ids: list[str]) -> np.ndarray:
        return np.array(sorted({indices[name] for name in ids if name in indices}), int)

    splits, problems = [], []
    for fold in listing.folds:
        unknown = [name for name in (*fold.train, *fold.test) if name not in listed]
        problems += [f"Fold {fold.name} names {name}, which the corpus does not list." for name in unknown]
        splits.append(Split(fold.name, side(fold.train), side(fold.test)))
    return replace(corpus, folds=splits).adding(map(error, problems))


def _tested_too(numbers: np.ndarray, fold: Split) -> np.ndarray:
    """The fold's training recordings that share their number with one of its test recordings."""
    return fold.train[np.isin(numbers[fold.train], numbers[fold.test])]


def _straddling(numbers: np.ndarray, folds: Sequence[Split]) -> np.ndarray:
    return np.unique(np.concatenate([_tested_too(numbers, fold) for fold in folds]))


def _with_given_groups_checked(corpus: Corpus, published: bool) -> Corpus:
    names = [recording.group or None for recording in corpus.recordings]
    straddling = _straddling(linking.first_with_same(names), corpus.folds)
    split_groups = sorted({name for index in straddling if (name := names[index])})
    if not published:
        problem = "is on both sides of a fold, which would inflate the accuracy. Give it one fold."
        return corpus.adding(error(f"The group {group} {problem}") for group in split_groups)
    if not split_groups:
        return corpus
    examples = ", ".join(split_groups[:8])
    message = f"The published folds put {len(split_groups)} group(s) on both sides ({examples}). They are kept."
    return corpus.adding([warning(message)])


def _with_duplicates_handled(corpus: Corpus, published: bool) -> Corpus:
    copied = _straddling(corpus.duplicates, corpus.folds)
    if not len(copied):
        return corpus
    action = "The published folds are kept" if published else "They are left out of that fold's training"
    message = (
        f"{len(copied)} training recording(s), such as {corpus.recordings[copied[0]].id}, "
        f"repeat a test recording's audio. {action}."
    )
    if published:
        return corpus.adding([warning(message)])
    folds = [
        fold._replace(train=np.setdiff1d(fold.train, _tested_too(corpus.duplicates, fold))) for fold in corpus.folds
    ]
    return replace(corpus, folds=folds).adding([note(message)])


def _other_split_groups(corpus: Corpus, origin: GroupSources) -> tuple[int, list[str]]:
    """How many groups that nobody gave, found ones or a file's ranges, lie on both sides of a fold. And a warning."""
    files = linking.first_with_same([recording.file for recording in corpus.recordings])
    numbers = corpus.groups if origin.clues else files
    straddling = _straddling(numbers, corpus.folds)
    count = len(np.unique(numbers[straddling]))
    if not count:
        return 0, []
    return count, [
        f"{count:,} group(s), such as that of {corpus.recordings[straddling[0]].id}, are on both sides of a fold, "
        "which may inflate the accuracy. The folds are kept. Without them, tfasc makes folds by group."
    ]


def adopt(corpus: Corpus, listing: Listing, origin: GroupSources) -> Corpus:
    """With the folds that its listing has."""
    corpus = _with_listed_folds(corpus, listing)
    corpus = _with_given_groups_checked(corpus, listing.published)
    corpus = _with_duplicates_handled(corpus, listing.published)
    split_groups, warnings = _other_split_groups(corpus, origin)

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
        sides = f", {_by_file(corpus, origin)}"
    sides += _but_for_lone_classes(corpus)
    corpus = replace(corpus, folds_note=f"the {source} {kind}{sides}").adding(map(warning, warnings))
    return _with_sides_checked(corpus)


def given_dealing(corpus: Corpus, config: Config) -> Dealing | None:
    """Given folds can be kept for a corpus that no longer lists them, if they test no recording twice."""
    tested = np.concatenate([fold.test for fold in corpus.folds])
    if len(corpus.folds) < 2 or len(np.unique(tested)) < len(tested):
        return None
    return Dealing(config.folds, config.seed, [fold.name for fold in corpus.folds], is_given=True)
