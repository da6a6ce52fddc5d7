"""The standard streams of our own processes. Any of them may be closed from the start, or fail later."""

import errno
import io
import os
import sys
from typing import Any, TextIO

from seqsmith.findings import UserError


class _Sink(io.BufferedWriter):
    """After a fault it discards what it is given, since Python would complain again when it flushes at exit."""

    fault: OSError | None = None

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            self._give_up(error)
            return len(content)

    def flush(self) -> None:
        try:
            super().flush()
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self.fault = error
        _point_at_nothing(self.fileno(), os.O_WRONLY)


class _Results(_Sink):
    """Work goes on without its notices, but not without its results."""

    def _give_up(self, error: OSError) -> None:
        super()._give_up(error)
        raise error if is_closed_pipe(error) else _unwritable(error)


def set_up_streams() -> None:
    # A closed stream's number would go to the next file opened. Opened the wrong way round, it still fails when used.
    for number, (name, way) in enumerate({"stdin": os.O_WRONLY, "stdout": os.O_RDONLY, "stderr": os.O_WRONLY}.items()):
        if getattr(sys, name) is None:
            _point_at_nothing(number, way)
            stream = open(number, "w" if number else "r", encoding="utf-8", closefd=False)  # noqa: SIM115
            vars(sys).update({name: stream, f"__{name}__": stream})
    sys.stdout, sys.stderr = _through(_Results, sys.stdout), _through(_Sink, sys.stderr)


def flush_results() -> None:
    """It also raises a fault that was passed over earlier, so that the work could end in good order."""
    sys.stdout.flush()
    fault = getattr(getattr(sys.stdout, "buffer", None), "fault", None)
    if fault and not is_closed_pipe(fault):
        raise _unwritable(fault)


def is_closed_pipe(error: OSError) -> bool:
    """Windows calls writing to one an invalid argument."""
    as_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return as_on_windows or isinstance(error, BrokenPipeError)


def _through(sink: type[_Sink], stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper) or isinstance(stream.buffer, _Sink):
        return stream
    raw: Any = getattr(stream.buffer, "raw", stream.buffer)
    by_line = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(sink(raw), "utf-8", "backslashreplace", line_buffering=by_line)


def _point_at_nothing(number: int, way: int) -> None:
    if (opened := os.open(os.devnull, way)) != number:
        os.dup2(opened, number)
        os.close(opened)
    os.set_inheritable(number, True)


def _unwritable(error: OSError) -> UserError:
    cause = "it is closed" if error.errno == errno.EBADF else error.strerror
    return UserError("unwritable", f"Cannot write to standard output: {cause}.", "Send it to another file or drive.")
