"""The processes that belong to a run."""

import atexit
import gc
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from seqsmith.processes.streams import set_up_streams

# A script gets its run's folder in this variable. Its children inherit it, even those that leave its tree.
RUN_VARIABLE, START_VARIABLE = "SEQSMITH_RUN", "SEQSMITH_RUN_STARTED"
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def set_up_own_process() -> None:
    """For a process that is seqsmith's own, not a user's program that imports it."""
    set_up_streams()
    signal.signal(signal.SIGTERM, _leave)
    # Collecting PyTorch's objects at exit takes most of a second, and gains nothing.
    atexit.register(gc.freeze)
    # Python's default would search all of those again and again, while a corpus passes through in blocks.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def _leave(number: int, _frame: object) -> None:
    """By an exception, so that temporary files are cleared away. Training has its own handler."""
    if threading.main_thread().is_alive():
        sys.exit(128 + number)
    # The exit handlers are running already, and an exception in one would print a traceback.
    signal.signal(number, signal.SIG_DFL)


def marked_processes(folder: Path) -> list[psutil.Process]:
    wanted, found = str(folder.resolve()), []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and process.environ().get(RUN_VARIABLE) == wanted:
                found.append(process)
    return found


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def find_above(process: psutil.Process, pid: int) -> psutil.Process | None:
    """A living ancestor. What started a process need not be its parent: a Windows venv puts a launcher between."""
    with suppress(psutil.Error):
        above = process.parent()
        while above and above.pid != pid:
            above = above.parent()
        return above
    return None


def watch_starter(pid: int) -> Callable[[], bool]:
    """Gives a test of whether the process that started this one is still there."""
    if sys.platform != "win32":
        return lambda: os.getppid() == pid
    # Windows gives an orphan no new parent. psutil knows a process by its start time too, since pids are used again.
    starter = find_above(psutil.Process(), pid)
    return lambda: starter is not None and is_alive(starter)


def end(processes: Iterable[psutil.Process], patience: float) -> None:
    """Ask them to end, and after `patience` seconds make them."""
    for ask, seconds in ((psutil.Process.terminate, patience), (psutil.Process.kill, 5)):
        processes = list(filter(is_alive, processes))
        for process in processes:
            with suppress(psutil.Error):
                ask(process)
        # Not psutil's wait, which would take the exit status from a child's real parent.
        wait_until(lambda left=processes: not any(map(is_alive, left)), seconds)  # type: ignore[misc]


def wait_until(condition: Callable[[], object], seconds: float | None) -> bool:
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.05)
    return True


def how_it_ended(status: int) -> str:
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
