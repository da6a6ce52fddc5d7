"""Train a run: check it, place it in its folder, and run the loop."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from seqsmith.data.pairs import Data
from seqsmith.display.reporter import Reporter
from seqsmith.findings import Findings
from seqsmith.ranks import Ranks
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.settings.parsing import subset
from seqsmith.settings.schema import Resumable, TrainSettings
from seqsmith.workflows.calls import Call, perform
from seqsmith.workflows.checking import planned_hardware, prepare_and_rehearse, scratch_folder
from seqsmith.workflows.conducting import Own, conduct
from seqsmith.workflows.groups import parse_seeds, train_group
from seqsmith.workflows.placing import destination, move_in, require_same_run
from seqsmith.workflows.reading import read_splits, sort_arguments
from seqsmith.workflows.run import Run

Seeds = str | Iterable[int] | None


def train(
    data: Data | None = None,
    *,
    valid: Data | None = None,
    test: Data | None = None,
    config: str | os.PathLike[str] | None = None,
    seeds: Seeds = None,
    detach: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Train a model and return its run. Keywords are the flags of `seqsmith train`, such as `time="2m"`.

    Each of `data`, `valid` and `test` is a table's path, two line-aligned files' paths, or a list of pairs.
    """
    call = Call(quiet=quiet, detach=detach)
    return train_from({"data": data, "valid": valid, "test": test}, config, settings, seeds, call)


def train_from(
    data: dict[str, Data | None], config: str | os.PathLike[str] | None, given: dict[str, Any], seeds: Seeds, call: Call
) -> Run:
    settings, in_memory = sort_arguments(data, config, given, for_another_process=call.detach)
    if seeds is None:
        return perform(partial(train_settled, settings, in_memory), call)
    return perform(partial(train_group, settings, in_memory, parse_seeds(seeds, given)), call)


def train_settled(
    settings: TrainSettings, in_memory: dict[str, Data], call: Call, amend: Callable[[RunFolder], None] | None = None
) -> Run:
    """`amend` is called on the folder once it is owned and known to hold this run."""

    def open_run(ranks: Ranks, reporter: Reporter, own: Own) -> RunFolder:
        findings = Findings(reporter.notice, settings.allow)
        hardware = planned_hardware(settings, findings, ranks.size)
        with scratch_folder() as scratch:
            splits = read_splits(settings, in_memory, scratch, findings)
            folder, prepared = destination(settings, splits.digests), RunFolder(scratch / "run")
            if not folder.config_file.exists():
                prepare_and_rehearse(prepared, settings, splits, hardware, folder.path, findings)
            own(folder)
            if folder.config_file.exists():
                require_same_run(folder, settings, splits.digests)
            else:
                with reporting_disk_faults(folder.path, starting=True):
                    move_in(prepared, folder)
        if amend:
            with reporting_disk_faults(folder.path):
                amend(folder)
        return folder

    return conduct(open_run, subset(Resumable, settings), call, retyped=True)
