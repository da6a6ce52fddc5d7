"""What a planned run will take, and whether it has the room for it."""

import math
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from seqsmith.data.batches.corpus import Corpus
from seqsmith.data.batches.order import batch_order
from seqsmith.findings import Finding, warning
from seqsmith.runs.drives import durability_findings
from seqsmith.runs.record import Estimate
from seqsmith.settings.plan import Recipe
from seqsmith.settings.values import Interval, format_bytes, parse_duration

_LIKELY_EPOCHS = 10


@dataclass(frozen=True)
class Costs:
    """What the rehearsal measured."""

    seconds_a_token: float
    seconds_an_update: float
    checkpoint_bytes: int
    memory_bytes: int


def estimate_run(recipe: Recipe, corpus: Corpus, costs: Costs, prepared: Path) -> Estimate:
    per_epoch = batch_order(corpus, recipe).steps_per_epoch
    step_seconds = costs.seconds_a_token * int(corpus.costs.sum()) / per_epoch + costs.seconds_an_update + 1e-6
    allowed = parse_duration(recipe.time) if recipe.time else None
    steps = min(
        filter(None, (recipe.step_limit(per_epoch), allowed and math.ceil(allowed / step_seconds))), default=None
    )
    kept = recipe.keep
    if not isinstance(kept, int):
        every = Interval.parse(recipe.save_every)
        steps_between = min([*every.in_steps(per_epoch), (every.seconds or math.inf) / step_seconds])
        kept = math.ceil((steps or _LIKELY_EPOCHS * per_epoch) / steps_between)
    fixed = sum(file.stat().st_size for file in prepared.rglob("*") if file.is_file())
    return Estimate(
        steps=int(steps) if steps else None,
        seconds=round(min(steps * step_seconds, allowed or math.inf), 1) if steps else None,
        seconds_per_epoch=round(per_epoch * step_seconds, 1),
        memory_bytes=costs.memory_bytes,
        # The best, and the one being written, come on top of those that are kept.
        disk_bytes=fixed + (kept + 2) * costs.checkpoint_bytes,
    )


def check_plan(recipe: Recipe, estimate: Estimate, out: Path, *, own_warmup: bool) -> Iterator[Finding]:
    if estimate.steps and recipe.warmup_steps >= estimate.steps:
        about = "about " if recipe.time else ""
        message = f"Warm-up takes {recipe.warmup_steps:,} steps, but the run has {about}{estimate.steps:,}."
        cure = "lower --warmup or leave it out" if own_warmup else "give it more --time, or close other programs"
        yield warning("warmup-too-long", message, f"The rate would never reach its peak: {cure}.")
    yield from durability_findings(out)
    volume = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    free = shutil.disk_usage(volume).free
    if free < estimate.disk_bytes:
        message = (
            f"The run needs about {format_bytes(estimate.disk_bytes)}, and {volume} has {format_bytes(free)} free."
        )
        yield Finding("disk-too-small", "error", message, "Free some space, lower --keep, or give --out another drive.")
