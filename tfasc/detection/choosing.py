"""Which classes a user wants, and how sure a model must be of each."""

import re
from collections.abc import Mapping, Sequence

from tfasc.errors import UserError, suggest
from tfasc.scoring.decisions import Decisions

MAX_SUGGESTED = 30
Classes = str | Sequence[str] | None  # Text is a list with commas, as on the command line.
Threshold = float | str | Mapping[str, float] | None  # Text is `0.4` or `dog=0.4,cat=0.7`.


def is_background(label: str) -> bool:
    """A class of this name stands for no event."""
    return label.casefold() == "background"


def _spelling(name: str) -> str:
    return re.sub(r"\s*,\s*", ",", name.strip()).casefold()


def _matches(name: str, known: Sequence[str]) -> list[str]:
    if name.strip() in known:
        return [name.strip()]
    return [candidate for candidate in known if _spelling(candidate) == _spelling(name)]


def _class_named(name: str, known: Sequence[str]) -> str:
    matches = _matches(name, known)
    if len(matches) > 1:
        raise UserError(f"{name} could be the class {' or '.join(matches)}. Spell it as the model does.")
    if not matches:
        alike = [candidate for candidate in known if _spelling(name) in _spelling(candidate)]
        offered = alike if alike and len(known) > MAX_SUGGESTED else known
        raise UserError(f"The model has no class {name.strip()!r}. {suggest(name.strip(), offered)}")
    return matches[0]


def _listed(text: str, known: Sequence[str]) -> list[str]:
    """A name may hold commas itself, as `Chicken, rooster` does. The longest name that fits is taken."""
    parts = [part for part in text.split(",") if part.strip()]
    names = []
    while parts:
        count = next((count for count in range(len(parts), 1, -1) if _matches(",".join(parts[:count]), known)), 1)
        names.append(",".join(parts[:count]))
        parts = parts[count:]
    return names


def _probability(value: float | str) -> float:
    try:
        probability = float(value)
    except ValueError:
        raise UserError(f"The threshold {value!r} is not a number. Write 0.4, or dog=0.4,cat=0.7.") from None
    if not 0 <= probability <= 1:
        raise UserError(f"The threshold is {value}. It is a probability, from 0 to 1.")
    return probability


def _by_class(threshold: Threshold, known: Sequence[str]) -> dict[str, float]:
    if threshold is None:
        return {}
    if isinstance(threshold, Mapping):
        pairs = list(threshold.items())
    elif isinstance(threshold, str) and "=" in threshold:
        pairs = re.findall(r"(.+?)=([^=,]*)(?:,|$)", threshold)
        if ",".join(map("=".join, pairs)) != threshold.rstrip(","):  # type: ignore[arg-type]
            raise UserError(f"The threshold {threshold!r} cannot be read. Write 0.4, or dog=0.4,cat=0.7.")
    else:
        return dict.fromkeys(known, _probability(threshold))
    return {_class_named(name, known): _probability(value) for name, value in pairs}


def thresholds(
    known: Sequence[str], decisions: Decisions | None, classes: Classes = None, threshold: Threshold = None
) -> dict[str, float]:
    """The threshold of each wanted class, in the model's order. A model with one label has none of its own."""
    own = dict(zip(known, decisions.thresholds)) if decisions else dict.fromkeys(known, 0.0)
    chosen = own | _by_class(threshold, known)
    if classes is None:
        wanted = {name for name in known if not is_background(name)}
    else:
        names = _listed(classes, known) if isinstance(classes, str) else classes
        wanted = {_class_named(name, known) for name in names}
    if not wanted:
        raise UserError("The list of classes is empty. Name one, or leave the list out.")
    return {name: chosen[name] for name in known if name in wanted}
