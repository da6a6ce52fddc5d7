"""Read a file that PyTorch saved, running nothing in it. A class that it does not trust gets an inert stand-in."""

import argparse
import re
import warnings
from pathlib import Path
from typing import Any

import torch

from seqsmith.findings import UserError, unreadable

_MOST_STAND_INS = 200


class _StandIn:
    """It keeps what it is told, and does nothing with it."""

    state: Any = None

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _plain_dict(*arguments: object) -> dict[Any, Any]:
    return {}


def load_safely(file: Path) -> Any:
    """PyTorch names only the first class that it does not know, so the file is read again for each."""
    allowed: dict[str, Any] = {"argparse.Namespace": argparse.Namespace, "collections.defaultdict": _plain_dict}
    while True:
        try:
            named = [(stand_in, name) for name, stand_in in allowed.items()]
            with torch.serialization.safe_globals([*named]), warnings.catch_warnings(action="ignore"):
                return torch.load(file, map_location="cpu", weights_only=True)
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise unreadable(file, error.strerror) from None
        except Exception as error:  # a damaged pickle can raise anything
            if not (unknown := re.search(r"GLOBAL (\S+)", str(error))):
                message = f"{file} is damaged, or is not a checkpoint."
                raise UserError("bad-checkpoint", message, "Copy it again.") from None
            name = unknown[1] if "." in unknown[1] else f"builtins.{unknown[1]}"
            if name in allowed or len(allowed) > _MOST_STAND_INS:  # PyTorch takes no stand-in for os or sys
                message = f"{file} holds {name}, and loading that could run code, so it is not loaded."
                raise UserError("unsafe-checkpoint", message, "Ask whoever made it for a plain checkpoint.") from None
            allowed[name] = _StandIn


def without_omegaconf(value: Any) -> Any:
    """With OmegaConf's mappings and values as plain ones."""
    if isinstance(value, _StandIn) and isinstance(value.state, dict):
        return without_omegaconf(value.state.get("_content", value.state.get("_val")))
    return {key: without_omegaconf(each) for key, each in value.items()} if isinstance(value, dict) else value
