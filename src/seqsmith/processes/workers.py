"""Call a function in a process of its own. The call goes down its standard input, and one answer ends its output."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO, Any, TextIO

from seqsmith.caller import answering, current_caller
from seqsmith.findings import UserError
from seqsmith.processes.children import start_module
from seqsmith.processes.tree import RUN_VARIABLE, set_up_own_process

_ANSWER_FOLLOWS = b"\0\n"

Worker = subprocess.Popen[bytes]


def spawn(
    work: Callable[[], object], environment: Mapping[str, str] = {}, stderr: IO[bytes] | int | None = None
) -> Worker:
    """Out of reach of the terminal's signals. Nothing secret shows in its command line."""
    order = pickle.dumps((current_caller(), work))
    inherited = {name: value for name, value in os.environ.items() if name != RUN_VARIABLE}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
    worker = start_module(__name__, environment=inherited | dict(environment), **pipes)
    assert worker.stdin is not None
    with worker.stdin:
        worker.stdin.write(order)
    return worker


def answer_of(worker: Worker, relay: TextIO | None = None) -> Any:
    """The work's result, or its error raised. What it printed before goes to `relay`, or to standard error."""
    assert worker.stdout is not None
    with worker.stdout, suppress(EOFError):
        for line in worker.stdout:
            said = line.removesuffix(_ANSWER_FOLLOWS).decode(errors="replace").replace("\r\n", "\n")
            with suppress(BrokenPipeError):
                print(said, end="", file=relay or sys.stderr, flush=True)
            if line.endswith(_ANSWER_FOLLOWS):
                if isinstance(outcome := pickle.load(worker.stdout), UserError):
                    raise outcome
                return outcome
    raise UserError("start-failed", f"The process ended with status {worker.wait()} before its work was done.")


def answer(outcome: object) -> None:
    """A worker may answer before its work is done. It is silent from then on, and any later answer is lost."""
    with suppress(OSError):
        sys.stderr.flush()
        sys.stdout.flush()
        sys.stdout.buffer.write(_ANSWER_FOLLOWS + pickle.dumps(outcome))
        sys.stdout.flush()
    # Whoever waits for the command's output to end would otherwise wait for the whole run.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


if __name__ == "__main__":
    set_up_own_process()
    try:
        caller, work = pickle.load(sys.stdin.buffer)
        with answering(caller):
            answer(work())
    except UserError as error:
        answer(error)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
