"""Label thousands of rows, texts or photos from a few labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fewlabel.errors import DivergenceError, InputError
from fewlabel.registry import create, list_methods, load

if TYPE_CHECKING:
    from fewlabel.active.suggest import suggest
    from fewlabel.auto.classifier import AutoClassifier
    from fewlabel.evaluate.comparison import compare
    from fewlabel.evaluate.splits import LabeledKFold
    from fewlabel.runtime.processes import distributed
    from fewlabel.store.checkpoint import checkpoints

__all__ = [
    "AutoClassifier",
    "DivergenceError",
    "InputError",
    "LabeledKFold",
    "checkpoints",
    "compare",
    "create",
    "distributed",
    "list_methods",
    "load",
    "suggest",
]

# Most of these need scikit-learn, which takes a second to import.
_ON_FIRST_USE = {
    "AutoClassifier": "fewlabel.auto.classifier",
    "LabeledKFold": "fewlabel.evaluate.splits",
    "checkpoints": "fewlabel.store.checkpoint",
    "compare": "fewlabel.evaluate.comparison",
    "distributed": "fewlabel.runtime.processes",
    "suggest": "fewlabel.active.suggest",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module 'fewlabel' has no attribute {name!r}")
    return getattr(import_module(_ON_FIRST_USE[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
