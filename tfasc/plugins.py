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
from tfasc.config.base import Settings
from tfasc.config.features import FEATURES, Framed, PluginFeatures
from tfasc.config.member import PLUGIN_AUGMENTATIONS, Augment, Member
from tfasc.config.models import MODELS, Network, PluginNetwork
from tfasc.config.run import Config
from tfasc.errors import UserError
from tfasc.runtime import start_tensorflow

Function = Callable[..., Any]


class PluginFile(NamedTuple):
    """A plugin's file as it was read. Workers are sent this, so an edit during a run changes nothing in that run."""

    path: Path
    code: bytes

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.code).hexdigest()


class Registration(NamedTuple):
    function: Function
    source: PluginFile


REGISTERED: dict[tuple[str, str], Registration] = {}  # By role and name.
_registered_from: dict[Path, PluginFile] = {}
_executed: dict[Path, PluginFile] = {}  # Those of them that were run for their graphs, and so under known seeds.
_executing: list[PluginFile] = []


class _Kind(NamedTuple):
    """Stands in a table of kinds. It validates into a class of ours, which a worker can unpickle."""

    declared: type[Settings]
    picklable: type[Settings]

    def model_validate(self, data: dict[str, Any]) -> Settings:
        with_defaults = self.declared.model_validate(data).model_dump(mode="json")
        return self.picklable.model_validate(with_defaults)


def _settings_of(function: Function) -> dict[str, Any]:
    """The keyword-only parameters, as pydantic's (type, default) pairs."""
    fields = {}
    for name, parameter in inspect.signature(function, eval_str=True).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[name] = (annotation, default)
    return fields


def _forget(path: Path) -> None:
    _registered_from.pop(path, None)
    _executed.pop(path, None)


def _register(role: str, name: str, function: Function, taken: Iterable[str], base: type[Settings]) -> type[Settings]:
    if not _executing:
        raise UserError(f"The {role} {name} must be registered in a file given as --plugin, or in plugins=[...].")
    source = _executing[-1]
    is_ours = name in taken and (role, name) not in REGISTERED
    if is_ours or name != name.lower():
        raise UserError(f"{source.path} cannot name its {role} {name}: use a lower-case name that is not one of ours.")
    fields = _settings_of(function)
    if clash := set(fields) & set(base.model_fields):
        raise UserError(f"{source.path}: every {role} already has the setting {clash.pop()}. Rename that parameter.")
    if replaced := REGISTERED.get((role, name)):
        _forget(replaced.source.path)  # So that the other file is run again when it is next asked for.
    REGISTERED[role, name] = Registration(function, source)
    return create_model(name, __base__=base, **fields)


def register_model(name: str) -> Callable[[Function], Function]:
    """Register `f(clips, *, settings)`, which applies Keras layers: [batch, steps, dims] -> [batch, width].

    Configs can then say `model: {kind: NAME}`. tfasc adds the output layer.

    >>> @tfasc.register_model("pooled")
    ... def pooled(clips, *, units: int = 16):
    ...     return keras.layers.GlobalMaxPooling1D()(keras.layers.Dense(units)(clips))
    """

    def register(function: Function) -> Function:
        MODELS[name] = _Kind(_register("model", name, function, MODELS, Network), PluginNetwork)
        return function

    return register


def register_feature(name: str) -> Callable[[Function], Function]:
    """Register `f(waveform, sample_rate, *, settings)`, in TensorFlow ops: [samples] -> [frames, dims].

    Configs can then say `features: {kind: NAME}`, in any view.

    >>> @tfasc.register_feature("peaks")
    ... def peaks(waveform, sample_rate, *, size: int = 256):
    ...     return tf.reduce_max(tf.signal.frame(waveform, size, size), axis=1, keepdims=True)
    """

    def register(function: Function) -> Function:
        FEATURES[name] = _Kind(_register("feature", name, function, FEATURES, Framed), PluginFeatures)
        return function

    return register


def register_augmentation(name: str) -> Callable[[Function], Function]:
    """Register `f(clips, seed, *, settings)`, in stateless TensorFlow ops, on [batch, steps, dims].

    Configs can then say `augment: {NAME: {}}`.

    >>> @tfasc.register_augmentation("jitter")
    ... def jitter(clips, seed, *, amount: float = 0.1):
    ...     return clips + amount * tf.random.stateless_normal(tf.shape(clips), seed)
    """

    def register(function: Function) -> Function:
        declared = _register("augmentation", name, function, Augment.model_fields, Settings)
        PLUGIN_AUGMENTATIONS[name] = lambda value: declared.model_validate(value).model_dump(mode="json")
        return function

    return register


def read(path: str | Path) -> PluginFile:
    path = Path(path).expanduser().resolve()
    if not path.is_file():
        raise UserError(f"The plugin {path} does not exist.")
    return PluginFile(path, path.read_bytes())


def is_executed(source: PluginFile) -> bool:
    return _executed.get(source.path) == source


def _run(source: PluginFile) -> None:
    start_tensorflow()
    module = types.ModuleType(f"tfasc_plugin_{source.digest[:12]}")
    module.__file__ = str(source.path)
    sys.modules[module.__name__] = module
    _forget(source.path)
    _executing.append(source)
    try:
        exec(compile(source.code, source.path, "exec"), module.__dict__)
    finally:
        _executing.pop()
    _registered_from[source.path] = source


def execute(source: PluginFile) -> None:
    """Run a plugin's code, though loading a config may have done so: the weights that it drew then were not seeded."""
    _run(source)
    _executed[source.path] = source


def files_of(given: str | Path | Iterable[str | Path]) -> list[str | Path]:
    """Users may give one file in place of a list."""
    return [given] if isinstance(given, str | Path) else list(given)


def function(role: str, name: str) -> Function:
    return REGISTERED[role, name].function


def digest(role: str, name: str) -> str | None:
    """What the fingerprint of work done by this kind must include. None for a kind of ours."""
    return REGISTERED[role, name].source.digest if (role, name) in REGISTERED else None


def used_by(member: Member) -> list[PluginFile]:
    keys = [("feature", member.features.kind), ("model", member.model.kind)]
    if member.augment:
        keys += [("augmentation", name) for name in member.augment.model_extra or ()]
    return [REGISTERED[key].source for key in keys if key in REGISTERED]


def configure(
    config: str | Path | Mapping[str, Any],
    data: str | Path | None,
    overrides: Mapping[str, Any] | None,
    files: Iterable[str | Path],
) -> Config:
    """Load a config that may use the kinds in these files. `data` replaces its corpus, test set included."""
    for source in map(read, files_of(files)):
        if _registered_from.get(source.path) != source:
            _run(source)
    changes = dict(overrides or {})
    if data:
        changes.setdefault("test_corpus", None)
        changes["corpus"] = data
    return loading.load(config, changes)
