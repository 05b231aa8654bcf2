"""From a YAML file or a shipped name, plus overrides, to a validated config."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from tfasc import runs
from tfasc.config import dotted
from tfasc.config.base import Problem, of_kind
from tfasc.config.features import FEATURES, Features
from tfasc.config.messages import explain
from tfasc.config.run import Config
from tfasc.errors import UserError, suggest
from tfasc.files import Place

MAX_BYTES = 256_000
MAX_DEPTH = 24
MAX_VALUES = 100_000


def _refuse_repeated_keys(mapping: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in mapping.value:
        if isinstance(key, yaml.ScalarNode) and key.value in seen and key.value != "<<":
            raise yaml.YAMLError(f"{key.value} is given twice (line {key.start_mark.line + 1})")
        seen.add(str(key.value))


class _Loader(yaml.SafeLoader):
    """Safe YAML that reads 1e-3 as a number, and refuses repeated keys and runaway nesting or aliases."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise yaml.YAMLError(f"it is nested more than {MAX_DEPTH} deep")
        alias = self.check_event(yaml.AliasEvent)
        node: Any = super().compose_node(parent, index)
        self.depth -= 1
        if alias:
            if not hasattr(node, "size"):
                raise yaml.YAMLError("an alias refers to itself")
            return node
        children = [] if isinstance(node, yaml.ScalarNode) else node.value
        if isinstance(node, yaml.MappingNode):
            _refuse_repeated_keys(node)
            children = [part for pair in node.value for part in pair]
        node.size = 1 + sum(child.size for child in children)
        node.height = 1 + max((child.height for child in children), default=0)
        if node.size > MAX_VALUES or node.height > MAX_DEPTH:
            raise yaml.YAMLError(f"its aliases expand to more than {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        return node


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)


def _parse(text: str | bytes, source: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        cause = re.sub(r'\s*in "<\w+ string>",', " at", " ".join(str(error).split()))
        raise UserError(f"{source} is not usable YAML: {cause}.") from None


def shipped() -> dict[str, Path]:
    """The configs inside the wheel, or beside the package in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def read_tree(source: str | Path) -> Any:
    path = Path(source).expanduser()
    if not path.is_file():
        if str(source) not in shipped():
            raise UserError(f"{source} is neither a file nor a shipped config. {suggest(path.stem, shipped())}")
        path = shipped()[str(source)]
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is too large for a config: the limit is {MAX_BYTES:,} bytes.")
    tree = _parse(path.read_bytes(), path)
    if not isinstance(tree, dict):
        raise UserError(f"{path} must hold keys and values, with at least `members:`.")
    return tree


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """The arguments of `--set`, whose values are YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip() or key.count(".") > MAX_DEPTH:
            raise UserError(f"--set {assignment} must be KEY=VALUE, as in --set epochs=20.")
        overrides[key.strip()] = _parse(value, f"--set {key}")
    return overrides


def _plain(value: Any) -> Any:
    """As YAML would give it: a path as text, and NumPy's numbers and arrays, which searches draw, as Python's."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return str(value) if isinstance(value, Path) else value


def load(source: str | Path | Mapping[str, Any], overrides: Mapping[str, Any] | None = None) -> Config:
    tree = (
        dict(source)
        if isinstance(source, Mapping)
        else runs.with_own_folds(read_tree(source), Path(source).expanduser())
    )
    for key, value in (overrides or {}).items():
        tree = dotted.assign(tree, key, _plain(value))
    if not isinstance(source, Mapping) and Path(source).name == runs.CONFIG:
        tree = runs.with_own_reading(tree, Path(source).expanduser().resolve().parent)
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        raise UserError(*explain(error)) from None


def dump(config: Config, comment: str) -> str:
    text = yaml.safe_dump(config.as_dict(), sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)
    return "".join(f"# {line}\n" for line in comment.splitlines()) + text


def features(settings: Mapping[str, Any]) -> Features:
    """The settings of one feature, outside any config."""
    try:
        return of_kind(FEATURES, dict(settings))
    except ValidationError as error:
        raise UserError(*explain(error)) from None
    except Problem as problem:
        raise UserError(f"{problem.key} {problem}") from None


def with_unlabelled(
    config: Place | Mapping[str, Any] | None, overrides: Mapping[str, Any] | None, unlabelled: Place | None
) -> tuple[Place | Mapping[str, Any], dict[str, Any]]:
    """The config that a training takes if none is named, and the overrides with the unlabelled audio."""
    changes = {**(overrides or {}), **({"unlabelled": str(unlabelled)} if unlabelled else {})}
    usual = "detector" if changes.get("unlabelled") else "default"
    return usual if config is None else config, changes
