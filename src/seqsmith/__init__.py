"""Pairs of text in, a good sequence-to-sequence model out. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from seqsmith._version import __version__
from seqsmith.findings import Finding, Report, UserError

if TYPE_CHECKING:
    from seqsmith.runs.run import Run
    from seqsmith.workflows.check import check
    from seqsmith.workflows.check_trainer import check_trainer
    from seqsmith.workflows.load import Model, load
    from seqsmith.workflows.resume import resume
    from seqsmith.workflows.train import train

__all__ = [
    "Finding",
    "Model",
    "Report",
    "Run",
    "UserError",
    "__version__",
    "check",
    "check_trainer",
    "load",
    "resume",
    "train",
]

# Imported on first use, so that commands which need no PyTorch start at once.
_HOMES = {
    "Run": "runs.run",
    "Model": "workflows.load",
    "check": "workflows.check",
    "check_trainer": "workflows.check_trainer",
    "load": "workflows.load",
    "resume": "workflows.resume",
    "train": "workflows.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'seqsmith' has no attribute {name!r}")
    return getattr(import_module(f"seqsmith.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
