"""Acoustic scene classification on TensorFlow. Names are imported on first use, so that the command starts at once."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfasc.api.adapting import adapt
    from tfasc.api.exporting import export
    from tfasc.api.features import extract, feature_names
    from tfasc.api.loading import load
    from tfasc.api.scoring import compare, evaluate
    from tfasc.api.training import run, search
    from tfasc.errors import UserError
    from tfasc.estimator import Classifier
    from tfasc.plugins import register_augmentation, register_feature, register_model

__version__ = "0.3.0"
__all__ = [
    "Classifier",
    "UserError",
    "adapt",
    "compare",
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
_MODULES = {
    "Classifier": "estimator",
    "UserError": "errors",
    "adapt": "api.adapting",
    "compare": "api.scoring",
    "evaluate": "api.scoring",
    "export": "api.exporting",
    "extract": "api.features",
    "feature_names": "api.features",
    "load": "api.loading",
    "register_augmentation": "plugins",
    "register_feature": "plugins",
    "register_model": "plugins",
    "run": "api.training",
    "search": "api.training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tfasc' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tfasc.{_MODULES[name]}"), name)
