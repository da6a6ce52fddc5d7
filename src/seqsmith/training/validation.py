"""What the loop asks of a validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from seqsmith.findings import Finding
from seqsmith.processes.stopping import StopRequest


@dataclass(frozen=True)
class Validation:
    metrics: dict[str, float]
    merit: list[float] | None  # higher is better: the first metric, then the loss to break ties, if it counts
    details: dict[str, Any]
    seconds: float
    findings: Sequence[Finding] = ()  # worth telling only of the last validation


class Validator(Protocol):
    rows: int
    seconds: float  # how long one validation is expected to take

    def __call__(self, stop: StopRequest) -> Validation: ...

    def applies_at(self, step: int) -> bool:
        return self.rows > 0

    def probe(self, stop: StopRequest) -> Validation | None:
        """A few rows before the first step: a baseline, and a first idea of the time that validation takes."""
        return None

    def time_again(self, stop: StopRequest) -> None:
        """Lower `seconds`, if a few rows show that it was measured at a bad moment."""
        return
