"""Prepare a run away from its folder and rehearse it: what `check` does, and what `train` does first."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from seqsmith.data.stored import stored_pairs
from seqsmith.findings import Finding, Findings, Notify
from seqsmith.hardware import Hardware
from seqsmith.models.builder import build_network
from seqsmith.planning.estimates import check_plan, estimate_run
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.parsing import subset
from seqsmith.settings.plan import Recipe
from seqsmith.settings.schema import Scoring, TrainSettings
from seqsmith.training.cores import CoreShare
from seqsmith.training.device_check import trusted_hardware
from seqsmith.training.rehearsal import Rehearsal, stage
from seqsmith.workflows.preparing import prepare
from seqsmith.workflows.reading import AnySplits
from seqsmith.workflows.starts.choosing import choose_start
from seqsmith.workflows.stored import build_predictor, decoding_for, open_corpus


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Runs are prepared away from their place, so that bad data or settings leave nothing behind."""
    with ExitStack() as stack:
        with reporting_disk_faults(Path("the temporary folder"), starting=True):
            scratch = stack.enter_context(TemporaryDirectory(prefix="seqsmith-"))
        with reporting_disk_faults(Path(scratch), starting=True):
            yield Path(scratch)


def planned_hardware(settings: TrainSettings, notify: Notify, ranks: int = 1) -> Hardware:
    hardware = trusted_hardware(settings.device, settings.precision, notify)
    hardware.require_count(settings.devices or 1)
    return replace(hardware, count=settings.devices or ranks)


def prepare_and_rehearse(
    folder: RunFolder, settings: TrainSettings, splits: AnySplits, hardware: Hardware, out: Path, findings: Findings
) -> None:
    """`folder` is a temporary one, and `out` is where the run would go."""
    start = choose_start(settings, findings)
    prepare(folder, start, splits, splits.digests, hardware)
    findings.raise_any_error()

    settings, automatic = folder.config()
    hardware = replace(hardware, precision=settings.precision or hardware.precision)
    corpus, recipe = open_corpus(folder), Recipe.of(settings)
    with hardware.own_randomness(), CoreShare(hardware, lambda _: None, timed=bool(recipe.time)):
        with stage("building the model"):
            predictor = build_predictor(folder, settings, hardware, None)
        rehearsal = Rehearsal(
            predictor, corpus, recipe, partial(build_network, folder, settings, predictor.tokenizer), findings
        )
        if start.network:
            rehearsal.require_same_as(start.network)
            start.network = None  # its memory is needed
        rehearsed = rehearsal.run(
            stored_pairs(folder.data / "valid.jsonl"),
            subset(Scoring, settings),
            decoding_for(settings, {}),
            folder.path.parent,
        )
    if rehearsed.memory_settings:
        folder.write_config(settings.model_copy(update=rehearsed.memory_settings), automatic)
    if rehearsed.plain:
        message = (
            f"This model does not agree with our {' and '.join(rehearsed.plain)}, so the slower plain way is used."
        )
        findings(Finding("fast-path-off", "repaired", message))

    estimate, tokenizer = estimate_run(recipe, corpus, rehearsed.costs, folder.path), predictor.tokenizer
    folder.update_record(
        network=folder.record()["network"] | {"weights": predictor.network.count_weights(), "plain": rehearsed.plain},
        vocabulary={"source": tokenizer.units[0], "target": tokenizer.units[1], "size": len(tokenizer)},
        estimate=asdict(estimate),
    )
    for finding in check_plan(recipe, estimate, out, own_warmup="warmup" not in automatic):
        findings(finding)
    findings.raise_any_error()
