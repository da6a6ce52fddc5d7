"""Find what would go wrong with a run, and show its plan, without leaving one behind."""

import os
from typing import Any

from seqsmith.data.pairs import Data
from seqsmith.display.reporter import Reporter
from seqsmith.findings import Findings, Report, UserError
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.schema import TrainSettings
from seqsmith.workflows.checking import planned_hardware, prepare_and_rehearse, scratch_folder
from seqsmith.workflows.groups import parse_seeds
from seqsmith.workflows.placing import destination, require_same_run
from seqsmith.workflows.reading import read_splits, sort_arguments
from seqsmith.workflows.summaries import plan_rows
from seqsmith.workflows.train import Seeds


def check(
    data: Data | None = None,
    *,
    valid: Data | None = None,
    test: Data | None = None,
    config: str | os.PathLike[str] | None = None,
    seeds: Seeds = None,
    detach: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Report:
    """Takes what `train` takes, though `seeds` and `detach` change no plan. Errors are findings, not exceptions."""
    with Reporter(quiet=quiet) as reporter:
        findings, plan = Findings(reporter.notice), {}
        try:
            resolved, in_memory = sort_arguments({"data": data, "valid": valid, "test": test}, config, settings)
            if seeds is not None:
                parse_seeds(seeds, settings)
            findings.allowed = resolved.allow
            plan = _plan(resolved, in_memory, findings, reporter)
        except UserError as error:
            findings.add_error(error)
        for finding in findings.errors:
            reporter.notice(finding)
        if not findings.all:
            reporter.say("No problems found.", "bold green")
    return Report(findings.all, plan)


def _plan(
    settings: TrainSettings, in_memory: dict[str, Data], findings: Findings, reporter: Reporter
) -> dict[str, Any]:
    with scratch_folder() as scratch:
        hardware = planned_hardware(settings, findings)
        splits = read_splits(settings, in_memory, scratch, findings)
        out, folder = destination(settings, splits.digests), RunFolder(scratch / "run")
        if out.config_file.exists():
            require_same_run(out, settings, splits.digests)
        prepare_and_rehearse(folder, settings, splits, hardware, out.path, findings)
        (resolved, automatic), record = folder.config(), folder.record()
        inventory = {"symbols": " ".join(record["inventory"])} if record["inventory"] else {}
        reporter.table("Plan", plan_rows(record, resolved, hardware.count, estimate=True) | inventory)
    facts = {name: record[name] for name in ("rows", "vocabulary", "inventory", "estimate")}
    return resolved.model_dump() | facts | {"weights": record["network"]["weights"], "automatic": automatic}
