"""Choose the batch, the rate, the regularisation, and how to validate."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean

from seqsmith.metrics.scoring import suitable_metrics
from seqsmith.planning.size import flops_per_token
from seqsmith.planning.workload import Workload
from seqsmith.settings.plan import Architecture, Recipe
from seqsmith.settings.values import format_duration, parse_duration

MOST_VALID_ROWS = 2000
_VALIDATIONS = 8
_UNBUDGETED_EPOCHS = 60


def plan_recipe(workload: Workload, shape: Architecture, metrics: list[str]) -> Recipe:
    settings, cost = workload.settings, flops_per_token(shape, workload)
    batch = workload.given_batch_tokens or _batch_tokens(workload, cost)
    seen = workload.tokens_seen(cost, batch)
    epochs = seen / workload.tokens if seen else _UNBUDGETED_EPOCHS
    steps_per_epoch = math.ceil(workload.tokens / batch)
    steps = epochs * steps_per_epoch
    optimizer = settings.optimizer or "muon"
    automatic = Recipe(
        optimizer=optimizer,
        lr=_rate(optimizer, shape, steps),
        warmup=round(min(0.05 * steps, 2000)) if seen else round(_between(50, 0.02 * steps, 2000)),
        batch_tokens=None if settings.batch_size else round(batch),
        micro_batch_tokens=2048 if workload.on_cpu else 2**24 // max(shape.width, 512) // 2,
        dropout=_dropout(epochs),
        label_smoothing=0.1,
        weight_decay=round(_between(0.1, 0.1 * (epochs / 8) ** 0.5, 0.5), 2),
        average=True,
        metric=metrics,
        patience=None if seen else 5,
        eval_every=_eval_every(workload, steps if seen else None, steps_per_epoch),
        valid_rows=_valid_rows(workload, cost),
    )
    given = settings.model_dump(include=set(Recipe.__dataclass_fields__))
    return Recipe(**asdict(automatic) | {name: value for name, value in given.items() if value not in (None, [])})


def choose_metrics(targets: Sequence[str], target_units: str) -> list[str]:
    """Words and phone strings are right or wrong as a whole; sentences are judged by overlap."""
    words, characters = fmean(len(text.split()) for text in targets), fmean(map(len, targets))
    is_symbols = target_units == "word" and len({word for text in targets for word in text.split(" ")}) <= 1000
    if words <= 25 if is_symbols else words <= 3 and characters <= 40 and target_units != "subword":
        return ["accuracy", "ser"]
    if is_symbols:
        return ["ser", "accuracy"]
    return ["bleu", "chrf"] if words >= 8 and "bleu" in suitable_metrics([targets]) else ["chrf"]


def _batch_tokens(workload: Workload, cost: float) -> int:
    """The batch grows with the square root of all that will be seen, so that the steps do too."""
    seen = workload.tokens_seen(cost) or _UNBUDGETED_EPOCHS * workload.tokens
    least = max(256 if workload.on_cpu else 2048, 8 * workload.row_tokens)
    tokens = min(_between(least, 0.65 * seen**0.5, 32768), max(workload.tokens / 12, 256))
    return round(tokens / 128) * 128


def _rate(optimizer: str, shape: Architecture, steps: float) -> float:
    """Wider networks and longer runs want lower rates."""
    at_width_128 = 8e-3 if optimizer == "muon" else 2.5e-3
    rate = at_width_128 * (128 / max(64, shape.width)) ** 0.5 * min(1, 2000 / steps) ** 0.25
    return float(f"{rate:.2g}")


def _dropout(epochs: float) -> float:
    """Dropout only pays once rows come round again and again."""
    return round(_between(0.0, 0.07 * math.log(max(epochs, 1) / 3), 0.3), 2)


def _eval_every(workload: Workload, steps: float | None, steps_per_epoch: int) -> str:
    if steps is None:
        epochs = math.ceil(100 / steps_per_epoch)
        return f"{epochs}epoch" if steps_per_epoch <= 2000 else "2000"
    if workload.settings.time:
        return format_duration(_between(10, parse_duration(workload.settings.time) / _VALIDATIONS, 1800))
    if workload.settings.epochs and steps_per_epoch <= 5000 and steps >= _VALIDATIONS * steps_per_epoch:
        return f"{max(round(steps / steps_per_epoch / _VALIDATIONS), math.ceil(50 / steps_per_epoch))}epoch"
    return str(round(_between(50, steps / _VALIDATIONS, 5000)))


def _valid_rows(workload: Workload, cost: float) -> int:
    """Under a short time budget, few enough that one validation takes about a fiftieth of it."""
    if not workload.settings.time:
        return MOST_VALID_ROWS
    seconds_a_row = cost * workload.row_tokens * (1 + workload.settings.beam) / 3 / workload.flops_per_second
    return round(int(_between(100, parse_duration(workload.settings.time) / 50 / seconds_a_row, MOST_VALID_ROWS)), -2)


def _between(least: float, value: float, most: float) -> float:
    return max(least, min(value, most))
