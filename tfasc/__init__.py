"""Acoustic scene classification on TensorFlow. Names are imported on first use, so that the command starts at once."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfasc.api import evaluate, export, extract, feature_names, load, run, search
    from tfasc.errors import UserError
    from tfasc.plugins import register_augmentation, register_feature, register_model

__all__ = [
    "UserError",
    "evaluate",
    "export",
    "extract",
    "feature_names",
    "load",
    "register_augmentation",
    "register_feature",
    "register_model",
    "run",
    "search",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'tfasc' has no attribute {name!r}")
    module = "api"
    if name == "UserError":
        module = "errors"
    elif name.startswith("register_"):
        module = "plugins"
    return getattr(importlib.import_module(f"tfasc.{module}"), name)
