"""Train a run: check it, place it in its folder, and run the loop."""

import os
import time
from collections.abc import Callable
from typing import Any

from seqsmith.data.pairs import Data
from seqsmith.display.reporter import Reporter
from seqsmith.findings import Findings
from seqsmith.ranks import Ranks
from seqsmith.runs.drives import reporting_disk_faults
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.run import Run
from seqsmith.workflows.checking import planned_hardware, prepare_and_rehearse, scratch_folder
from seqsmith.workflows.conducting import conduct
from seqsmith.workflows.placing import destination, move_in, require_same_run
from seqsmith.workflows.reading import read_splits, sort_arguments


def train(
    data: Data | None = None,
    *,
    valid: Data | None = None,
    test: Data | None = None,
    config: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Train a model and return its run. Keywords are the flags of `seqsmith train`, such as `time="2m"`.

    Each of `data`, `valid` and `test` is a table's path, two line-aligned files' paths, or a list of pairs.
    """
    return train_from(time.monotonic(), {"data": data, "valid": valid, "test": test}, config, settings, quiet=quiet)


def train_from(
    started: float,
    data: dict[str, Data | None],
    config: str | os.PathLike[str] | None,
    given: dict[str, Any],
    *,
    quiet: bool,
) -> Run:
    """`started` is the moment, by `time.monotonic`, from which a time budget counts."""
    settings, in_memory = sort_arguments(data, config, given)

    def open_run(ranks: Ranks, reporter: Reporter, own: Callable[[RunFolder], None]) -> RunFolder:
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
        return folder

    return conduct(open_run, settings, started, quiet=quiet)
