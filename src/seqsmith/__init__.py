"""Pairs of text in, a good sequence-to-sequence model out. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from seqsmith._version import __version__
from seqsmith.findings import UserError

if TYPE_CHECKING:
    from seqsmith.runs.run import Run
    from seqsmith.workflows.load import Model, load
    from seqsmith.workflows.train import train

__all__ = ["Model", "Run", "UserError", "__version__", "load", "train"]

# Imported on first use, so that commands which need no PyTorch start at once.
_HOMES = {"Run": "runs.run", "Model": "workflows.load", "load": "workflows.load", "train": "workflows.train"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'seqsmith' has no attribute {name!r}")
    return getattr(import_module(f"seqsmith.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
