"""Lead a run from its folder to its end: in this process, under torchrun, or in processes that we start."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError
from seqsmith.ranks import Ranks, joined_ranks
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import remember
from seqsmith.runs.owner import Ownership, owning
from seqsmith.runs.trackers.tracking import tracking
from seqsmith.settings.schema import Resumable
from seqsmith.settings.values import parse_duration
from seqsmith.workflows.calls import Call
from seqsmith.workflows.going_on import make_ready
from seqsmith.workflows.launching import launch
from seqsmith.workflows.run import Run
from seqsmith.workflows.running import Job
from seqsmith.workflows.summaries import summary_rows

Own = Callable[[RunFolder], RunFolder]
# Finds or makes a run's folder, and calls `Own` on it before it reads or writes anything there.
OpenRun = Callable[[Ranks, Reporter, Own], RunFolder]


def conduct(open_run: OpenRun, given: Resumable, call: Call, *, retyped: bool) -> Run:
    """If `retyped`, the settings that are `given` come from a whole `train` command."""
    with (
        joined_ranks(parse_duration(given.rank_timeout)) as ranks,
        Reporter(quiet=call.quiet or not ranks.leads) as reporter,
        ExitStack() as held,
    ):
        ownership: Ownership | None = None

        def own(folder: RunFolder) -> RunFolder:
            nonlocal ownership
            with reporting_disk_faults(folder.path, starting=True):
                ownership = held.enter_context(owning(folder.path))
            return folder

        def lead() -> tuple[Path, Path, bool]:
            if ranks.size > 1 and given.devices not in (None, ranks.size):
                message = f"--devices is {given.devices}, but torchrun started {ranks.size} ranks."
                raise UserError("bad-setting", message, "Under torchrun, leave --devices out.")
            folder = open_run(ranks, reporter, own)
            remember(folder)
            with reporting_disk_faults(folder.path):
                unfinished = make_ready(folder, given.model_dump(exclude_unset=True), reporter.notice, retyped=retyped)
                if unfinished:
                    reporter.log_to(folder.log_file)
            return folder.path, folder.path.absolute(), unfinished

        as_typed, absolute, unfinished = ranks.from_leader(lead, patiently=True)
        folder = RunFolder(as_typed if ranks.leads else absolute)
        if not folder.exists():
            message = f"Rank {ranks.rank} cannot see {absolute}."
            raise UserError("not-shared", message, "Give --out a folder that every machine has under the same path.")
        settings, _ = folder.config()
        if not unfinished:
            with tracking(folder, given.track if ranks.leads else (), reporter.notice):
                title = f"{folder.path} is already finished; a larger --time, --epochs or --steps would extend it"
                reporter.table(title, summary_rows(folder))
        elif ownership and ranks.size == 1 and (settings.devices or 1) > 1:
            with ownership.lent(held.close):
                launch(folder, settings, call)
        else:
            track = settings.track if ranks.leads else ()
            with reporting_disk_faults(folder.path), tracking(folder, track, reporter.notice):
                Job(folder, ranks, ownership, reporter, replace(call, launcher=call.launcher or ranks.launcher)).run()
    return Run(folder.path)


def refuse_torchrun(what: str) -> None:
    if "RANK" in os.environ:
        raise UserError("bad-setting", f"{what} cannot run under torchrun.", "Use --devices instead.")
