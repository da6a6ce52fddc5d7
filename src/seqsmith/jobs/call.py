"""How a piece of work was called, and sending it to the background."""

import faulthandler
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

from seqsmith.findings import UserError
from seqsmith.processes.workers import answer, answer_of, spawn
from seqsmith.runs.folder import RunFolder
from seqsmith.training.callbacks import Callbacks

P = ParamSpec("P")


@dataclass(frozen=True)
class Call:
    quiet: bool = False
    detach: bool = False
    started: float = field(default_factory=lambda: time.monotonic())  # a time budget counts from here
    ends_process: bool = True  # then the budget must also leave the time for Python to exit
    launcher: int | None = None  # the work stops if this process goes
    in_background: bool = False  # whoever started this process waits only until the run is under way
    # Makes what shows the training in place of the reporter, from that, the settings and the best metrics so far.
    observer: Callable[..., Any] | None = None
    callbacks: Callbacks = field(default_factory=Callbacks)

    def under_way(self, folder: RunFolder) -> None:
        """The checks are over and the run is owned."""
        if self.in_background:
            faulthandler.enable(folder.log_file.open("ab"))  # a native crash has nowhere else to show
            answer(folder.path)


def detachable(work: Callable[Concatenate[Call, P], Path]) -> Callable[Concatenate[Call, P], Path]:
    """Detached, it returns as soon as the run is under way. Until then the user sees all that it says."""

    @wraps(work)
    def here_or_detached(call: Call, /, *arguments: P.args, **keywords: P.kwargs) -> Path:
        if not call.detach:
            return work(call, *arguments, **keywords)
        call.callbacks.refuse("--detach")
        refuse_torchrun("--detach", "Use --devices, or detach torchrun.")
        again = partial(here_or_detached, replace(call, detach=False, in_background=True), *arguments, **keywords)
        # On Windows it has a console of its own, so what it says comes down the pipe.
        worker = spawn(again, stderr=subprocess.STDOUT if sys.platform == "win32" else None)
        try:
            return answer_of(worker)
        except BaseException:
            worker.terminate()
            raise
        finally:
            threading.Thread(target=worker.wait, daemon=True).start()

    return here_or_detached


def refuse_torchrun(what: str, fix: str = "Use --devices instead.") -> None:
    if "RANK" in os.environ:
        raise UserError("bad-setting", f"{what} cannot be used under torchrun.", fix)
