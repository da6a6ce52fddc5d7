"""Lead a search: open its study, run its trials, and keep its winner."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from seqsmith.caller import current_caller
from seqsmith.data.pairs import Data
from seqsmith.data.stored import stored_pairs
from seqsmith.display.reporter import Reporter
from seqsmith.experiments.search.results import fetch_winner, publish
from seqsmith.experiments.search.space import default_space, describe, largest_budget, parse_space
from seqsmith.experiments.search.storage import open_journal, open_postgresql, reporting_storage_faults
from seqsmith.experiments.search.study import Study, quiet_optuna
from seqsmith.experiments.search.trials import TrialRunner
from seqsmith.experiments.variants import Variants, refuse_best
from seqsmith.findings import UserError, without_passwords
from seqsmith.jobs.call import Call, detachable
from seqsmith.jobs.supervising import supervising
from seqsmith.metrics.own import units_of
from seqsmith.metrics.table import metric_named
from seqsmith.models.family import StoredRun
from seqsmith.preparation.identity import destination, essence_of, leader_record, require_same_leader
from seqsmith.preparation.prepare import planned_hardware, scratch_folder
from seqsmith.preparation.splits import read_splits
from seqsmith.processes.stopping import Stopped, stop_requests
from seqsmith.processes.tree import wait_until
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.hints import quoted
from seqsmith.runs.owner import live_owner
from seqsmith.runs.record import SEARCH, LeaderRecord
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Searching, TrainSettings


@detachable
def run_search(call: Call, settings: TrainSettings, in_memory: dict[str, Data], searching: Searching) -> Path:
    refuse_best(settings, "A search")
    with (
        Reporter(quiet=call.quiet) as reporter,
        scratch_folder() as scratch,
        quiet_optuna(),
        reporting_storage_faults(),
    ):
        shared = open_postgresql(searching.storage) if searching.storage else None
        devices = planned_hardware(settings, reporter.notice).count
        space = parse_space(searching.space, settings)
        given = settings.model_dump(exclude_unset=True, exclude={"devices"})
        for_a_trial = parse(TrainSettings, {"keep": 1} | largest_budget(space) | given)
        splits = read_splits(for_a_trial, in_memory, scratch, reporter.notice)
        variants = Variants(for_a_trial, splits, scratch, reporter.notice)
        facts = {"space": sorted(searching.space), "study": searching.study, "storage": shared and "PostgreSQL"}
        record = leader_record(SEARCH, settings, splits.digests, facts)
        folder = destination(settings, splits.digests, SEARCH, facts)
        require_same_leader(folder, record)

        template = variants.template({}, folder.path)
        plan = template.settings
        space = space or default_space(
            plan, settings.model_fields_set | variants.unheeded_settings, from_scratch=bool(variants.family)
        )
        essence = essence_of(record)
        name = searching.study or f"seqsmith-{essence[:12]}"
        open_study = partial(Study, name=name, essence=essence, plan=plan, space=space, unit=_unit(template))
        study = open_study(shared) if shared else None
        # One id on every machine, so that a tracker nests all the trials under one record.
        record.id = study.id if study else record.id
        runner = partial(
            TrialRunner,
            variants=variants,
            reporter=reporter,
            most=searching.trials,
            devices=devices,
            prune=searching.prune,
        )
        with ExitStack() as held:
            while True:
                try:
                    stop = held.enter_context(supervising(folder, record, settings.memo, settings.track, reporter))
                    break
                except UserError as error:
                    if error.code != "run-in-use" or not study:
                        raise
                _help_its_owner(folder, record, runner(folder, study), call)
            with folder.editing(LeaderRecord) as stored:
                stored.typed = _typed_command()  # the latest, which may ask for more trials
            study = study or open_study(open_journal(folder.path))
            _show_plan(folder, study, searching.trials, reporter)
            call.under_way(folder)
            runner(folder, study).run(stop, partial(publish, folder, study, searching.trials))
            fetch_winner(folder, study, reporter.notice)
            publish(folder, study, searching.trials)
    return folder.path


def _help_its_owner(folder: RunFolder, record: LeaderRecord, runner: TrialRunner, call: Call) -> None:
    """Workers on one drive may share a folder. One of them owns it, and the others only add trials."""
    wait_until(lambda: folder.exists() or not live_owner(folder.path), 10)
    require_same_leader(folder, record)
    call.under_way(folder)
    try:
        with stop_requests(folder.stop_file) as stop:
            runner.run(stop, lambda: None)
    except Stopped as stopped:
        raise stopped.as_exit() from None
    wait_until(lambda: not live_owner(folder.path), None)


def _typed_command() -> str:
    caller = current_caller()
    words = ["seqsmith", *caller.arguments] if caller and caller.arguments else []
    return " ".join(quoted(without_passwords(word)) for word in words)


def _unit(template: StoredRun) -> str:
    """Every trial has this one's validation rows and scoring."""
    settings, pairs = template.settings, stored_pairs(template.folder.valid_file)
    units = units_of(settings.metric[:1], [pair.references for pair in pairs], settings.rouge_units) if pairs else {}
    return next(iter(units.values()), "")


def _show_plan(folder: RunFolder, study: Study, trials: int, reporter: Reporter) -> None:
    rows = {name: describe(each) for name, each in study.space.items()}
    direction = "lowest" if metric_named(study.metric).lower_is_better else "highest"
    metric = study.metric + f" ({study.unit})" * bool(study.unit)
    reporter.table(f"Search of {trials} trials for the {direction} {metric}, in {folder.path}", rows)
