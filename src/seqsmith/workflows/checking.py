"""Prepare a run away from its folder and rehearse it: what `check` does, and what `train` does first."""

import math
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from seqsmith.data.batching import steps_per_epoch
from seqsmith.data.corpus import Corpus
from seqsmith.findings import Finding, Findings, warning
from seqsmith.hardware import Hardware
from seqsmith.models.builder import build_network
from seqsmith.models.network import Network
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.parsing import subset
from seqsmith.settings.plan import Recipe
from seqsmith.settings.schema import Scoring, TrainSettings
from seqsmith.settings.values import Interval, format_bytes, parse_duration
from seqsmith.training.rehearsal import Rehearsal, Rehearsed
from seqsmith.workflows.preparing import prepare
from seqsmith.workflows.reading import Splits
from seqsmith.workflows.starts.choosing import choose_start
from seqsmith.workflows.using import build_predictor, decoding_for, open_corpus


def prepare_and_rehearse(
    folder: RunFolder, settings: TrainSettings, splits: Splits, hardware: Hardware, out: Path, findings: Findings
) -> None:
    """`folder` is a temporary one, and `out` is where the run would go."""
    start = choose_start(settings, findings)
    prepare(folder, start, splits, hardware, findings)
    findings.raise_any_error()

    settings, _ = folder.config()
    hardware = Hardware(hardware.device, settings.precision or hardware.precision)
    corpus, recipe = open_corpus(folder), Recipe.of(settings)
    with hardware.own_randomness():
        torch.manual_seed(settings.seed)
        predictor = build_predictor(folder, settings, hardware, None)

        def rebuild(weights: Path) -> Network:
            return build_network(folder, settings, predictor.tokenizer, weights).to(hardware.device)

        rehearsal = Rehearsal(predictor, corpus, recipe, rebuild)
        if start.network:
            rehearsal.require_same_as(start.network)
            start.network = None  # its memory is needed
        rehearsed = rehearsal.run(
            splits.valid, subset(Scoring, settings), decoding_for(settings, {}), folder.path.parent
        )
    if rehearsed.plain:
        message = (
            f"This model does not agree with our {' and '.join(rehearsed.plain)}, so the slower plain way is used."
        )
        findings(Finding("fast-path-off", "repaired", message))

    estimate = _estimate(folder, recipe, corpus, rehearsed)
    network = folder.record()["network"] | {"weights": predictor.network.count_weights(), "plain": rehearsed.plain}
    units = {
        "source": predictor.tokenizer.units[0],
        "target": predictor.tokenizer.units[1],
        "size": len(predictor.tokenizer),
    }
    folder.update_record(network=network, vocabulary=units, estimate=estimate)
    for finding in _check_plan(recipe, estimate, out):
        findings(finding)
    findings.raise_any_error()


def _estimate(folder: RunFolder, recipe: Recipe, corpus: Corpus, rehearsed: Rehearsed) -> dict[str, Any]:
    """Steps and seconds are None where only validation will tell."""
    per_epoch = steps_per_epoch(corpus.costs, tokens=recipe.batch_tokens, rows=recipe.batch_size)
    step_seconds = rehearsed.seconds_a_token * int(corpus.costs.sum()) / per_epoch + rehearsed.seconds_an_update
    allowed = parse_duration(recipe.time) if recipe.time else None
    limits = (recipe.steps, recipe.epochs and recipe.epochs * per_epoch, allowed and math.ceil(allowed / step_seconds))
    steps = min(filter(None, limits), default=None)
    # The best, and the one being written, come on top of those that are kept.
    kept = recipe.keep if isinstance(recipe.keep, int) else _saves(recipe, steps, per_epoch, step_seconds)
    fixed = sum(file.stat().st_size for file in folder.path.rglob("*") if file.is_file())
    return {
        "steps": steps,
        "seconds": steps and round(min(steps * step_seconds, allowed or math.inf), 1),
        "seconds_per_epoch": round(per_epoch * step_seconds, 1),
        "memory_bytes": rehearsed.memory_bytes,
        "disk_bytes": fixed + (kept + 2) * rehearsed.checkpoint_bytes,
    }


def _saves(recipe: Recipe, steps: float | None, per_epoch: int, step_seconds: float) -> int:
    every = Interval.parse(recipe.save_every)
    steps_between = every.amount * {"steps": 1, "epochs": per_epoch, "seconds": 1 / step_seconds}[every.unit]
    return math.ceil((steps or 10 * per_epoch) / steps_between)


def _check_plan(recipe: Recipe, estimate: dict[str, Any], out: Path) -> Iterator[Finding]:
    if estimate["steps"] and recipe.warmup >= estimate["steps"]:
        about = "about " if recipe.time else ""
        message = f"Warm-up takes {recipe.warmup:,} steps, but the run has {about}{estimate['steps']:,}."
        yield warning(
            "warmup-too-long", message, "The rate would never reach its peak: lower --warmup or leave it out."
        )
    volume = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    free = shutil.disk_usage(volume).free
    if free < estimate["disk_bytes"]:
        message = (
            f"The run needs about {format_bytes(estimate['disk_bytes'])}, and {volume} has {format_bytes(free)} free."
        )
        yield Finding("disk-too-small", "error", message, "Free some space, lower --keep, or give --out another drive.")
