"""Search for better settings than the automatic ones."""

import os
from contextlib import ExitStack
from functools import partial
from typing import Any

from seqsmith.data.pairs import Data
from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError
from seqsmith.metrics.scoring import LOWER_IS_BETTER
from seqsmith.runs.folder import SEARCH, RunFolder
from seqsmith.runs.owner import live_owner
from seqsmith.runs.processes import wait_until
from seqsmith.runs.stopping import Stopped, stop_requests
from seqsmith.settings.parsing import parse
from seqsmith.settings.schema import Searching, TrainSettings
from seqsmith.workflows.calls import Call, perform
from seqsmith.workflows.checking import planned_hardware, scratch_folder
from seqsmith.workflows.conducting import refuse_torchrun
from seqsmith.workflows.placing import destination, essence_of, leader_record, require_same_leader
from seqsmith.workflows.reading import sort_arguments
from seqsmith.workflows.run import Run
from seqsmith.workflows.searching.results import fetch_winner, publish
from seqsmith.workflows.searching.space import default_space, describe, parse_space, space_texts
from seqsmith.workflows.searching.storage import open_journal, open_postgresql, reporting_storage_faults
from seqsmith.workflows.searching.study import Study, quiet_optuna
from seqsmith.workflows.searching.trials import TrialRunner
from seqsmith.workflows.supervising import supervising
from seqsmith.workflows.variants import Variants


def search(
    data: Data | None = None,
    *,
    valid: Data | None = None,
    test: Data | None = None,
    config: str | os.PathLike[str] | None = None,
    detach: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Takes what `train` takes, and `trials`, `space`, `storage`, `study` and `prune`. The run loads as the winner."""
    refuse_torchrun("A search")
    options = {name: settings.pop(name) for name in Searching.model_fields if name in settings}
    searching = parse(Searching, options | {"space": space_texts(options.get("space") or ())})
    splits = {"data": data, "valid": valid, "test": test}
    base, in_memory = sort_arguments(splits, config, settings, for_another_process=detach, replan=True)
    parse_space(searching.space, base)
    return perform(partial(_search, base, in_memory, searching), Call(quiet=quiet, detach=detach))


def _search(settings: TrainSettings, in_memory: dict[str, Data], searching: Searching, call: Call) -> Run:
    with (
        Reporter(quiet=call.quiet) as reporter,
        scratch_folder() as scratch,
        quiet_optuna(),
        reporting_storage_faults(),
    ):
        shared = open_postgresql(searching.storage) if searching.storage else None
        devices = planned_hardware(settings, reporter.notice).count
        for_a_trial = parse(TrainSettings, {"keep": 1} | settings.model_dump(exclude_unset=True, exclude={"devices"}))
        variants = Variants(for_a_trial, in_memory, scratch, reporter.notice)
        facts = {"space": sorted(searching.space), "study": searching.study, "storage": shared and "PostgreSQL"}
        record = leader_record(SEARCH, settings, variants.splits.digests, facts)
        folder = destination(settings, variants.splits.digests, SEARCH, facts)
        require_same_leader(folder, record)

        plan, _ = variants.template({}, folder.path).config()
        space = parse_space(searching.space, settings) or default_space(
            plan, settings.model_fields_set, from_scratch=variants.from_scratch
        )
        essence = essence_of(record)
        name = searching.study or f"seqsmith-{essence[:12]}"
        open_study = partial(Study, name=name, essence=essence, plan=plan, space=space)
        study = open_study(shared) if shared else None
        # One id on every machine, so that a tracker nests all the trials under one record.
        record |= {"id": study.id} if study else {}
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
            study = study or open_study(open_journal(folder.path))
            _show_plan(folder, study, searching.trials, reporter)
            call.under_way(folder.path)
            runner(folder, study).run(stop, partial(publish, folder, study, searching.trials))
            fetch_winner(folder, study, reporter.notice)
            publish(folder, study, searching.trials)
    return Run(folder.path)


def _help_its_owner(folder: RunFolder, record: dict[str, Any], runner: TrialRunner, call: Call) -> None:
    """Workers on one drive may share a folder. One of them owns it, and the others only add trials."""
    wait_until(lambda: folder.exists() or not live_owner(folder.path), 10)
    require_same_leader(folder, record)
    call.under_way(folder.path)
    try:
        with stop_requests(folder.stop_file) as stop:
            runner.run(stop, lambda: None)
    except Stopped as stopped:
        raise stopped.as_exit() from None
    wait_until(lambda: not live_owner(folder.path), None)


def _show_plan(folder: RunFolder, study: Study, trials: int, reporter: Reporter) -> None:
    rows = {name: describe(each) for name, each in study.space.items()}
    direction = "lowest" if study.metric in LOWER_IS_BETTER else "highest"
    reporter.table(f"Search of {trials} trials for the {direction} {study.metric}, in {folder.path}", rows)
