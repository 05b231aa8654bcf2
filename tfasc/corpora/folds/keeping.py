"""Finding the folds that recordings had in an earlier training, so that they can keep them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfasc import runs
from tfasc.config.run import NO_KEEPING, Config
from tfasc.corpora.checked import Corpus
from tfasc.corpora.folds.splits import NO_FOLD, Dealing
from tfasc.errors import UserError
from tfasc.findings import Finding, passing_note
from tfasc.recordings import Recording
from tfasc.runs import matching, record


class Earlier(NamedTuple):
    """A state of a run, whose folds can be kept."""

    state: Path
    dealing: Dealing


class Kept(NamedTuple):
    names: list[str]  # Of the folds.
    folds: np.ndarray  # For each recording, its earlier fold as a place in `names`, or NO_FOLD.
    state: Path


def _dealing(state: Path) -> Dealing | None:
    dealing = runs.read_index(state)["dealing"] if runs.has_index(state) else None
    return dealing and Dealing(**dealing)


def _latest_alike(run: Path, config: Config, findings: list[Finding]) -> Earlier | None:
    """The newest state of the run whose folds were made under the config's `folds` and `seed`."""
    for state in [run, *reversed(runs.earlier_states(run))]:
        dealing = _dealing(state)
        if dealing and (dealing.folds, dealing.seed) == (config.folds, config.seed):
            return Earlier(state, dealing)
        if state == run and not dealing and (run / runs.PREDICTIONS).exists():
            message = f"{run} was last tested on a given split, or has no record of its folds. They are not kept."
            findings.append(passing_note(message))
        elif state == run and dealing:
            message = (
                f"The folds of {run} are not kept: it had folds={dealing.folds} and seed={dealing.seed}, "
                f"and this config has folds={config.folds} and seed={config.seed}."
            )
            findings.append(passing_note(message))
    return None


def earlier(config: Config, run: Path | None, findings: list[Finding]) -> list[Earlier]:
    """The states to take folds from, in order: of the run that `keep_folds` names, and of the one being trained."""
    if config.keep_folds == NO_KEEPING:
        return []
    places = [run.resolve()] if run else []
    if config.keep_folds:
        named = Path(config.keep_folds).expanduser().resolve()
        if named not in places and _dealing(named) is None:
            raise UserError(
                f"keep_folds is {config.keep_folds}, which is not a trained run with two folds or more that test no "
                f"recording twice. Name such a run, or set keep_folds={NO_KEEPING} to make new folds."
            )
        places.insert(0, named)
    states = [_latest_alike(place, config, findings) for place in dict.fromkeys(places)]
    return [state for state in states if state]


def _fill(folds: np.ndarray, matches: list[Recording | None], names: list[str], groups: np.ndarray) -> None:
    """Give the matches' folds to the groups of which no recording has one yet."""
    numbers: dict[tuple[str, ...], int] = {(name,): number for number, name in enumerate(names)}
    matched = np.array([numbers.get(match.folds, NO_FOLD) if match else NO_FOLD for match in matches])
    is_open = ~np.isin(groups, groups[folds != NO_FOLD])
    folds[is_open] = matched[is_open]


def recall(corpus: Corpus, states: list[Earlier], findings: list[Finding]) -> Kept | None:
    """None if no recording is known. Audio decides. Time speaks only for a group that was cut or edited since."""
    kept = None
    for state, dealing in states:
        if kept and kept.names != dealing.names:
            continue
        folds = kept.folds if kept else np.full(len(corpus.recordings), NO_FOLD)
        known = record.read_recordings(state, findings)
        for match in (matching.by_audio, matching.by_time):
            if (folds == NO_FOLD).any():
                _fill(folds, match(corpus.described, known), dealing.names, corpus.groups)
        if (folds == NO_FOLD).all():
            findings.append(passing_note(f"No recording is one of those of {state}, so its folds are not kept."))
        elif kept is None:
            kept = Kept(dealing.names, folds, state)
    return kept
