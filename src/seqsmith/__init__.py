"""Pairs of text in, a good sequence-to-sequence model out. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from seqsmith._version import __version__
from seqsmith.findings import Finding, Report, UserError

if TYPE_CHECKING:
    from seqsmith.display.attention import Attention
    from seqsmith.runs.reporting import report
    from seqsmith.workflows.average import average
    from seqsmith.workflows.boards import Board
    from seqsmith.workflows.check import check
    from seqsmith.workflows.check_trainer import check_trainer
    from seqsmith.workflows.compare import compare
    from seqsmith.workflows.export import export
    from seqsmith.workflows.load import Model, load
    from seqsmith.workflows.resume import resume
    from seqsmith.workflows.run import Run, ps
    from seqsmith.workflows.scripts import run_script
    from seqsmith.workflows.searching.search import search
    from seqsmith.workflows.train import train

__all__ = [
    "Attention",
    "Board",
    "Finding",
    "Model",
    "Report",
    "Run",
    "UserError",
    "__version__",
    "average",
    "check",
    "check_trainer",
    "compare",
    "export",
    "load",
    "ps",
    "report",
    "resume",
    "run_script",
    "search",
    "train",
]

# Imported on first use, so that commands which need no PyTorch start at once.
_HOMES = {
    "Attention": "display.attention",
    "Board": "workflows.boards",
    "Model": "workflows.load",
    "Run": "workflows.run",
    "average": "workflows.average",
    "check": "workflows.check",
    "check_trainer": "workflows.check_trainer",
    "compare": "workflows.compare",
    "export": "workflows.export",
    "load": "workflows.load",
    "ps": "workflows.run",
    "report": "runs.reporting",
    "resume": "workflows.resume",
    "run_script": "workflows.scripts",
    "search": "workflows.searching.search",
    "train": "workflows.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'seqsmith' has no attribute {name!r}")
    return getattr(import_module(f"seqsmith.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
