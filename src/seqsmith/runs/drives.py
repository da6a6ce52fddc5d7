"""What is peculiar to the drives that runs lie on."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seqsmith.findings import Finding, UserError, warning
from seqsmith.runs.hints import quoted

COLAB_DISK = Path("/content")
DENIED_FIX = "Check its permissions, and close any program that holds its files open."


def on_colab() -> bool:
    return "COLAB_RELEASE_TAG" in os.environ or "google.colab" in sys.modules


def on_colab_drive(path: Path) -> bool:
    """Whether a path is on something mounted below Colab's own disk. A folder merely named `drive` is not."""
    return on_colab() and any(COLAB_DISK in each.parents and os.path.ismount(each) for each in path.resolve().parents)


def durability_findings(out: Path) -> Iterator[Finding]:
    if on_colab() and not on_colab_drive(out):
        fix = "Mount Google Drive, and give --out a folder under /content/drive/MyDrive."
        yield warning("output-not-durable", f"{out} is on Colab's own disk, which is wiped with the machine.", fix)


@contextmanager
def reporting_disk_faults(run: Path, *, starting: bool = False) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if not starting:
            fault = disk_fault(run, error)
            fix = f"{fault.fix} Then `seqsmith resume {quoted(run)}` goes on from whatever was saved."
            raise UserError(fault.code, fault.message, fix) from error
        cure = DENIED_FIX if isinstance(error, PermissionError) else "Free some space."
        fix = f"{cure} Or choose another place with --out (for temporary files, with TMPDIR)."
        raise UserError("unwritable", f"Cannot write to {run}: {error.strerror}.", fix) from error


def is_of_the_disk(run: Path, error: OSError) -> bool:
    is_within = Path(str(error.filename)).absolute().is_relative_to(run.absolute())
    return is_within or error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO)


def disk_fault(run: Path, error: OSError) -> UserError:
    cause = error.strerror if run.exists() else "the folder has vanished"
    cure = DENIED_FIX if isinstance(error, PermissionError) else "Free some space or bring the drive back."
    return UserError("disk-failed", f"Cannot write to {run}: {cause}.", cure)


def empty_if_trashed(file: Path) -> None:
    """Before it is deleted. On Google Drive it goes to the trash, and would still take up room there."""
    if on_colab_drive(file):
        file.write_bytes(b"")
