"""Choose the batch, the rate, the regularisation, and when to validate."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from seqsmith.planning.workload import Workload
from seqsmith.runs.record import Profile
from seqsmith.settings.values import format_duration, parse_duration

_MOST_VALID_ROWS = 2000
_VALIDATIONS = 8


@dataclass(frozen=True)
class Outlook:
    """How much training there will probably be. The recipe follows from it."""

    workload: Workload
    profile: Profile
    batch_tokens: float
    planned_steps: float | None  # None without a budget
    steps_per_epoch: int
    epochs: float

    @classmethod
    def of(cls, workload: Workload, profile: Profile, batch_tokens: Callable[[Workload, float], int]) -> Self:
        cost = workload.flops_per_token(profile)
        in_an_hour = between(10, workload.tokens_in_an_hour(cost) / workload.tokens, 60)
        likely_epochs = in_an_hour if profile.weight_scale is None else 5
        batch = workload.given_batch_tokens or batch_tokens(
            workload, workload.tokens_seen(cost) or likely_epochs * workload.tokens
        )
        steps, per_epoch = workload.planned_steps(cost, batch), math.ceil(workload.tokens / batch)
        return cls(workload, profile, batch, steps, per_epoch, steps / per_epoch if steps else likely_epochs)

    @property
    def steps(self) -> float:
        return self.epochs * self.steps_per_epoch

    def rate(self, optimizer: str) -> float:
        """For random weights. Wider networks and longer runs want lower rates."""
        at_width_128, fewest_steps = (8e-3, 500) if optimizer == "muon" else (2.5e-3, 2000)
        narrowness = 128 / max(64, self.profile.width)
        return at_width_128 * narrowness**0.5 * (2000 / max(fewest_steps, self.steps)) ** 0.25

    def halved_if_trained(self, rate: float) -> float:
        return rate if self.profile.weight_scale is None else rate / 2

    def dropout(self, most: float = 0.3) -> float:
        """It only pays once rows come round again and again."""
        return round(between(0.0, 0.07 * math.log(max(self.epochs, 1) / 3), most), 2)

    @property
    def weight_decay(self) -> float:
        return round(between(0.1, 0.1 * (self.epochs / 8) ** 0.75, 1.0), 2)

    def made_up_stems(self, most: float) -> float | None:
        """The share of rows, which falls from `most` at 200 rows to none at 10,000."""
        share = most * between(0, math.log(10_000 / self.workload.rows) / math.log(50), 1)
        return round(share * self.workload.copies, 2) or None


def plan_recipe(outlook: Outlook, tuned: dict[str, Any]) -> dict[str, Any]:
    """What suits most networks, with a family's `tuned` values on top. What the user gave is not replaced."""
    workload, profile, steps = outlook.workload, outlook.profile, outlook.planned_steps
    settings = workload.settings
    valid_rows, validation_seconds = _validation_size(
        workload, workload.flops_per_token(replace(profile, shortlist=None))
    )
    automatic: dict[str, Any] = {
        "optimizer": "muon",
        "lr": outlook.rate(settings.optimizer or "muon"),
        "warmup": round(min(0.05 * steps, 2000) if steps else between(50, 0.02 * outlook.steps, 2000)),
        "batch_tokens": None if settings.batch_size else round(outlook.batch_tokens),
        "micro_batch_tokens": micro_batch_tokens(profile.width, on_cpu=workload.on_cpu),
        "dropout": outlook.dropout(),
        "join_rows": None,
        "label_smoothing": 0.1,
        "weight_decay": outlook.weight_decay,
        "average": profile.source_weights + profile.target_weights < 3e8,
        "patience": None if steps else 5 if profile.weight_scale is None else 3,
        "eval_every": _eval_every(workload, steps, outlook.steps_per_epoch, validation_seconds),
        "valid_rows": valid_rows,
    } | tuned
    automatic["lr"] = float(f"{automatic['lr']:.2g}")
    return {name: value for name, value in automatic.items() if getattr(settings, name) is None}


def micro_batch_tokens(width: int, *, on_cpu: bool) -> int:
    return 2048 if on_cpu else 2**23 // max(width, 512)


def usual_batch_tokens(workload: Workload, seen: float) -> int:
    """The batch grows with the square root of all that will be seen, so that the steps do too."""
    least = max(256 if workload.on_cpu else 2048, 8 * workload.row_tokens)
    if workload.settings.time:
        least = max(least, min(1024, 1.1 * seen**0.5))  # each step has a fixed cost too
    tokens = min(between(least, 0.65 * seen**0.5, 32768), max(workload.tokens / 12, 256))
    return round(tokens / 128) * 128


def _eval_every(workload: Workload, steps: float | None, steps_per_epoch: int, validation_seconds: float) -> str:
    if steps is None:
        return f"{math.ceil(100 / steps_per_epoch)}epoch" if steps_per_epoch <= 2000 else "2000"
    if workload.settings.time:
        share = parse_duration(workload.settings.time) / _VALIDATIONS
        return format_duration(max(between(10, share, 1800), 15 * validation_seconds))
    if workload.settings.epochs and steps_per_epoch <= 5000 and steps >= _VALIDATIONS * steps_per_epoch:
        return f"{max(round(steps / steps_per_epoch / _VALIDATIONS), math.ceil(50 / steps_per_epoch))}epoch"
    return str(round(between(50, steps / _VALIDATIONS, 5000)))


def _validation_size(workload: Workload, cost: float) -> tuple[int, float]:
    """Rows and seconds. Against a clock: a fiftieth of the time, or up to a twentieth to reach a hundred rows."""
    settings = workload.settings
    # A row is read twice, for its loss and for its output, and decoding's thin products run at half the speed.
    decoded = 2 * workload.source_share + (1 + 2 * settings.beam) * workload.target_share
    seconds_a_row = cost * workload.row_tokens * decoded / 3 / workload.flops_per_second
    affordable = parse_duration(settings.time) / seconds_a_row if settings.time else math.inf
    rows = int(between(between(8, affordable / 20, 100), affordable / 50, _MOST_VALID_ROWS))
    rows = settings.valid_rows or (round(rows, -2) if rows > 100 else rows)
    return rows, rows * seconds_a_row


def between(least: float, value: float, most: float) -> float:
    return max(least, min(value, most))
