"""A user's functions that hear of each step and each validation, and may end the run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from seqsmith.caller import answering
from seqsmith.findings import UserError

Callback = Callable[[dict[str, Any]], object]


@dataclass(frozen=True)
class Callbacks:
    on_step: Callback | None = None
    on_validation: Callback | None = None

    def __post_init__(self) -> None:
        for name, callback in vars(self).items():
            if callback is not None and not callable(callback):
                message = f"`{name}` cannot be of the type {type(callback).__name__}."
                raise UserError("bad-setting", message, "Give a function that takes one dict.")

    def refuse(self, what: str) -> None:
        """For what trains in other processes."""
        if self.on_step or self.on_validation:
            message = f"Callbacks are called in this process, but {what} trains in others."
            raise UserError("bad-setting", message, "Leave one of the two out. `Run.events` follows any run.")


def asks_to_end(callback: Callback, event: dict[str, Any]) -> bool:
    """Only by True, NumPy's included: a callback that plots or logs may return anything."""
    with answering(None):
        answer: Any = callback(event)
    return (answer.item() if getattr(answer, "shape", None) == () else answer) is True
