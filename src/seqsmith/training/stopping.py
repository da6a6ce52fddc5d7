"""Turn a signal into a request, so that training can save before it stops."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@dataclass
class StopRequest:
    signal: int | None = None


@contextmanager
def stop_on_signals() -> Iterator[StopRequest]:
    """A second Ctrl-C stops at once."""
    request = StopRequest()

    def handle(number: int, _frame: object) -> None:
        if request.signal == number == signal.SIGINT:
            raise KeyboardInterrupt
        request.signal = number

    allowed = _SIGNALS if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, handle) for number in allowed}
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
