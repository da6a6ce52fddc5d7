"""How a user's own script feeds its run's metrics."""

import operator
import os
import time
from pathlib import Path
from typing import SupportsFloat, SupportsIndex

from seqsmith.findings import UserError
from seqsmith.processes.tree import RUN_VARIABLE, START_VARIABLE
from seqsmith.runs.journal import append_event


def report(*, step: SupportsIndex, **metrics: SupportsFloat) -> None:
    """Record numbers for the run that `seqsmith run` started. Anywhere else it does nothing."""
    try:
        event = {"event": "report", "step": operator.index(step)}
        numbers = {name: float(value) for name, value in metrics.items() if name != "event"}
    except (TypeError, ValueError, RuntimeError) as error:
        message = f"report() takes a whole number as the step, and single numbers: {error}."
        raise UserError("bad-setting", message, "Call it as in report(step=10, loss=0.5).") from None
    if folder := os.environ.get(RUN_VARIABLE):
        seconds = round(time.time() - float(os.environ.get(START_VARIABLE, time.time())), 2)
        append_event(Path(folder, "metrics.jsonl"), event | {"seconds": seconds} | numbers)
