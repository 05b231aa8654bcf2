"""Finding the audio of earlier decisions again, by its digest, after files were moved or renamed."""

import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from tfasc import audio, runs
from tfasc.corpora.inspection import Memory, inspect_all
from tfasc.errors import UserError
from tfasc.recordings import Recording
from tfasc.review.items import SUSPECT, Item, full_path
from tfasc.review.source import Original
from tfasc.runs import record


def digest_of(recording: Recording) -> str:
    """Empty if it cannot be read."""
    root = Path(recording.file).parent
    (result,) = inspect_all(root, [recording], Memory(None, root), None)
    return result.digest if isinstance(result, audio.Info) else ""


def is_replaced(heard: Recording, source: Original) -> bool:
    """Whether the place that was listened to now holds other audio. Another channel's digest does not tell."""
    row = source.by_place.get(source.place(heard))
    if row is None or not heard.digest or row.channel != heard.channel:
        return False
    return row.digest != heard.digest


def _recorded_digests(state: Path, source: Original) -> dict[str, str]:
    """By place. There are none if the state has no record."""
    try:
        recordings = [each._replace(file=full_path(each.file)) for each in record.read(state).recordings]
    except UserError:
        return {}
    return {source.place(each): (source.has_events and each.source) or each.digest for each in recordings}


def _with_recorded_digests(suspects: list[Item], run: Path, source: Original) -> list[Item]:
    """A journal of format 1 has no digests. The records of the trainings that were reviewed have them."""
    if all(item.recording.digest for item in suspects):
        return suspects
    digests: dict[str, str] = {}
    repeated: set[str] = set()
    for state in [*runs.earlier_states(run), run]:
        of_state = _recorded_digests(state, source)
        repeated |= {digest for digest, count in Counter(of_state.values()).items() if count > 1}
        digests = of_state | digests
    completed = []
    for item in suspects:
        digest = digests.get(source.place(item.recording))
        if digest and not item.recording.digest:
            item = item._replace(recording=item.recording._replace(digest=digest), is_repeated=digest in repeated)
        completed.append(item)
    return completed


def _shared_ending(first: str, second: str) -> int:
    """In folders and the file's name."""
    pairs = zip(reversed(Path(first).parts), reversed(Path(second).parts))
    return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _suspect_now(item: Item, source: Original) -> Item:
    """If the audio was in the corpus twice, only a file of the same name and folder is the one that was meant."""
    heard = item.recording
    same_audio = source.by_digest.get(heard.digest, [])
    least_shared = 2 if item.is_repeated else 0
    candidates = [row for row in same_audio if _shared_ending(row.file, heard.file) >= least_shared]
    if not source.has_events:
        candidates = [row for row in candidates if (row.start, row.end) == (heard.start, heard.end)]
    if not candidates:
        return item
    nearest = max(candidates, key=lambda row: _shared_ending(row.file, heard.file))
    return item._replace(recording=heard._replace(file=nearest.file))


def _proposal_now(item: Item, namesakes: list[str]) -> Item:
    for file in namesakes:
        moved = item.recording._replace(file=file)
        if digest_of(moved) == moved.digest:
            return item._replace(recording=moved)
    return item


def moved(decided: Iterable[Item], source: Original, pool_files: Sequence[str], run: Path) -> dict[str, Item]:
    """By their ids, the items whose audio is now elsewhere, as they are now.

    A suspect is sought in the corpus. A proposal or a detection is sought among the pool's files of its name, since a
    pool has no digests until it is decoded.
    """
    items = list({item.id: item for item in decided}.values())
    suspects = _with_recorded_digests([item for item in items if item.kind == SUSPECT], run, source)
    current = {item.id: _suspect_now(item, source) for item in suspects}
    by_name = defaultdict(list)
    for file in pool_files:
        by_name[os.path.basename(file)].append(file)
    for item in items:
        if item.kind != SUSPECT and item.recording.digest and not os.path.exists(item.file):
            current[item.id] = _proposal_now(item, by_name[os.path.basename(item.file)])
    return {earlier_id: item for earlier_id, item in current.items() if item.id != earlier_id}
