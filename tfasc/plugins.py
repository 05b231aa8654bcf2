"""A researcher's own model, feature or augmentation, from a Python file given with `--plugin`.

A registered function's keyword-only parameters are its settings.
"""

import hashlib
import inspect
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import create_model

from tfasc.config import loading
from tfasc.config.augment import PLUGIN_AUGMENTATIONS, Augment
from tfasc.config.base import Settings
from tfasc.config.features import FEATURES, Framed, PluginFeatures
from tfasc.config.member import Member
from tfasc.config.models import MODELS, Network, PluginNetwork
from tfasc.config.run import Config
from tfasc.errors import UserError
from tfasc.runtime import start_tensorflow

Function = Callable[..., Any]


class Plugin(NamedTuple):
    function: Function
    path: Path
    digest: str


REGISTERED: dict[tuple[str, str], Plugin] = {}
_loaded: dict[Path, str] = {}
_loading: list[Path] = []


class _Kind(NamedTuple):
    """Stands in a table of kinds. It validates into a class of ours, which a worker can unpickle."""

    own: type[Settings]
    shared: type[Settings]

    def model_validate(self, data: dict[str, Any]) -> Settings:
        whole = self.own.model_validate(data).model_dump(mode="json")
        return self.shared.model_validate(whole)


def _register(role: str, name: str, function: Function, taken: Iterable[str], base: type[Settings]) -> type[Settings]:
    if not _loading:
        raise UserError(f"The {role} {name} must be registered in a file given as --plugin, or in plugins=[...].")
    if name != name.lower() or (name in taken and (role, name) not in REGISTERED):
        raise UserError(f"{_loading[-1]} cannot name its {role} {name}: use a lower-case name that is not one of ours.")
    fields: dict[str, Any] = {
        p.name: (Any if p.annotation is p.empty else p.annotation, ... if p.default is p.empty else p.default)
        for p in inspect.signature(function, eval_str=True).parameters.values()
        if p.kind is p.KEYWORD_ONLY
    }
    if clash := set(fields) & set(base.model_fields):
        raise UserError(f"{_loading[-1]}: every {role} already has the setting {clash.pop()}. Rename that parameter.")
    REGISTERED[role, name] = Plugin(function, _loading[-1], _loaded[_loading[-1]])
    return create_model(name, __base__=base, **fields)


def register_model(name: str) -> Callable[[Function], Function]:
    """Register `f(clips, *, settings)`, which applies Keras layers: [batch, steps, dims] -> [batch, width]."""

    def register(function: Function) -> Function:
        MODELS[name] = _Kind(_register("model", name, function, MODELS, Network), PluginNetwork)
        return function

    return register


def register_feature(name: str) -> Callable[[Function], Function]:
    """Register `f(waveform, sample_rate, *, settings)`, in TensorFlow ops: [samples] -> [frames, dims]."""

    def register(function: Function) -> Function:
        FEATURES[name] = _Kind(_register("feature", name, function, FEATURES, Framed), PluginFeatures)
        return function

    return register


def register_augmentation(name: str) -> Callable[[Function], Function]:
    """Register `f(clips, seed, *, settings)`, in stateless TensorFlow ops, on [batch, steps, dims]."""

    def register(function: Function) -> Function:
        own = _register("augmentation", name, function, Augment.model_fields, Settings)
        PLUGIN_AUGMENTATIONS[name] = lambda value: own.model_validate(value).model_dump(mode="json")
        return function

    return register


def load(paths: Iterable[str | Path]) -> None:
    """Run each file, unless this process has already run it as it is now."""
    for path in (Path(p).expanduser().resolve() for p in paths):
        if not path.is_file():
            raise UserError(f"The plugin {path} does not exist.")
        source = path.read_bytes()
        digest = hashlib.sha256(source).hexdigest()
        if _loaded.get(path) == digest:
            continue
        start_tensorflow()
        module = sys.modules[f"tfasc_plugin_{digest[:12]}"] = types.ModuleType(f"tfasc_plugin_{digest[:12]}")
        module.__file__, _loaded[path] = str(path), digest
        _loading.append(path)
        try:
            exec(compile(source, path, "exec"), module.__dict__)
        except BaseException:
            del _loaded[path]
            raise
        finally:
            _loading.pop()


def function(role: str, name: str) -> Function:
    return REGISTERED[role, name].function


def digest(role: str, name: str) -> str | None:
    """What the fingerprint of work done by this kind must include. None for a kind of ours."""
    return REGISTERED[role, name].digest if (role, name) in REGISTERED else None


def used_by(member: Member) -> list[Plugin]:
    augmentations = [("augmentation", name) for name in (member.augment and member.augment.model_extra) or ()]
    keys = [("feature", member.features.kind), ("model", member.model.kind), *augmentations]
    return [REGISTERED[key] for key in keys if key in REGISTERED]


def configure(
    config: str | Path | Mapping[str, Any],
    data: str | Path | None,
    overrides: Mapping[str, Any] | None,
    files: Iterable[str | Path],
) -> Config:
    """Load a config that may use the kinds in these files. `data` replaces its corpus, test set included."""
    load([files] if isinstance(files, str | Path) else files)
    test_set = {"test_corpus": None} if data else {}
    return loading.load(config, {**test_set, **(overrides or {}), **({"corpus": data} if data else {})})
