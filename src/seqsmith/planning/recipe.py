"""Choose the batch, the rate, the regularisation, and when to validate."""

import math
from typing import Any

from seqsmith.planning.workload import Workload
from seqsmith.settings.plan import Profile
from seqsmith.settings.values import format_duration, parse_duration

_MOST_VALID_ROWS = 2000
_VALIDATIONS = 8
_LONGEST_TO_JOIN = 64  # tokens in an average row


def plan_recipe(workload: Workload, profile: Profile) -> dict[str, Any]:
    """A value for each of these settings. What the user gave shapes the others, and is not replaced."""
    settings, cost = workload.settings, workload.flops_per_token(profile)
    fine_tuning = profile.weight_scale is not None
    likely_epochs = 5 if fine_tuning else _between(10, workload.tokens_in_an_hour(cost) / workload.tokens, 60)
    batch = workload.given_batch_tokens or _batch_tokens(
        workload, workload.tokens_seen(cost) or likely_epochs * workload.tokens
    )
    steps = workload.planned_steps(cost, batch)
    steps_per_epoch = math.ceil(workload.tokens / batch)
    epochs = steps / steps_per_epoch if steps else likely_epochs
    likely_steps = epochs * steps_per_epoch
    joined = _joined_share(epochs, likely_steps, workload.row_tokens, batch) if profile.ours else 0.0
    optimizer = settings.optimizer or ("adamw" if fine_tuning and not profile.ours else "muon")
    valid_rows, validation_seconds = _validation_size(workload, cost)
    automatic = {
        "optimizer": optimizer,
        "lr": float(f"{_rate(optimizer, profile, likely_steps, lora=bool(settings.lora)):.2g}"),
        "warmup": round(min(0.05 * steps, 2000) if steps else _between(50, 0.02 * likely_steps, 2000)),
        "batch_tokens": None if settings.batch_size else round(batch),
        "micro_batch_tokens": micro_batch_tokens(profile.width, on_cpu=workload.on_cpu),
        "dropout": _dropout(epochs, joined if settings.join_rows is None else settings.join_rows),
        "join_rows": joined if profile.ours else None,
        "label_smoothing": 0.1,
        "weight_decay": round(_between(0.1, 0.1 * (epochs / 8) ** 0.75, 1.0), 2),
        "average": profile.source_weights + profile.target_weights < 3e8,
        "patience": None if steps else 3 if fine_tuning else 5,
        "eval_every": _eval_every(workload, steps, steps_per_epoch, validation_seconds),
        "valid_rows": valid_rows,
    }
    if fine_tuning and not profile.ours:
        # The model keeps its own dropout, and nothing pulls it away from what it knows.
        automatic |= {"dropout": None, "label_smoothing": 0.0, "weight_decay": 0.0}
    return {name: value for name, value in automatic.items() if getattr(settings, name) is None}


def micro_batch_tokens(width: int, *, on_cpu: bool) -> int:
    return 2048 if on_cpu else 2**23 // max(width, 512)


def _batch_tokens(workload: Workload, seen: float) -> int:
    """The batch grows with the square root of all that will be seen, so that the steps do too."""
    least = max(256 if workload.on_cpu else 2048, 8 * workload.row_tokens)
    if workload.settings.time:
        least = max(least, min(1024, 1.1 * seen**0.5))  # each step has a fixed cost too
    tokens = min(_between(least, 0.65 * seen**0.5, 32768), max(workload.tokens / 12, 256))
    return round(tokens / 128) * 128


def _rate(optimizer: str, profile: Profile, steps: float, *, lora: bool) -> float:
    """Wider networks and longer runs want lower rates."""
    at_width_128, fewest_steps = (8e-3, 500) if optimizer == "muon" else (2.5e-3, 2000)
    from_scratch = at_width_128 * (128 / max(64, profile.width)) ** 0.5 * (2000 / max(fewest_steps, steps)) ** 0.25
    if profile.ours:
        return from_scratch if profile.weight_scale is None else from_scratch / 2
    if profile.weight_scale is None:
        return from_scratch / 2  # it may be post-norm, which is less stable
    # A step should move a weight by about a thousandth of its size, and T5's are several times BART's.
    rate = min(3e-3, max(1e-3 * profile.weight_scale, 0.06 / profile.width))
    return max(rate, 1e-3) if lora else rate


def _dropout(epochs: float, joined: float) -> float:
    """Dropout only pays once rows come round again and again, and joined rows do part of its work."""
    return round(_between(0.0, 0.07 * math.log(max(epochs, 1) / 3), 0.3 - 0.2 * joined), 2)


def _joined_share(epochs: float, steps: float, row_tokens: float, batch_tokens: float) -> float:
    """Joined rows take longer to learn, so they only pay where the rows would otherwise be learned by heart."""
    if row_tokens > min(_LONGEST_TO_JOIN, batch_tokens / 2):
        return 0.0
    return round(0.5 * _between(0, min((epochs - 25) / 35, (steps - 400) / 500), 1), 2)


def _eval_every(workload: Workload, steps: float | None, steps_per_epoch: int, validation_seconds: float) -> str:
    if steps is None:
        return f"{math.ceil(100 / steps_per_epoch)}epoch" if steps_per_epoch <= 2000 else "2000"
    if workload.settings.time:
        share = parse_duration(workload.settings.time) / _VALIDATIONS
        return format_duration(max(_between(10, share, 1800), 15 * validation_seconds))
    if workload.settings.epochs and steps_per_epoch <= 5000 and steps >= _VALIDATIONS * steps_per_epoch:
        return f"{max(round(steps / steps_per_epoch / _VALIDATIONS), math.ceil(50 / steps_per_epoch))}epoch"
    return str(round(_between(50, steps / _VALIDATIONS, 5000)))


def _validation_size(workload: Workload, cost: float) -> tuple[int, float]:
    """Rows and seconds. Against a clock: a fiftieth of the time, or up to a tenth to reach a hundred rows."""
    settings = workload.settings
    decoded = workload.source_share + settings.beam * workload.target_share
    seconds_a_row = cost * workload.row_tokens * decoded / 3 / workload.flops_per_second
    affordable = parse_duration(settings.time) / seconds_a_row if settings.time else math.inf
    rows = int(_between(_between(8, affordable / 10, 100), affordable / 50, _MOST_VALID_ROWS))
    rows = settings.valid_rows or (round(rows, -2) if rows > 100 else rows)
    return rows, rows * seconds_a_row


def _between(least: float, value: float, most: float) -> float:
    return max(least, min(value, most))
