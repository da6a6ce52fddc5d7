"""`run.json`: what a run is and how far it has got. Only this file knows how that is stored."""

import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from seqsmith.findings import UserError
from seqsmith.runs.files import json_text, replace_text
from seqsmith.runs.held_files import read_replaceable
from seqsmith.settings.lengths import LengthCap, RowLimits

# Each takes a stored record to the next format. A new field with a default needs none.
_UPGRADES: list[Callable[[dict[str, Any]], dict[str, Any]]] = []
FORMAT = 1 + len(_UPGRADES)
# A group, a search and a vote (`--model best`) lead members: runs in folders within their own.
TRAINING, GROUP, SEARCH, BEST, SCRIPT, EXPORT = "training", "group", "search", "best", "script", "export"

Digests = dict[str, str | None]  # of the pairs given as data, valid and test
Metrics = dict[str, float | None]  # None: it was not finite
SetScores = dict[str, dict[str, Any]]  # each data set's examples and metrics, if there are several


@dataclass(frozen=True)
class Origin:
    """Enough to tell later exactly which weights these were. A file of fairseq's has no run."""

    run: str | None
    id: str | None
    checkpoint: str
    sha256: str


@dataclass
class NetworkFacts:
    kind: str  # its family's name
    type: str | None = None  # what transformers calls it
    pretrained: bool = False
    full_precision: bool = False  # whether it always computes in fp32
    new_ids: list[int] = field(default_factory=list)
    plain: list[str] = field(default_factory=list)  # fast paths that it must do without
    weights: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Profile:
    """Any network, as far as the planner needs to know it."""

    width: int
    source_weights: int  # those that multiply each source token
    target_weights: int
    vocab_size: int
    weight_scale: float | None = None  # the typical size of a trained weight; None if they are random
    shortlist: int | None = None  # how much of the vocabulary a training step scores, if not all


@dataclass(frozen=True)
class RowCounts:
    train: int
    valid: int
    test: int = 0
    dropped: dict[str, int] = field(default_factory=dict)  # by reason

    def validated(self, most: int | None) -> int:
        """How many rows a validation scores, given --valid-rows."""
        return min(self.valid, most or self.valid)


@dataclass(frozen=True)
class VocabularyFacts:
    source: str  # its units
    target: str
    size: int


@dataclass(frozen=True)
class Estimate:
    """Steps and seconds are None where only validation will tell."""

    steps: int | None
    seconds: float | None
    seconds_per_epoch: float
    memory_bytes: int
    disk_bytes: int


@dataclass(frozen=True)
class HardwareFacts:
    device: str
    name: str
    precision: str


@dataclass(frozen=True)
class Limits:
    step: float | None = None
    seconds: float | None = None
    done: int | None = None  # trials


@dataclass(frozen=True)
class Recovery:
    rollbacks: int
    settings: dict[str, Any]  # the safer ones, which hold for the rest of the run


@dataclass(frozen=True)
class FinalScores:
    examples: int
    metrics: Metrics
    signatures: dict[str, str]
    baseline: dict[str, Any] | None = None
    sets: SetScores = field(default_factory=dict)
    calibration: dict[str, float] | None = None
    symbols: str = ""


@dataclass(kw_only=True)
class RunRecord:
    kind: str
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds"))
    status: Literal["running", "finished", "stopped", "failed"] = "running"
    error: str | None = None
    cure: str = ""  # of that error, if seqsmith knows one
    step: int = 0
    seconds: float = 0.0
    budget: Limits = Limits()
    earlier_budgets: list[dict[str, Any]] = field(default_factory=list)
    best: Metrics = field(default_factory=dict)
    sets: SetScores = field(default_factory=dict)  # of the same validation
    baseline: dict[str, Any] | None = None  # what a trivial answer gets on the validation rows
    test: FinalScores | None = None
    data: Digests = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)  # of its files that never change, once it has begun
    hardware: HardwareFacts | None = None
    made_by: str | None = None  # the command, if its weights were not trained here

    @property
    def test_metrics(self) -> Metrics:
        return self.test.metrics if self.test else {}


@dataclass(kw_only=True)
class LeaderRecord(RunRecord):
    """Of a run whose work other runs or processes do: a group, a search, a vote or a script."""

    given: dict[str, Any]  # what it was started with
    seeds: list[int] = field(default_factory=list)
    done: int = 0
    winner: str | None = None
    needs: dict[str, int] = field(default_factory=dict)  # each member's load: epochs in a vote, rows in a study
    folded: bool = False  # each member holds out other rows, so `best` is their mean and not the vote's score
    voters: list[str] = field(default_factory=list)
    exit_status: int | None = None
    typed: str = ""  # the command line that last started a search. It is only ever shown
    study: list[dict[str, Any]] = field(default_factory=list)  # each size's scores, from --folds or --sizes


@dataclass(kw_only=True)
class ModelRecord(RunRecord):
    """All that predicting needs, which is all that an export has."""

    network: NetworkFacts
    columns: dict[str, Any]
    row_limits: RowLimits
    length_cap: LengthCap
    commonest_target: str | None = None
    exported: list[Origin] = field(default_factory=list)
    forced: list[int] = field(default_factory=list)  # what every output of an export starts with

    def for_export(self, origins: list[Origin], forced: list[int]) -> "ModelRecord":
        needed = {name: getattr(self, name) for name in ("network", "columns", "row_limits", "length_cap")}
        return ModelRecord(kind=EXPORT, status="finished", exported=origins, forced=forced, **needed)


@dataclass(kw_only=True)
class TrainingRecord(ModelRecord):
    kind: str = TRAINING
    rows: RowCounts
    parent: Origin | None = None
    averaged: list[Origin] = field(default_factory=list)
    inventory: list[str] = field(default_factory=list)
    vocabulary: VocabularyFacts | None = None
    profile: Profile | None = None
    estimate: Estimate | None = None
    fixed_settings: dict[str, Any] = field(default_factory=dict)
    decay: dict[str, int | None] = field(default_factory=dict)
    recovery: Recovery | None = None
    versions: dict[str, str] = field(default_factory=dict)

    def for_new_run(self) -> "TrainingRecord":
        fresh = RunRecord(kind=TRAINING)
        return replace(self, id=fresh.id, created=fresh.created)


_KINDS = {TRAINING: TrainingRecord, EXPORT: ModelRecord} | dict.fromkeys((GROUP, SEARCH, SCRIPT, BEST), LeaderRecord)
R = TypeVar("R", bound=RunRecord)


def read_record(file: Path, expected: type[R]) -> R:
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError):
        stored = json.loads(read_replaceable(file))
        if stored["format"] > FORMAT:
            message = f"{file.parent} has format {stored['format']}, and this seqsmith reads up to {FORMAT}."
            raise UserError("newer-format", message, "Upgrade seqsmith.")
        for upgrade in _UPGRADES[stored["format"] - 1 :]:
            stored = upgrade(stored)
        if isinstance(record := msgspec.convert(stored, _KINDS[stored.get("kind", TRAINING)]), expected):
            return record
    raise UserError(
        "damaged-run", f"{file} is damaged, or is not seqsmith's.", "Copy the run again, or name another folder."
    )


def write_record(file: Path, record: RunRecord) -> None:
    # The first release left these out while they were empty, and cannot read them as null.
    known = {name: each for name, each in asdict(record).items() if each or name not in ("hardware", "recovery")}
    replace_text(file, json_text({"format": FORMAT} | known, indent=2) + "\n")
