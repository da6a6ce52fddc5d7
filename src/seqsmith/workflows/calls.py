"""How a piece of work was called, and doing it in a process of its own."""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from seqsmith.findings import UserError
from seqsmith.runs.folder import RunFolder
from seqsmith.runs.processes import RUN_VARIABLE, set_up_own_process
from seqsmith.workflows.run import Run


def _nothing(_run: Path) -> None:
    pass


@dataclass(frozen=True)
class Call:
    quiet: bool = False
    detach: bool = False
    started: float = field(default_factory=lambda: time.monotonic())  # a time budget counts from here
    launcher: int | None = None  # the work stops if this process goes
    fairseq_log: dict[str, Any] | None = None  # how to log, if as fairseq does
    under_way: Callable[[Path], None] = _nothing  # told once the checks are over and the run is owned


Work = Callable[[Call], Run]


def perform(work: Work, call: Call) -> Run:
    """Detached, it returns as soon as the run is under way. Until then the user sees all that it says."""
    if not call.detach:
        return work(call)
    if "RANK" in os.environ:
        raise UserError("bad-setting", "--detach cannot be used under torchrun.", "Use --devices, or detach torchrun.")
    process = spawn(work, replace(call, detach=False))
    try:
        return Run(answer_of(process))
    except BaseException:
        process.terminate()
        raise
    finally:
        threading.Thread(target=process.wait, daemon=True).start()


def answer_of(process: "subprocess.Popen[bytes]") -> Any:
    """A spawned process answers once: with its run's folder, its result, or the error that it met before that."""
    assert process.stdout is not None
    with process.stdout:
        answer = process.stdout.read()
    if not answer:
        raise UserError("start-failed", f"The process ended with status {process.wait()} before its work was done.")
    if isinstance(outcome := pickle.loads(answer), UserError):
        raise outcome
    return outcome


def spawn(
    work: Callable[[Call], object], call: Call, environment: Mapping[str, str] = {}, stderr: IO[bytes] | None = None
) -> "subprocess.Popen[bytes]":
    """In a session of its own, out of reach of the terminal's signals. Nothing secret shows in its command line."""
    order = pickle.dumps((work, call))
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env={name: value for name, value in os.environ.items() if name != RUN_VARIABLE} | dict(environment),
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
    assert process.stdin is not None
    with process.stdin:
        process.stdin.write(order)
    return process


def _serve(answers: IO[bytes]) -> int:
    def answer(outcome: object) -> None:
        if not answers.closed:
            sys.stderr.flush()
            # Whoever waits for the command's output to end would otherwise wait for the whole run.
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            with suppress(BrokenPipeError), answers:
                pickle.dump(outcome.path if isinstance(outcome, Run) else outcome, answers)

    def under_way(run: Path) -> None:
        faulthandler.enable(RunFolder(run).log_file.open("ab"))  # a native crash has nowhere else to show
        answer(run)

    set_up_own_process()
    work, call = pickle.load(sys.stdin.buffer)
    try:
        answer(work(replace(call, under_way=under_way)))
    except UserError as error:
        answer(error)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    for_answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.exit(_serve(for_answers))
