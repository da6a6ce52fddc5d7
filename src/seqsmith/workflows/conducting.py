"""Lead a run from its folder to its end: in this process, under torchrun, or in processes that we start."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError
from seqsmith.ranks import Ranks, joined_ranks
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.owner import Ownership, owning
from seqsmith.runs.run import Run
from seqsmith.settings.schema import Resumable, Settings, TrainSettings
from seqsmith.settings.values import parse_duration
from seqsmith.workflows.going_on import make_ready
from seqsmith.workflows.launching import launch
from seqsmith.workflows.running import Job
from seqsmith.workflows.summaries import summary_rows

# Finds or makes a run's folder, and calls its last argument on it before it reads or writes anything there.
OpenRun = Callable[[Ranks, Reporter, Callable[[RunFolder], None]], RunFolder]


def conduct(open_run: OpenRun, given: Settings, started: float, *, quiet: bool) -> Run:
    """`started` is the moment, by `time.monotonic`, from which a time budget counts."""
    typed = given.model_dump(exclude_unset=True)
    timeout = parse_duration(typed.get("rank_timeout") or Resumable.model_fields["rank_timeout"].default)
    with joined_ranks(timeout) as ranks, Reporter(quiet=quiet or not ranks.leads) as reporter, ExitStack() as held:
        owned: list[Ownership] = []

        def own(folder: RunFolder) -> None:
            with reporting_disk_faults(folder.path, starting=True):
                owned.append(held.enter_context(owning(folder.path)))

        def lead() -> tuple[Path, Path, bool]:
            if ranks.size > 1 and typed.get("devices", ranks.size) != ranks.size:
                message = f"--devices is {typed['devices']}, but torchrun started {ranks.size} ranks."
                raise UserError("bad-setting", message, "Under torchrun, leave --devices out.")
            folder = open_run(ranks, reporter, own)
            with reporting_disk_faults(folder.path):
                unfinished = make_ready(folder, typed, reporter.notice, retyped=isinstance(given, TrainSettings))
                if unfinished:
                    reporter.log_to(folder.log_file)
            return folder.path, folder.path.absolute(), unfinished

        as_typed, absolute, unfinished = ranks.from_leader(lead, patiently=True)
        folder = RunFolder(as_typed if ranks.leads else absolute)
        if not folder.exists():
            message = f"Rank {ranks.rank} cannot see {absolute}."
            raise UserError("not-shared", message, "Give --out a folder that every machine has under the same path.")
        if not unfinished:
            reporter.table(f"{folder.path} is already finished; a larger budget would extend it", summary_rows(folder))
        elif ranks.size == 1 and (devices := folder.config()[0].devices or 1) > 1:
            held.close()
            launch(folder, devices, folder.config()[0].rank_timeout, started, quiet=quiet)
        else:
            with reporting_disk_faults(folder.path):
                Job(folder, ranks, owned[0] if owned else None, reporter).run(started)
    return Run(folder.path)
