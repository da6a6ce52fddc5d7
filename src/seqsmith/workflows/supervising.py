"""Hold a run whose work other runs or processes do: a group, a search or a script."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from seqsmith.display.reporter import Reporter
from seqsmith.findings import UserError
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.home import remember
from seqsmith.runs.owner import Ownership, owning
from seqsmith.runs.stopping import Stopped, StopRequest, stop_requests
from seqsmith.runs.trackers.tracking import tracking


@contextmanager
def supervising(
    folder: RunFolder, first_record: dict[str, Any], memo: str, track: Collection[str], reporter: Reporter
) -> Iterator[StopRequest]:
    with (
        reporting_disk_faults(folder.path, starting=True),
        owning(folder.path) as ownership,
        stop_requests(folder.stop_file) as stop,
    ):
        folder.update_record(**({"status": "running"} if folder.exists() else first_record))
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
                    raise error.as_exit() from None
                raise
            if folder.record()["status"] == "running":
                folder.update_record(status="finished")


def record_ending(folder: RunFolder, ownership: Ownership | None, error: BaseException) -> None:
    # The disk may be what failed, or the run may be another's by now. Unmarked, it shows as lost.
    with suppress(OSError, UserError):
        if ownership:
            ownership.confirm()
            if isinstance(error, Stopped) or not isinstance(error, Exception):
                folder.update_record(status="stopped")
            else:
                cause = error.message if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
                folder.update_record(status="failed", error=cause[:500])
