"""One of the things that are compared, and its scores on one set of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from seqsmith.data.pairs import Pair
from seqsmith.findings import UserError
from seqsmith.metrics.measures import name_of_symbols
from seqsmith.metrics.own import is_own, score_name, units_of
from seqsmith.metrics.table import METRICS
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import find_models, find_run
from seqsmith.runs.listing import means_and_spreads
from seqsmith.runs.other_models import exported_run, untuned_name
from seqsmith.runs.record import BEST, LeaderRecord


@dataclass(frozen=True)
class UntunedEntrant:
    """A Hugging Face model as it was published. It has no folder of ours."""

    reference: str

    @property
    def name(self) -> str:
        return self.reference


@dataclass(frozen=True)
class Entrant:
    reference: str
    folder: RunFolder  # of an ensemble, its first member's
    selector: str = ""
    is_ensemble: bool = False
    is_export: bool = False

    @classmethod
    def named(cls, reference: str) -> "Entrant | UntunedEntrant":
        if exported := exported_run(reference):
            return cls(reference, exported, is_export=True)
        if untuned_name(reference):
            return UntunedEntrant(reference)
        try:
            return cls(reference, *find_run(reference, default=""))
        except UserError:
            return cls(reference, find_models(reference)[0][0], is_ensemble=True)

    @property
    def name(self) -> str:
        if self.is_ensemble or self.is_export:
            return self.reference
        return self.folder.name + f"@{self.selector}" * bool(self.selector)

    @property
    def first(self) -> RunFolder:
        """The trained run whose settings and vocabulary stand for all of its members'."""
        return self.folder.trained_runs()[0]

    @property
    def is_folded(self) -> bool:
        return self.folder.kind() == BEST and self.folder.record_as(LeaderRecord).folded


@dataclass(frozen=True)
class Scored:
    each: list[dict[str, Any]]  # the metrics, for each member of a group
    examples: int | None = None
    rows: object = None  # equal for scores of the same rows; None if that is not known
    pairs: Sequence[Pair] = ()
    rouge_units: str = ""
    vocabulary: str = ""
    metrics: Sequence[str] = ()  # as the settings have them

    def summary(self) -> dict[str, Any]:
        found, references = means_and_spreads(self.each), [pair.references for pair in self.pairs]
        known = [name for name in found if name in METRICS and references]
        own = [each for each in self.metrics if is_own(each) and score_name(each) in found]
        units = units_of([*known, *own], references, self.rouge_units)
        if "loss" in found and self.vocabulary:
            units["loss"] = f"vocabulary #{self.vocabulary[:6]}"
        return {
            "examples": self.examples,
            "metrics": {name: mean for name, (mean, _) in found.items()},
            "spread": {name: spread for name, (_, spread) in found.items() if spread is not None},
            "units": units,
            "symbols": name_of_symbols(references) if "ser" in found else "",
        }
