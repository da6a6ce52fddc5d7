"""A file that a user asks a command to write. It never lands on an input or in a run, and appears only when whole."""

import errno
import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from seqsmith.findings import UserError
from seqsmith.runs.held_files import BRIEF_SECONDS, move
from seqsmith.runs.home import refuse_place_in_run

File = str | os.PathLike[str]

_SECONDS_FOR_A_READER = 5
_STREAMS = ("/dev/std", "/dev/fd/", "/proc/")


class OutputFile:
    """Making one tries the place, so that it fails before the work and not after it.

    `inputs` are files, folders or - for standard input; `others` are the command's further outputs.
    """

    def __init__(
        self,
        path: File,
        inputs: Iterable[File] = (),
        others: Iterable["OutputFile"] = (),
        *,
        is_the_runs_own: bool = False,
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise UserError("bad-setting", f"Cannot write to {path!r:.40}.", "Give a file's name.")
        self.path = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises)
        with self.reporting_faults():
            self.place = Path(os.path.realpath(self.path))
            # A pipe or a device cannot be replaced, or opened twice.
            is_special = self.path.exists() and not self.path.is_file() and not self.path.is_dir()
            self.is_stream = is_special or self.path.absolute().as_posix().startswith(_STREAMS)
            if self.is_stream:
                return
            if any(map(self._overwrites, inputs)):
                raise UserError("unwritable", f"Writing {self.path} would overwrite the data.", "Name another file.")
            if any(other.place == self.place for other in others):
                raise UserError(
                    "unwritable", f"Two outputs would be written to {self.path}.", "Give each its own file."
                )
            if not is_the_runs_own:
                refuse_place_in_run(self.path)
            if self.place.exists():
                self.place.open("ab").close()
            with self._aside() as aside:
                aside.touch(exist_ok=False)

    def write(self, content: str | bytes) -> None:
        with self.opened() as file:
            file.write(content.encode() if isinstance(content, str) else content)

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        with self.reporting_faults():
            if self.is_stream:
                with open(self.path, "ab", opener=_open_stream) as file:
                    yield file
                return
            with self._aside() as aside:
                with aside.open("xb") as file:
                    with suppress(OSError):  # it is new, or the drive has no modes
                        shutil.copymode(self.place, aside)
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                move(aside, self.place, BRIEF_SECONDS)

    def hidden_beside(self, suffix: str) -> Path:
        """Readers of folders pass over it."""
        return self.place.with_name(f".{self.place.name[:50]}.{suffix}")

    @contextmanager
    def reporting_faults(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            is_held = isinstance(error, PermissionError) and sys.platform == "win32"
            fix = "If a spreadsheet has it open, close it there. " * is_held + "Name another file, or make room for it."
            raise UserError("unwritable", f"Cannot write {self.path}: {cause}.", fix) from None

    @contextmanager
    def _aside(self) -> Iterator[Path]:
        aside = self.hidden_beside(f"{uuid.uuid4().hex[:8]}.partial")
        try:
            yield aside
        finally:
            with suppress(OSError):
                aside.unlink()

    def _overwrites(self, source: File) -> bool:
        with suppress(OSError, ValueError, AttributeError):
            if os.fspath(source) == "-":
                return os.path.samestat(self.place.stat(), os.fstat(sys.stdin.fileno()))
            # A name such as data.zip/train.tsv is read from its archive.
            real = next(each for each in (Path(source), *Path(source).parents) if each.exists())
            is_within = real == Path(source) and self.place.exists() and real.resolve() in self.place.parents
            return is_within or self.place.samefile(real)
        return False


def _open_stream(path: str, flags: int) -> int:
    """A named pipe that nobody reads would make a plain `open` wait for ever."""
    if sys.platform == "win32":
        return os.open(path, flags)
    deadline = time.monotonic() + _SECONDS_FOR_A_READER
    while True:
        try:
            descriptor = os.open(path, flags | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            if time.monotonic() > deadline:
                raise OSError(error.errno, "no program reads that pipe") from None
            time.sleep(0.05)
        else:
            os.set_blocking(descriptor, True)
            return descriptor
