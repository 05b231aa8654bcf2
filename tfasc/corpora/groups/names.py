"""Groups from paths: the sub-folder that holds a recording, and the beginning of its file's name."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from tfasc.corpora.groups import likeness, linking
from tfasc.corpora.readers import sides
from tfasc.recordings import Recording

Words = tuple[str, ...]

# Words that recorders and people put before a counter, and that name no source.
GENERIC = frozenset(
    "audio aud clip clips copy data dsc dscn file files img item memo mov movie mvi new no nr number of pxl rec "  # noqa: SIM905
    "record recording recordings sample samples seg segment snd sound sounds take track untitled vid video voice "
    "wav wavs flac mp3 ogg m4a whatsapp ptt".split()
)
COUNTER = re.compile(r"0*\d{1,4}s?|[a-z]|(?:seg|segment|part|pt|p|chunk|clip|cut|slice|take|tr|ch|t|s|n)\d+")
SERIAL = re.compile(r"[1-9]\d{4,}")  # Too long for a counter: a source's number, or a date.
MIN_SHARING = 0.2  # Of names. Fewer that begin alike do so by chance.
MIN_NEARER_SHARE = 0.75
MAX_TRIALS = 1000


def _words(text: str) -> Words:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


_label_words = cache(_words)


def _names_a_source(words: Words, label: str) -> bool:
    """Whether the words say more than the class, or than that this is audio."""
    of_label = _label_words(label)
    other_words = [word for word in words if word not in of_label and word != "".join(of_label)]
    return any(word not in GENERIC and word not in sides.WORDS for word in other_words)


def by_folder(recordings: Sequence[Recording]) -> list[str | None]:
    """The first folder that tells a recording from others of its class, unless it names the class or a split."""

    @cache
    def telling_folders(folder: str, label: str) -> Words:
        kept = []
        for name in folder.split("/"):
            is_split = sides.part_named(name) or sides.fold_named(name)
            if _names_a_source(_words(name), label) and not is_split:
                kept.append(name)
        return tuple(kept)

    paths = [telling_folders(posixpath.dirname(recording.file), recording.label) for recording in recordings]
    # The files of a test corpus have absolute paths, and the folders above that corpus are no groups.
    kinds = [(recording.label, os.path.isabs(recording.file)) for recording in recordings]
    paths_by_kind = defaultdict(set)
    for kind, path in zip(kinds, paths):
        paths_by_kind[kind].add(path)
    shared_depths = {kind: len(posixpath.commonprefix(list(of_kind))) for kind, of_kind in paths_by_kind.items()}
    below_shared = [path[shared_depths[kind] :] for kind, path in zip(kinds, paths)]
    return [path[0] if path else None for path in below_shared]


def _most_match(pattern: re.Pattern[str], words: Sequence[str]) -> bool:
    matching = sum(count for word, count in Counter(words).items() if pattern.fullmatch(word))
    return matching > len(words) / 2


def _sharing(names: Sequence[Words], length: int) -> float:
    """The share of distinct names whose first `length` words are another's too."""
    distinct = set(names)
    sizes = Counter(name[:length] for name in distinct)
    return sum(size for size in sizes.values() if size > 1) / len(distinct)


def _random_partners(numbers: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """For each recording, the index of another. All but one of those that share a number get one that shares it."""
    shuffled = rng.permutation(len(numbers))
    order = shuffled[np.argsort(numbers[shuffled], kind="stable")]
    partners = np.empty(len(numbers), int)
    partners[order] = np.roll(order, 1)
    return partners


def _sound_agrees(names: Sequence[Words], length: int, labels: Sequence[str], colours: np.ndarray) -> bool:
    """Whether recordings that share just `length` words are clearly more alike than others of their class."""
    rng = np.random.RandomState(0)
    beginnings = linking.first_with_same([(label, name[:length]) for label, name in zip(labels, names)])
    longer_beginnings = linking.first_with_same([name[: length + 1] for name in names])

    mates = _random_partners(beginnings, rng)
    classes = linking.first_with_same(labels)
    strangers = _random_partners(classes, rng)
    has_mate = (beginnings[mates] == beginnings) & (longer_beginnings[mates] != longer_beginnings)
    has_stranger = (classes[strangers] == classes) & (beginnings[strangers] != beginnings)
    trials = rng.permutation(np.flatnonzero(has_mate & has_stranger))[:MAX_TRIALS]
    if not len(trials):
        return False
    two_deviations_above_chance = 0.5 + 1 / np.sqrt(len(trials))
    share = likeness.nearer_share(colours, trials, mates[trials], strangers[trials])
    return share >= max(MIN_NEARER_SHARE, two_deviations_above_chance)


def _source_length(names: Sequence[Words], labels: Sequence[str], colours: np.ndarray) -> int:
    """How many words name the source, in names of one length. 0 if they show none.

    Counters are taken off the end until names are shared, or back to a serial number. Any other word goes only if
    the sound agrees.
    """
    chosen, chosen_sharing = 0, 0.0
    only_counters = True
    for length in range(len(names[0]) - 1, 0, -1):
        dropped = [name[length] for name in names]
        only_counters &= _most_match(COUNTER, dropped) or len(set(dropped)) == 1
        if not any(_names_a_source(name[:length], label) for name, label in zip(names, labels)):
            break
        sharing = _sharing(names, length)
        shares_more = chosen_sharing < sharing
        keeps_serial = _most_match(SERIAL, [name[length - 1] for name in names])
        by_counters = only_counters and shares_more and (chosen_sharing < MIN_SHARING or keeps_serial)
        if by_counters or _sound_agrees(names, length, labels, colours):
            chosen, chosen_sharing = length, sharing
    return chosen


def _source(words: Words) -> str:
    """In 4-199261, the serial number is the source, whatever digit stands before it."""
    if len(words) == 2 and len(words[0]) == 1 and SERIAL.fullmatch(words[1]):
        return words[1]
    return " ".join(words)


def by_name(recordings: Sequence[Recording], colours: np.ndarray) -> list[str | None]:
    """The words of each file's name that name its source: `walk1` in walk1_003.wav, and none in dog_001.wav."""
    names = [_words(posixpath.splitext(posixpath.basename(recording.file))[0]) for recording in recordings]
    keys: list[str | None] = [None] * len(recordings)
    for indices in linking.members(np.array([len(name) for name in names])):
        labels = [recordings[index].label for index in indices]
        length = _source_length([names[index] for index in indices], labels, colours[indices])
        for index, label in zip(indices, labels):
            if _names_a_source(names[index][:length], label):
                keys[index] = _source(names[index][:length])
    return keys
