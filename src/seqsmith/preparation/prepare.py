"""From pairs to a whole run in a temporary folder, planned and rehearsed: what `check` does, and `train` first."""

import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from seqsmith._version import __version__
from seqsmith.data.batches.corpus import Corpus
from seqsmith.findings import Findings, Notify
from seqsmith.hardware import Hardware
from seqsmith.models.family import StoredRun
from seqsmith.models.registry import FAMILIES
from seqsmith.models.tensor_files import write_tensors
from seqsmith.planning.estimates import check_plan
from seqsmith.planning.workload import Workload, budget_flops
from seqsmith.preparation.encoding import Encoded, Splits
from seqsmith.preparation.identity import fixed_settings
from seqsmith.preparation.rehearsal import rehearse
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.record import Digests, TrainingRecord, VocabularyFacts
from seqsmith.settings.lengths import LengthCap
from seqsmith.settings.plan import Recipe
from seqsmith.settings.schema import Resumable, TrainSettings
from seqsmith.training.device_check import trusted_hardware


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Runs are prepared away from their place, so that bad data or settings leave nothing behind."""
    with ExitStack() as stack:
        with reporting_disk_faults(Path("the temporary folder"), starting=True):
            # An error's traceback keeps the corpus mapped, and Windows deletes no mapped file.
            scratch = stack.enter_context(TemporaryDirectory(prefix="seqsmith-", ignore_cleanup_errors=True))
        with reporting_disk_faults(Path(scratch), starting=True):
            yield Path(scratch)


def planned_hardware(settings: TrainSettings | Resumable, notify: Notify, ranks: int = 1) -> Hardware:
    hardware = trusted_hardware(settings.device, settings.precision, notify)
    hardware.require_count(settings.devices or 1)
    return replace(hardware, count=settings.devices or ranks)


def prepare(
    folder: RunFolder, settings: TrainSettings, splits: Splits, hardware: Hardware, out: Path, findings: Findings
) -> StoredRun:
    """`folder` is an empty, temporary one, and `out` is where the run would go."""
    folder.data.mkdir(parents=True)
    encoded = splits.encode(folder, settings, budget_flops(settings, hardware.nominal_flops), findings)
    run, automatic = _plan(folder, encoded, splits.digests, hardware)
    findings.raise_any_error()

    hardware = replace(hardware, precision=run.settings.precision or hardware.precision)
    run, estimate = rehearse(run, encoded.start, hardware, findings)
    hardware.release_memory()  # training may go on in other processes
    for finding in check_plan(Recipe.of(run.settings), estimate, out, own_warmup="warmup" not in automatic):
        findings(finding)
    findings.raise_any_error()

    folder.write_record(run.record)
    folder.write_memo(settings.memo)
    folder.write_config(run.settings, automatic)
    return run


def _plan(folder: RunFolder, encoded: Encoded, digests: Digests, hardware: Hardware) -> tuple[StoredRun, list[str]]:
    """The run with its first weights and every setting resolved, and the names of those that were automatic."""
    start, tokenizer, settings = encoded.start, encoded.tokenizer, encoded.start.settings
    family, corpus = FAMILIES[start.facts.kind], Corpus(folder.data, decoder_only=encoded.limits.decoder_only)
    tokenizer.save(folder.tokenizer)
    start.facts.full_precision = family.full_precision
    workload = Workload.of(
        settings, corpus, tokenizer, hardware.safe_for(start.facts, asked=False, notify=start.notify)
    )
    profile = start.make_network(folder, workload)
    if start.network:
        folder.model.mkdir(exist_ok=True)
        write_tensors(start.network.weights(), folder.start_weights)

    hardware = hardware.safe_for(start.facts, asked=bool(settings.precision), notify=start.notify)
    machine = {"device": str(hardware.device), "precision": hardware.precision}
    choices = family.plan(workload, profile) | start.choices | machine
    automatic = [name for name in choices if getattr(settings, name) in (None, []) and choices[name] not in (None, [])]
    files = settings.with_paths(lambda file: str(Path(file).absolute()))
    resolved = TrainSettings.model_validate(settings.model_dump() | choices | files)
    record = TrainingRecord(
        parent=start.parent,
        data=digests,
        rows=encoded.rows,
        columns=encoded.columns.model_dump(),
        inventory=encoded.inventory,
        vocabulary=VocabularyFacts(*tokenizer.units, len(tokenizer)),
        network=start.facts,
        profile=profile,
        fixed_settings=fixed_settings(resolved),
        commonest_target=encoded.commonest_target,
        row_limits=encoded.limits,
        length_cap=LengthCap.fit(corpus.source_lengths, corpus.target_lengths),
        versions={"seqsmith": __version__, "torch": str(torch.__version__), "python": platform.python_version()},
        hardware=hardware.facts(),
    )
    return StoredRun(folder, record, resolved, family), automatic
