"""The command line, which only parses, calls and prints."""

import os
import signal
import sys

__all__ = ["main"]

_INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    """Nothing slow is imported before this, so that Ctrl-C is quiet from the start."""
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        # There is nothing to clear away yet, and an exception within an import may be printed and then lost.
        signal.signal(signal.SIGINT, lambda *_: os._exit(_INTERRUPTED))
    from seqsmith.cli import app

    try:
        signal.signal(signal.SIGINT, usual)
        app.main()
    except BaseException as error:
        if _is_interruption(error):
            sys.exit(_INTERRUPTED)
        raise


def _is_interruption(error: BaseException | None) -> bool:
    """A library that is interrupted while it is imported may raise an error of its own instead."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_interruption(error.__context__))
