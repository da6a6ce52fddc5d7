"""Turn a signal or `seqsmith stop` into a request, so that training can save before it stops."""

import math
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seqsmith.processes.tree import watch_starter

# Slurm warns with one of the user signals; a closed terminal hangs up; SIGBREAK is Windows's.
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGBREAK")
_SECONDS_BETWEEN_LOOKS = 0.1


def _stop_signals() -> list[signal.Signals]:
    """Those that this thread may handle. A hang-up that `nohup` has us ignore stays ignored."""
    if threading.current_thread() is not threading.main_thread():
        return []
    present = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
    return [each for each in present if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN]


class Stopped(Exception):
    def __init__(self, number: int) -> None:
        self.number = number

    def as_exit(self) -> BaseException:
        return KeyboardInterrupt() if self.number == signal.SIGINT else SystemExit(128 + self.number)


class StopRequest:
    def __init__(self, file: Path, launcher: int | None = None) -> None:
        """A process with a `launcher` also stops once that is gone, rather than hold a GPU unseen."""
        self.received = 0
        self._file, self._looked = file, -math.inf
        self._is_wanted = watch_starter(launcher) if launcher else lambda: True

    @property
    def signal(self) -> int:
        """Its number, or 0."""
        if not self.received and time.monotonic() - self._looked >= _SECONDS_BETWEEN_LOOKS:
            self._looked = time.monotonic()
            if not self._is_wanted() or os.path.lexists(self._file):
                self.received = int(signal.SIGTERM)
        return self.received

    def raise_if_made(self) -> None:
        if self.signal:
            raise Stopped(self.signal)


@contextmanager
def stop_requests(file: Path, launcher: int | None = None) -> Iterator[StopRequest]:
    """A second Ctrl-C stops without a new save."""
    request = StopRequest(file, launcher)

    def handle(number: int, _frame: object) -> None:
        if request.received == number == signal.SIGINT and launcher is None:
            raise KeyboardInterrupt
        request.received = number

    previous = {number: signal.signal(number, handle) for number in _stop_signals()}
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
