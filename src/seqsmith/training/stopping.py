"""Turn a signal into a request, so that training can save before it stops."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Slurm warns with one of the user signals; a closed terminal hangs up; SIGBREAK is Windows's.
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGBREAK")


def stop_signals() -> list[signal.Signals]:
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
    def __init__(self, launcher: int | None = None) -> None:
        """A process with a `launcher` also stops once that is gone, rather than hold a GPU unseen."""
        self.received = 0
        self._launcher = launcher

    @property
    def signal(self) -> int:
        """Its number, or 0."""
        return self.received or (int(signal.SIGTERM) if self._launcher not in (None, os.getppid()) else 0)

    def raise_if_made(self) -> None:
        if self.signal:
            raise Stopped(self.signal)


@contextmanager
def handlers_restored() -> Iterator[None]:
    previous = {number: signal.getsignal(number) for number in stop_signals()}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)


@contextmanager
def stop_on_signals(launcher: int | None) -> Iterator[StopRequest]:
    """A second Ctrl-C stops without a new save."""
    request = StopRequest(launcher)

    def handle(number: int, _frame: object) -> None:
        if request.received == number == signal.SIGINT and launcher is None:
            raise KeyboardInterrupt
        request.received = number

    with handlers_restored():
        for number in stop_signals():
            signal.signal(number, handle)
        yield request
