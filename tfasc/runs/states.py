"""The states that a run had before its last training. Each opens as a run does."""

import shutil
from pathlib import Path
from typing import Any

from tfasc.errors import UserError
from tfasc.files import atomic
from tfasc.runs import migration
from tfasc.runs.index import has_index, read_index, slug, update_index
from tfasc.runs.names import CONFIG, EARLIER, INDEX, METRICS, PREDICTIONS, RECORDS


def keep_earlier(run: Path, key: str) -> Path:
    """The fits of another config stay in the run. This keeps the config, results and index that go with them."""
    kept = run / EARLIER / slug(key)
    if not kept.exists():
        with atomic(kept) as partial:
            partial.mkdir()
            for name in (INDEX, CONFIG, METRICS, PREDICTIONS):
                if (run / name).exists():
                    shutil.copy(run / name, partial)
    others = [name for name in read_index(run)["earlier"] if name != kept.name]
    update_index(run, earlier=[*others, kept.name])
    return kept


def earlier_states(run: Path) -> list[Path]:
    """Those that it still has, oldest first."""
    names = read_index(run)["earlier"] if has_index(run) else []
    states = [owner(run) / EARLIER / Path(name).name for name in names]
    return [state for state in states if has_index(state)]


def with_own_folds(tree: dict[str, Any], file: Path) -> dict[str, Any]:
    """A run's config.yaml keeps the folds of the state that it lies in, wherever that has been moved."""
    state = file.resolve().parent
    if file.name != CONFIG or not has_index(state):
        return tree
    index = read_index(state)
    dealing = index["dealing"] if index["record"] else None
    is_edited = tree.get("keep_folds") not in (None, index["keep_folds"])
    if not dealing or dealing["is_given"] or is_edited:
        return tree
    return {**tree, "keep_folds": str(state)}


def with_own_reading(settings: dict[str, Any], state: Path) -> dict[str, Any]:
    """Settings that a run stored, with what they lack to read their corpus as it was last read there."""
    if not has_index(state):
        return settings
    for each in [state, *reversed(earlier_states(state))]:
        reading = migration.reading(each, record_folder(each), settings)
        if reading is not None:
            return {**reading, **settings}
    return settings


def record_folder(state: Path) -> Path | None:
    name = read_index(state)["record"]
    return owner(state) / RECORDS / Path(name).name if name else None


def owner(state: Path) -> Path:
    """The run that holds the folders which this index names: itself, or the run that it is an earlier state of."""
    above = state.resolve().parent
    is_earlier_state = above.name == EARLIER and not any((state / name).exists() for name in ("models", "fits"))
    return above.parent if is_earlier_state else state


def deployed_model(run: Path) -> Path:
    """The SavedModel of a run, or of one of its earlier states."""
    deployed = read_index(run)["deployed"]
    if not deployed:
        raise UserError(
            f"{run} has no deployed model: its training has not finished, or its config says `deploy: none`."
        )
    return owner(run) / "models" / Path(deployed["model"]).name
