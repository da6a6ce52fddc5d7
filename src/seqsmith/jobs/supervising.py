"""Hold a run whose work other runs or processes do: a group, a search, a vote or a script."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from seqsmith.display.reporter import Reporter
from seqsmith.display.text import visible
from seqsmith.findings import UserError
from seqsmith.outcomes.standing import standing_of
from seqsmith.processes.stopping import Stopped, StopRequest, stop_requests
from seqsmith.runs.drives import disk_fault, is_of_the_disk, reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import remember
from seqsmith.runs.owner import Ownership, owning
from seqsmith.runs.record import RunRecord
from seqsmith.runs.trackers.tracking import tracking


@contextmanager
def supervising(
    folder: RunFolder, first_record: RunRecord, memo: str, track: Collection[str], reporter: Reporter
) -> Iterator[StopRequest]:
    with (
        reporting_disk_faults(folder.path, starting=True),
        owning(folder.path) as ownership,
        stop_requests(folder.stop_file) as stop,
    ):
        folder.write_record(replace(folder.record() if folder.exists() else first_record, status="running"))
        if memo and not folder.memo():
            folder.write_memo(memo)
        remember(folder)
        reporter.log_to(folder.log_file)
        with tracking(folder, track, reporter.notice):
            try:
                yield stop
            except BaseException as error:
                record_ending(folder, ownership, error)
                if isinstance(error, Stopped):
                    with suppress(UserError):
                        reporter.say(visible(str(standing_of(folder))), "bold")
                    raise error.as_exit() from None
                raise
            with folder.editing(RunRecord) as record:
                record.status = "finished" if record.status == "running" else record.status


def record_ending(folder: RunFolder, ownership: Ownership | None, error: BaseException) -> None:
    if isinstance(error, OSError) and is_of_the_disk(folder.path, error):
        error = disk_fault(folder.path, error)
    # The disk may be what failed, or the run may be another's by now. Unmarked, it shows as lost.
    with suppress(OSError, UserError):
        if ownership:
            ownership.confirm()
            with folder.editing(RunRecord) as record:
                if isinstance(error, Stopped) or not isinstance(error, Exception):
                    record.status = "stopped"
                elif isinstance(error, UserError):
                    record.status, record.error, record.cure = "failed", error.message[:500], error.fix
                else:
                    record.status, record.error, record.cure = "failed", f"{type(error).__name__}: {error}"[:500], ""
