"""What is peculiar to the drives that runs lie on."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seqsmith.findings import Finding, UserError, warning

COLAB_DISK = Path("/content")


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
        if starting:
            fix = "Free some space, or choose another place with --out (for temporary files, with TMPDIR)."
            raise UserError("unwritable", f"Cannot write to {run}: {error.strerror}.", fix) from error
        cause = error.strerror if run.exists() else "the folder has vanished"
        fix = (
            f"Free some space or bring the drive back. The last checkpoint is intact: `seqsmith resume {run}` goes on."
        )
        raise UserError("disk-failed", f"Cannot write to {run}: {cause}.", fix) from error
