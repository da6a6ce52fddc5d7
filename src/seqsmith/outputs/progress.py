"""What has been worked out for an output so far. It lies beside the output, for a command that is typed again."""

import hashlib
import json
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from seqsmith.findings import UserError
from seqsmith.outputs.files import OutputFile

_KEY_BYTES = 64


class Progress:
    """A line for each part of the work: a hash of all that decides its results, and then the results."""

    def __init__(self, output: OutputFile, file: IO[bytes]) -> None:
        self._output, self._file = output, file

    def add(self, question: object, answer: Callable[[], list[Any]]) -> bool:
        """Keep the next part's results. False if they were there already."""
        key = hashlib.sha256(json.dumps(question, default=str).encode()).hexdigest().encode()
        start, line = self._file.tell(), self._file.readline()
        if line.startswith(key) and line.endswith(b"\n"):
            return False
        results = json.dumps(answer(), default=str).encode()
        with self._output.reporting_faults():
            self._file.seek(start)
            self._file.truncate()
            self._file.write(key + results + b"\n")
            self._file.flush()
        return True

    def __iter__(self) -> Iterator[Any]:
        """All the results, once the last part has been added."""
        self._file.truncate()
        self._file.seek(0)
        for line in self._file:
            yield from json.loads(line[_KEY_BYTES:])


@contextmanager
def progress_of(output: OutputFile) -> Iterator[Progress]:
    """It is deleted once the output is written, and stays if that is not reached."""
    from filelock import FileLock, Timeout

    if output.is_stream:
        with tempfile.TemporaryFile() as nameless:
            yield Progress(output, nameless)
        return
    path = output.hidden_beside(f"{zlib.crc32(output.place.name.encode(errors='replace')):08x}.progress")
    lock, is_done = FileLock(f"{path}.lock", timeout=1), False
    with ExitStack() as stack:
        with output.reporting_faults():
            try:
                lock.acquire()
            except Timeout:
                raise UserError(
                    "unwritable", f"Another command is writing {output.path}.", "Name another file."
                ) from None
            stack.callback(lambda: _clear_away(path, keep=not is_done, release=lock.release))
            path.touch()
            file = path.open("r+b")
            stack.callback(_close, file)
        yield Progress(output, file)
        is_done = True


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # a write that failed fails again here
        file.close()


def _clear_away(path: Path, *, keep: bool, release: Callable[[], None]) -> None:
    with suppress(OSError):
        if not keep or not path.stat().st_size:
            path.unlink()
    release()
    with suppress(OSError):
        Path(f"{path}.lock").unlink()
