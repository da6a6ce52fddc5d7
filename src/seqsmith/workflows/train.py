"""Train a run: check it, place it in its folder, and run the loop."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from seqsmith.data.pairs import Data
from seqsmith.display.reporter import Reporter
from seqsmith.findings import Findings
from seqsmith.hardware import choose_hardware
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.run import Run
from seqsmith.workflows.checking import prepare_and_rehearse
from seqsmith.workflows.placing import destination, move_in, require_same_run
from seqsmith.workflows.reading import read_splits, sort_arguments
from seqsmith.workflows.running import run_in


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
    with Reporter(quiet=quiet) as reporter, TemporaryDirectory(prefix="seqsmith-") as scratch:
        findings = Findings(reporter.notice, settings.allow)
        hardware = choose_hardware(settings.device, settings.precision, findings)
        splits = read_splits(settings, in_memory, Path(scratch), findings)
        folder, prepared = destination(settings, splits.digests), RunFolder(Path(scratch) / "run")
        if not folder.config_file.exists():
            # Away from the folder, so that bad data or settings leave no run behind.
            prepare_and_rehearse(prepared, settings, splits, hardware, folder.path, findings)
        with folder.writing():
            if folder.config_file.exists():
                require_same_run(folder, settings, splits.digests)
            else:
                move_in(prepared, folder)
            run_in(folder, settings, hardware, started, reporter)
    return Run(folder.path)
