"""Go on with a run, from its folder alone."""

import os
import time
from collections.abc import Callable
from typing import Any

from seqsmith.findings import UserError
from seqsmith.runs.folder import RunFolder, find_run
from seqsmith.runs.run import Run
from seqsmith.settings.parsing import flag, parse
from seqsmith.settings.schema import Resumable, TrainSettings
from seqsmith.workflows.conducting import conduct


def resume(run: str | os.PathLike[str], *, quiet: bool = False, **settings: Any) -> Run:
    """Go on from the last checkpoint. A new budget, which counts from the run's start, extends it."""
    return resume_from(time.monotonic(), run, settings, quiet=quiet)


def resume_from(started: float, run: str | os.PathLike[str], given: dict[str, Any], *, quiet: bool) -> Run:
    for name in given.keys() & TrainSettings.model_fields.keys() - Resumable.model_fields.keys():
        message = f"{flag(name)} cannot change in the middle of a run."
        raise UserError("bad-setting", message, f"Start a new run from this one's weights, with --model {run}.")

    def open_run(_ranks: object, _reporter: object, own: Callable[[RunFolder], None]) -> RunFolder:
        folder, selector = find_run(run, default="last")
        if selector != "last":
            fix = f"To start a new run from those weights, train with --model {run}."
            raise UserError("bad-setting", f"A run goes on from its last checkpoint, not from @{selector}.", fix)
        if not folder.config_file.exists():
            message = f"{folder.path} was cut short before it was set up."
            raise UserError("damaged-run", message, "Type its `seqsmith train` command again.")
        own(folder)
        return folder

    return conduct(open_run, parse(Resumable, given), started, quiet=quiet)
