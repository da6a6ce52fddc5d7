"""What seqsmith tells a user about a problem: a stable code, the cause with its place, and the cure."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

Severity = Literal["error", "repaired", "warning"]


@dataclass(frozen=True)
class Finding:
    """One problem. An error stops training, a repaired one was put right, and a warning is yours to judge."""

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
        self.code, self.message, self.fix = code, message, fix

    def __str__(self) -> str:
        return str(finding_of(self))


def finding_of(error: UserError) -> Finding:
    return Finding(error.code, "error", error.message, error.fix)


@dataclass(frozen=True)
class Report:
    """What a check found, and the plan if it got as far as one."""

    findings: list[Finding]
    plan: dict[str, Any]

    @property
    def ok(self) -> bool:
        """Whether there is no error."""
        return not any(finding.severity == "error" for finding in self.findings)


class Findings:
    """Collects findings. Errors wait, so that a check can show them all; the others are passed on at once."""

    def __init__(self, show: Notify, allowed: Collection[str] = ()) -> None:
        self._show, self.allowed = show, allowed
        self.all: list[Finding] = []

    def __call__(self, finding: Finding) -> None:
        if finding.severity == "error" and finding.code in self.allowed:
            finding = replace(finding, severity="warning", fix=f"Going on, because of --allow {finding.code}.")
        self.all.append(finding)
        if finding.severity != "error":
            self._show(finding)

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.all if finding.severity == "error"]

    def add_error(self, error: UserError) -> None:
        if (finding := finding_of(error)) not in self.all:
            self.all.append(finding)

    def raise_any_error(self) -> None:
        if self.errors:
            raise UserError(self.errors[0].code, self.errors[0].message, self.errors[0].fix)


def warning(code: str, message: str, fix: str = "") -> Finding:
    return Finding(code, "warning", message, fix)


def without_passwords(text: str) -> str:
    return re.sub(r"(?i)(password=)[^\s&]+", r"\1***", re.sub(r"(://[^\s:/]*:)\S+@", r"\1***@", text))


def suggestion(typed: str, known: Iterable[str]) -> str:
    """'Did you mean ...? ' when something known is close, else nothing."""
    close = get_close_matches(typed, list(known), n=1)
    return f"Did you mean {close[0]}? " if close else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def commonest(counts: Counter[str]) -> str:
    shown = [repr(symbol) for symbol, _ in counts.most_common(8)]
    more = f" and {len(counts) - len(shown):,} more" if len(counts) > len(shown) else ""
    return ", ".join(shown) + more


def unreadable(file: str | Path, cause: object) -> UserError:
    return UserError("unreadable-file", f"Cannot read {file}: {cause}.", "Check the path.")


def damaged(part: Path) -> UserError:
    return UserError("damaged-run", f"{part} is damaged or missing.", "Copy the run's whole folder again.")
