"""What seqsmith tells a user about a problem: a stable code, the cause with its place, and the cure."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

Severity = Literal["error", "repaired", "warning"]


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.message} {self.fix}".strip()


Notify = Callable[[Finding], None]


class UserError(Exception):
    """A problem that the user can fix. The text gives the cause and the cure; `code` is stable."""

    def __init__(self, code: str, message: str, fix: str = "") -> None:
        super().__init__(code, message, fix)
        self.code = code
        self._finding = Finding(code, "error", message, fix)

    def __str__(self) -> str:
        return str(self._finding)


def warning(code: str, message: str, fix: str = "") -> Finding:
    return Finding(code, "warning", message, fix)


def suggestion(typed: str, known: Iterable[str]) -> str:
    """'Did you mean ...? ' when something known is close, else nothing."""
    close = get_close_matches(typed, list(known), n=1)
    return f"Did you mean {close[0]}? " if close else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
