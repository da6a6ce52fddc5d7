"""Find what would go wrong with a run, and show its plan, without leaving one behind."""

import os
from typing import Any

import msgspec

from seqsmith.api.arguments import Seeds, Sizes, sort_arguments
from seqsmith.data.pairs import Data
from seqsmith.display.reporter import Reporter
from seqsmith.experiments.best.advice import for_one_model, is_a_vote
from seqsmith.experiments.best.leading import place_of_vote
from seqsmith.experiments.best.lineup import Lineup
from seqsmith.experiments.best.summaries import plan_of
from seqsmith.experiments.groups import parse_seeds
from seqsmith.experiments.studies.design import Design
from seqsmith.experiments.variants import refuse_best
from seqsmith.findings import Findings, Report, UserError
from seqsmith.jobs.summaries import plan_rows
from seqsmith.models.registry import open_run
from seqsmith.preparation.identity import destination, require_same_run
from seqsmith.preparation.prepare import planned_hardware, prepare, scratch_folder
from seqsmith.preparation.splits import read_splits
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.schema import TrainSettings
from seqsmith.training.callbacks import Callback


def check(
    data: Data | None = None,
    *,
    valid: Data | None = None,
    test: Data | None = None,
    config: str | os.PathLike[str] | None = None,
    seeds: Seeds = None,
    folds: int | str | None = None,
    sizes: Sizes = None,
    detach: bool = False,
    quiet: bool = False,
    on_step: Callback | None = None,
    on_validation: Callback | None = None,
    **settings: Any,
) -> Report:
    """Takes what `train` takes, though it plans one run on all the data. Errors are findings, not exceptions."""
    with Reporter(quiet=quiet) as reporter:
        findings, plan = Findings(reporter.notice), {}
        try:
            resolved, in_memory = sort_arguments({"data": data, "valid": valid, "test": test}, config, settings)
            if Design.parse(seeds, folds, sizes):
                resolved = resolved.model_copy(update={"out": None})
            if seeds is not None:
                parse_seeds(seeds, settings)
                refuse_best(resolved, "--seeds")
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
        if is_a_vote(splits, settings):
            folder, (out, leader) = RunFolder(scratch / "run"), place_of_vote(settings, splits)
            lineup = Lineup(settings, splits, scratch, out.path, findings)
            folder.path.mkdir()
            folder.write_record(leader)
            lineup.lay_out(folder)
            run, rows = open_run(folder.members()[0]), plan_of(folder, lineup.processes)
            more = {"model": settings.model, "members": [each.config()[0].model_dump() for each in folder.members()]}
        else:
            settings = for_one_model(settings, splits, findings)
            if (out := destination(settings, splits.digests)).config_file.exists():
                require_same_run(out, settings, splits.digests)
            run = prepare(RunFolder(scratch / "run"), settings, splits, hardware, out.path, findings)
            rows, more = plan_rows(run, hardware.count, estimate=True), {}
        record, automatic = run.training, run.folder.config()[1]
    inventory = {"symbols": " ".join(record.inventory)} if record.inventory else {}
    reporter.table("Plan", rows | inventory)
    facts = {
        "rows": record.rows,
        "vocabulary": record.vocabulary,
        "inventory": record.inventory,
        "estimate": record.estimate,
    }
    return (
        run.settings.model_dump()
        | msgspec.to_builtins(facts)
        | {"weights": record.network.weights, "automatic": automatic}
        | more
    )
